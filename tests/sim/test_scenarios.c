/* Exact timelines in the simulated world, with every check running. */
#include "tests/sim/timeline.h"
#include "tests/sim/world/network.h"

static struct machine *machine;

/* A head and one machine, on which nothing runs yet. */
static void begin(struct settings settings, int seed)
{
    begin_world(&settings, seed);
    machine = machine_new(world, "n0");
    machine->next_ending.boot = machine->boot;
}

static void begin_joined(struct settings settings, int seed)
{
    begin(settings, seed);
    machine_start(machine, 0);
    run(world_between(world, 2 * SECOND, 3 * SECOND));
}

static void add_machines(int count)
{
    for (int i = 1; i <= count; i++)
        machine_start(numbered_machine(i), 0);
    run(5 * SECOND);
}

START_TEST(a_cut_of_seven_seconds_never_kills)
{
    for (int seed = 0; seed < 100; seed++) {
        begin_joined(default_settings, seed);
        host_cut(world, &machine->host, _i != 1, _i != 2, 7 * SECOND);
        end_with("");
    }
}
END_TEST

START_TEST(a_proxy_that_closes_and_then_swallows_connections_for_seven_seconds_never_kills)
{
    for (int seed = 0; seed < 30; seed++) {
        begin_joined(default_settings, seed);
        for (size_t i = 0; i < world->connection_count; i++) {
            if (world->connections[i]->client.read)
                connection_reset(world->connections[i]);
        }
        size_t first = world->connection_count;
        for (millis until = world->now + 7 * SECOND; world->now < until; run(1)) {
            for (size_t i = first; i < world->connection_count; i++) {
                struct connection *dialled = world->connections[i];
                if (dialled->client.outgoing && dialled->client.outgoing->kind == SEGMENT_FRAME &&
                    !dialled->black_holed)
                    connection_black_hole(dialled);
            }
        }
        end_with("");
    }
}
END_TEST

START_TEST(a_long_absence_is_explained_on_return)
{
    begin_joined(default_settings, 1);
    host_cut(world, &machine->host, true, true, 20 * SECOND);
    run(30 * SECOND);
    host_pause(world, &machine->host, 20 * SECOND, false);
    run(30 * SECOND);
    host_pause(world, &machine->host, 20 * SECOND, true);
    run(30 * SECOND);
    machine_lose_power(machine, 20 * SECOND);
    end_with("lost partitioned lost frozen lost frozen lost rebooted ");
}
END_TEST

START_TEST(dials_that_hang_do_not_crowd_out_new_ones)
{
    struct settings settings = default_settings;
    settings.timeout = SECOND;
    settings.heartbeat = 100;
    settings.latency = 2;
    settings.addresses = 5;
    for (int seed = 0; seed < 20; seed++) {
        begin_joined(settings, seed);
        head_restart(world->head, HEAD_CRASHES, world_between(world, 2 * SECOND, 6 * SECOND));
        end_with("");
    }
}
END_TEST

START_TEST(a_node_that_waits_at_a_busy_door_seldom_dials_again)
{
    for (int seed = 0; seed < 20; seed++) {
        begin_joined(default_settings, seed);
        head_slow_door(world->head, 5 * SECOND, 6 * SECOND);
        head_restart(world->head, HEAD_CRASHES, 1);
        run(4 * SECOND);
        size_t waiting = world->head->door_count - world->head->door_first;
        ck_assert_msg(waiting == 1, "%zu dials wait", waiting);
        end_with("");
    }
}
END_TEST

START_TEST(a_restarted_agent_does_not_wait_out_a_short_timeout_on_a_dial_that_hangs)
{
    struct settings settings = default_settings;
    settings.heartbeat = 250;
    settings.timeout = 3 * SECOND;
    settings.latency = 5;
    begin_joined(settings, 1);
    head_slow_door(world->head, 100, 200);
    machine_kill(machine, KILL_UNREPORTED, 1);
    run(60);
    for (size_t i = 0; i < world->connection_count; i++)
        connection_black_hole(world->connections[i]);
    end_with("");
}
END_TEST

/* The second turns suspect first, since the head is patient with the first while nodes queue. */
START_TEST(a_node_that_never_returns_dies_before_one_that_returned_and_fell_silent)
{
    begin_joined(default_settings, 1);
    struct machine *second = machine_new(world, "n1");
    machine_start(second, 0);
    for (int i = 2; i < 8; i++)
        machine_start(numbered_machine(i), 0);
    run(SECOND);
    for (size_t i = 2; i < world->machine_count; i++)
        host_pause(world, &world->machines[i]->host, 1600, false);
    head_restart(world->head, HEAD_CRASHES, 1);
    machine_lose_power(machine, NEVER);
    run(1500);
    machine_lose_power(second, NEVER);
    head_slow_door(world->head, 400, 2 * SECOND);
    run(8600);
    ck_assert_ptr_nonnull(last_to_die(world, "n0"));
    end_with("lost lost ");
}
END_TEST

START_TEST(a_ticket_key_outlasts_a_restart_and_is_replaced_in_time)
{
    begin_joined(default_settings, 1);
    struct identity *stored[4];
    for (size_t i = 0; i < COUNT(stored); i++) {
        if (i == 1)
            head_restart(world->head, HEAD_CRASHES, SECOND);
        else if (i > 1)
            head_step_wall(world->head, 1);
        run(5 * SECOND);
        stored[i] = disk_identity(world->head);
    }
    ck_assert_str_eq(stored[1]->ticket_key->cipher, stored[0]->ticket_key->cipher);
    for (size_t i = 2; i < COUNT(stored); i++) {
        ck_assert_str_ne(stored[i]->ticket_key->cipher, stored[i - 1]->ticket_key->cipher);
        ck_assert_str_eq(stored[i]->old_ticket_key->cipher, stored[i - 1]->ticket_key->cipher);
    }
    for (size_t i = 0; i < COUNT(stored); i++)
        identity_free(stored[i]);
    end_with("");
}
END_TEST

/* After a cut, TCP may resume one direction many seconds before the other. */
START_TEST(events_from_the_head_do_not_show_that_it_hears_us)
{
    for (int seed = 0; seed < 100; seed++) {
        struct settings settings = default_settings;
        settings.relayed = seed % 2;
        begin(settings, seed);
        machine->watcher = (struct watcher){.wanted = true, .zone = -1};
        struct machine *restless = machine_new(world, "n1");
        machine_start(machine, 0);
        machine_start(restless, 0);
        run(world_between(world, 2 * SECOND, 3 * SECOND));
        host_cut(world, &machine->host, !settings.relayed, true, 7 * SECOND);
        for (int i = 0; i < 8; i++) {
            machine_relabel(restless, i % ZONES);
            run(1500);
        }
        end_with("");
    }
}
END_TEST

static void keep_relabelling(int times)
{
    for (int i = 0; i < times; i++) {
        machine_relabel(world->machines[1], i % ZONES);
        run(300);
    }
}

/* Its watch is not sent on the second connection, since a whole window is unread. */
START_TEST(what_a_slow_watcher_reads_between_connections_earns_no_credit)
{
    begin(default_settings, 1);
    machine->watcher = (struct watcher){.wanted = true, .zone = -1, .reading_time = 600 * MINUTE};
    machine_start(machine, 0);
    add_machines(1);
    keep_relabelling(2 * PAGE_WINDOW);
    host_lose_proxy(world, &machine->host, 1);
    run(2 * SECOND);
    host_lose_proxy(world, &machine->host, 2 * SECOND);
    for (int i = 0; i < PAGE_WINDOW - 1; i++) {
        run(200);
        alarm_in(&machine->process->read, 0);
    }
    keep_relabelling(4 * PAGE_WINDOW);
    ck_assert_uint_eq(machine->process->page_count, 1 + PAGE_WINDOW);
    end_with("");
}
END_TEST

START_TEST(a_life_first_offered_after_a_reboot_can_say_goodbye)
{
    begin(default_settings, 1);
    host_cut(world, &machine->host, true, true, 2 * SECOND);
    machine_start(machine, 0);
    run(SECOND);
    machine_lose_power(machine, 2 * SECOND);
    run(20 * SECOND);
    machine_leave(machine, REASON_STOPPED, false, NEVER);
    end_with("stopped ");
}
END_TEST

START_TEST(a_claim_that_was_held_up_is_no_account_of_the_death)
{
    struct settings settings = default_settings;
    settings.relayed = true;
    for (int seed = 0; seed < 50; seed++) {
        begin_joined(settings, seed);
        size_t old = machine->process->truth.current->number;
        connection_reset(world->connections[old]);
        while (machine->process->truth.current->number == old)
            run(1);
        host_cut(world, &machine->host, false, true, 10 * SECOND);
        host_cut(world, &machine->host, true, false, 20 * SECOND);
        end_with("crashed partitioned ");
    }
}
END_TEST

START_TEST(an_exit_report_that_comes_after_the_restart_explains_nothing)
{
    for (int seed = 0; seed < 50; seed++) {
        begin_joined(default_settings, seed);
        machine_kill(machine, KILL_OUT_OF_MEMORY, 0);
        while (!machine->process || !machine->process->truth.current)
            run(1);
        /* The report is sent and lost, and TCP sends it again only after the agent is back. */
        host_cut(world, &machine->host, true, true, 3100);
        const struct connection *reporters = machine->process->truth.current;
        while (!machine->process || !machine->process->truth.held || reporters->server.read)
            run(1);
        machine_lose_power(machine, NEVER);
        end_with("lost ");
    }
}
END_TEST

START_TEST(an_agent_gives_no_account_of_a_life_that_only_its_copy_lived)
{
    begin(default_settings, 1);
    host_cut(world, &machine->host, true, true, 30 * SECOND);
    machine_start(machine, 0);
    run(SECOND);
    struct machine *copy = machine_clone(machine, true);
    machine_start(copy, 0);
    run(SECOND);
    machine_lose_power(copy, NEVER);
    end_with("lost ");
}
END_TEST

START_TEST(a_late_acceptance_is_no_answer_to_a_later_claim)
{
    struct settings settings = default_settings;
    settings.relayed = true;
    for (int seed = 0; seed < 50; seed++) {
        begin_joined(settings, seed);
        host_cut(world, &machine->host, true, false, 12 * SECOND);
        machine_relabel(machine, 1);
        run(100);
        host_cut(world, &machine->host, false, true, 14 * SECOND);
        run(11 * SECOND);
        machine_relabel(machine, 2);
        end_with("lost partitioned ");
    }
}
END_TEST

START_TEST(an_accepted_change_of_labels_is_contact)
{
    for (int seed = 0; seed < 50; seed++) {
        begin_joined(default_settings, seed);
        machine_relabel(machine, 1);
        run(100);
        host_cut(world, &machine->host, true, true, MINUTE);
        run(9800);
        machine_leave(machine, REASON_STOPPED, false, MINUTE);
        end_with("lost stopped ");
    }
}
END_TEST

START_TEST(a_newcomer_is_heard_while_its_second_claim_waits_for_the_store)
{
    /* With a longer timeout, the head would first notice that its store is stuck. */
    struct settings settings = default_settings;
    settings.timeout = 3 * SECOND;
    settings.heartbeat = 300;
    for (int seed = 0; seed < 100; seed++) {
        begin(settings, seed);
        run(SECOND);
        head_slow_store(world->head, 30 * SECOND);
        machine_start(machine, 0);
        run(SECOND);
        connection_black_hole(world->connections[machine->process->truth.current->number]);
        end_with("");
    }
}
END_TEST

START_TEST(a_proxy_that_closes_every_connection_kills_nobody)
{
    begin_joined(default_settings, 1);
    add_machines(7);
    for (size_t i = 0; i < world->machine_count; i++)
        host_lose_proxy(world, &world->machines[i]->host, 20 * SECOND);
    run(20 * SECOND);
    ck_assert_uint_eq(count_events(EVENT_HOLD), 1);
    end_with("");
}
END_TEST

START_TEST(no_member_of_a_group_is_dropped_while_deaths_are_held)
{
    begin_joined(default_settings, 1);
    add_machines(7);
    struct machine *desk = start_idle_desk();
    run(SECOND);
    errand_ask(desk->process,
               &(struct request){.op = OP_GROUP, .group = {(char *)"job", machine->name}});
    run(SECOND);
    for (size_t i = 0; i < 8; i++)
        host_cut(world, &world->machines[i]->host, true, true, 25 * SECOND);
    run(4 * SECOND);
    machine_lose_power(desk, NEVER);
    run(20 * SECOND);
    ck_assert_uint_eq(world->truth->group->members.count, 1);
    run(20 * SECOND);
    ck_assert_uint_eq(world->truth->group->members.count, 0);
    end_with("");
}
END_TEST

START_TEST(a_shutdown_deep_in_an_outage_of_the_head_counts)
{
    begin_joined(default_settings, 1);
    head_restart(world->head, HEAD_STOPS, MINUTE);
    if (_i)
        machine_kill(machine, KILL_UNREPORTED, 1);
    run(30 * SECOND);
    machine_leave(machine, REASON_SHUTDOWN, false, 2 * MINUTE);
    end_with("lost shutdown ");
}
END_TEST

START_TEST(a_node_that_flaps_adds_little_history_and_ends_up_right)
{
    struct settings settings = default_settings;
    settings.bulky = true;
    begin_joined(settings, 1);
    for (int i = 1; i <= 300; i++) {
        machine_relabel(machine, i % ZONES);
        run(100);
    }
    ck_assert_uint_lt(count_events(EVENT_UPDATED), 50);
    run(MINUTE);
    end_with("");
}
END_TEST

/* Sixteen connections make ten places for nodes. */
START_TEST(a_head_that_is_short_of_descriptors_keeps_the_lives_that_it_knows)
{
    struct settings settings = default_settings;
    settings.most_peers = 16;
    begin_joined(settings, _i);
    add_machines(19);
    machine_kill(machine, KILL_UNREPORTED, SECOND);
    run(30 * SECOND);
    head_restart(world->head, HEAD_CRASHES, SECOND);
    run(30 * SECOND);
    ck_assert_uint_eq(count_events(EVENT_JOINED), 10);
    ck_assert_uint_eq(count_events(EVENT_DIED), 0);
    world_free(world);
}
END_TEST

static void ask_as_admin(struct request request)
{
    struct machine *admin = start_idle_desk();
    run(SECOND);
    errand_ask(admin->process, &request);
    run(SECOND);
}

START_TEST(a_drain_follows_a_machine_to_a_new_name)
{
    begin_joined(default_settings, 1);
    ask_as_admin(
        (struct request){.op = OP_DRAIN, .drain = {machine->name, .reason = REASON_MAINTENANCE}});
    machine_lose_power(machine, NEVER);
    struct machine *renamed = machine_new(world, "n1");
    renamed->former = machine->name;
    machine_start(renamed, 0);
    run(SECOND);
    ck_assert(last_event()->type == EVENT_JOINED && last_event()->node->drain);
    end_with("lost ");
}
END_TEST

START_TEST(a_drain_keeps_its_deadline_when_a_life_joins_again_under_its_old_id)
{
    struct settings settings = default_settings;
    settings.keep.deaths = 1;
    begin_joined(settings, 1);
    add_machines(1);
    host_cut(world, &machine->host, true, true, 30 * SECOND);
    ask_as_admin((struct request){
        .op = OP_DRAIN, .drain = {machine->name, .reason = REASON_MAINTENANCE, .deadline = 1}});
    run(15 * SECOND);
    machine_leave(world->machines[1], REASON_STOPPED, false, NEVER);
    run(20 * SECOND);
    host_cut(world, &machine->host, true, true, 20 * SECOND);
    run(30 * SECOND);
    ck_assert(last_event()->node->drain->inherited);
    world_free(world);
}
END_TEST

START_TEST(a_node_joins_once_its_subnet_has_an_address_and_outlives_its_loss)
{
    begin(default_settings, 1);
    machine->search = (char[]){"192.0.2.0/24"};
    machine_start(machine, 0);
    run(30 * SECOND);
    ck_assert_uint_eq(count_events(EVENT_JOINED), 0);
    machine->has_interface = true;
    run(2 * SECOND);
    machine->has_interface = false;
    head_restart(world->head, HEAD_CRASHES, SECOND);
    run(30 * SECOND);
    ck_assert_uint_eq(count_events(EVENT_UPDATED), 0);
    ck_assert_str_eq(world->truth->log[1].event->node->address, "192.0.2.7");
    end_with("");
}
END_TEST

START_TEST(a_death_after_a_rotation_names_it)
{
    begin_joined(default_settings, 1);
    host_cut(world, &machine->host, true, true, MINUTE);
    ask_as_admin((struct request){.op = OP_ROTATE, .rotate.role = (char[]){"agent"}});
    run(20 * SECOND);
    assert_contains(last_event()->message, "its secret was rotated");
    world_free(world);
}
END_TEST

START_TEST(each_kind_of_trouble_shows_as_its_cause)
{
    begin_joined(default_settings, 1);
    machine->thrashes = machine->unplugs = true;
    host_cut(world, &machine->host, true, true, 20 * SECOND);
    run(30 * SECOND);
    host_pause(world, &machine->host, 20 * SECOND, false);
    run(30 * SECOND);
    machine->next_ending.cause = CAUSE_PANIC;
    machine_lose_power(machine, SECOND);
    run(30 * SECOND);
    machine_kill(machine, KILL_UNREPORTED, NEVER);
    run(30 * SECOND);
    machine->next_ending = (struct ending){machine->boot, .orderly = true};
    machine_lose_power(machine, SECOND);
    end_with(
        "lost partitioned:link-down lost frozen:memory-pressure rebooted:panic crashed crashed ");
}
END_TEST

START_TEST(a_link_that_goes_down_after_the_death_is_not_its_cause)
{
    begin_joined(default_settings, 1);
    host_cut(world, &machine->host, true, true, 30 * SECOND);
    run(15 * SECOND);
    machine->unplugs = true;
    end_with("lost partitioned ");
}
END_TEST

START_TEST(what_a_machine_found_outlasts_a_boot_without_the_head)
{
    begin_joined(default_settings, 1);
    machine->unplugs = true;
    host_cut(world, &machine->host, true, true, MINUTE);
    machine->next_ending.cause = CAUSE_WATCHDOG;
    run(_i ? 40 * SECOND : 1);
    machine_lose_power(machine, SECOND);
    run(5 * SECOND);
    machine->next_ending.cause = CAUSE_PANIC;
    machine_lose_power(machine, SECOND);
    end_with(_i ? "lost partitioned:link-down " : "lost rebooted:watchdog ");
}
END_TEST

START_TEST(a_head_that_is_late_twice_blames_no_node_for_not_hearing_it)
{
    for (int seed = 0; seed < 50; seed++) {
        begin_joined(default_settings, seed);
        head_overload(world->head, 7 * SECOND);
        run(4 * SECOND);
        host_pause(world, &machine->host, 4500, false);
        run(3 * SECOND + world_between(world, SECOND, 1499));
        head_overload(world->head, 9 * SECOND);
        end_with("");
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_cut_of_seven_seconds_never_kills, 0, 3);
    tcase_add_test(tests,
                   a_proxy_that_closes_and_then_swallows_connections_for_seven_seconds_never_kills);
    tcase_add_test(tests, a_long_absence_is_explained_on_return);
    tcase_add_test(tests, dials_that_hang_do_not_crowd_out_new_ones);
    tcase_add_test(tests, a_node_that_waits_at_a_busy_door_seldom_dials_again);
    tcase_add_test(tests, a_restarted_agent_does_not_wait_out_a_short_timeout_on_a_dial_that_hangs);
    tcase_add_test(tests, a_node_that_never_returns_dies_before_one_that_returned_and_fell_silent);
    tcase_add_test(tests, a_ticket_key_outlasts_a_restart_and_is_replaced_in_time);
    tcase_add_test(tests, events_from_the_head_do_not_show_that_it_hears_us);
    tcase_add_test(tests, what_a_slow_watcher_reads_between_connections_earns_no_credit);
    tcase_add_test(tests, a_life_first_offered_after_a_reboot_can_say_goodbye);
    tcase_add_test(tests, a_claim_that_was_held_up_is_no_account_of_the_death);
    tcase_add_test(tests, an_exit_report_that_comes_after_the_restart_explains_nothing);
    tcase_add_test(tests, an_agent_gives_no_account_of_a_life_that_only_its_copy_lived);
    tcase_add_test(tests, a_late_acceptance_is_no_answer_to_a_later_claim);
    tcase_add_test(tests, an_accepted_change_of_labels_is_contact);
    tcase_add_test(tests, a_newcomer_is_heard_while_its_second_claim_waits_for_the_store);
    tcase_add_test(tests, a_proxy_that_closes_every_connection_kills_nobody);
    tcase_add_test(tests, no_member_of_a_group_is_dropped_while_deaths_are_held);
    tcase_add_loop_test(tests, a_shutdown_deep_in_an_outage_of_the_head_counts, 0, 2);
    tcase_add_test(tests, a_node_that_flaps_adds_little_history_and_ends_up_right);
    tcase_add_loop_test(tests, a_head_that_is_short_of_descriptors_keeps_the_lives_that_it_knows, 0,
                        20);
    tcase_add_test(tests, a_drain_follows_a_machine_to_a_new_name);
    tcase_add_test(tests, a_drain_keeps_its_deadline_when_a_life_joins_again_under_its_old_id);
    tcase_add_test(tests, a_node_joins_once_its_subnet_has_an_address_and_outlives_its_loss);
    tcase_add_test(tests, a_death_after_a_rotation_names_it);
    tcase_add_test(tests, a_head_that_is_late_twice_blames_no_node_for_not_hearing_it);
    tcase_add_test(tests, each_kind_of_trouble_shows_as_its_cause);
    tcase_add_test(tests, a_link_that_goes_down_after_the_death_is_not_its_cause);
    tcase_add_loop_test(tests, what_a_machine_found_outlasts_a_boot_without_the_head, 0, 2);
}
