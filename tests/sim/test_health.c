/* Exact timelines of conditions, the breaker and repeat offenders, with every check running. */
#include <string.h>

#include "common/base/text.h"
#include "tests/sim/timeline.h"

/* Machines n0, n1 and so on. The first four are in zone 0, and the others in zone 1. */
static void begin(int count, int64_t quarantine)
{
    struct settings settings = default_settings;
    settings.quarantine = quarantine;
    begin_world(&settings, 1);
    for (int i = 0; i < count; i++) {
        numbered_machine(i)->zone = i >= 4;
        machine_start(world->machines[i], 0);
    }
    run(3 * SECOND);
}

static void end(void)
{
    check_healing(world);
    run(0);
    world_free(world);
}

static void find_gpu(int machine, enum health status)
{
    machine_ail(world->machines[machine],
                (struct condition_arguments){(char *)"gpu", status, .source = SOURCE_CHECK});
}

static const struct condition *shown(size_t machine, const char *name)
{
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next) {
        if (is_living(life) && text_equal(life->node->name, world->machines[machine]->name))
            return conditions_find(&life->node->conditions, name);
    }
    ck_abort_msg("n%zu is not living", machine);
}

/* A letter for each machine: F for failing, b for waived by the breaker, w for warned, or a dot. */
static void expect(const char *name, const char *expected)
{
    AUTO_BUF struct buf found = {0};
    for (size_t i = 0; i < strlen(expected); i++) {
        const struct condition *condition = shown(i, name);
        buf_puts(&found, !condition                            ? "."
                         : condition->waived                   ? "b"
                         : condition->status == HEALTH_FAILING ? "F"
                                                               : "w");
    }
    ck_assert_str_eq(found.data, expected);
}

static void cut_power(const char *which)
{
    for (size_t i = 0; which[i]; i++) {
        if (which[i] == 'x')
            machine_lose_power(world->machines[i], 15 * SECOND);
    }
    run(MINUTE);
}

START_TEST(the_breaker_holds_through_a_restart_and_a_fleet_that_recovers)
{
    begin(8, 0);
    for (int i = 0; i < 8; i++) {
        find_gpu(i, HEALTH_FAILING);
        run(200);
    }
    expect("gpu", "FFFFFbbb");
    head_restart(world->head, HEAD_CRASHES, SECOND);
    run(MINUTE);
    expect("gpu", "FFFFFbbb");
    for (int i = 0; i < 7; i++) {
        find_gpu(i, HEALTH_OK);
        run(2 * SECOND);
    }
    expect("gpu", ".......b");
    ck_assert_uint_eq(count_events(EVENT_BREAKER), 1);
    run(30 * SECOND);
    expect("gpu", ".......F");
    ck_assert_uint_eq(count_events(EVENT_BREAKER), 2);
    end();
}
END_TEST

START_TEST(nodes_that_were_out_count_after_a_restart_and_for_an_hour_after_their_end)
{
    begin(7, 0);
    for (int i = 0; i < 6; i++) {
        find_gpu(i, HEALTH_FAILING);
        run(SECOND);
        machine_leave(world->machines[i], REASON_STOPPED, false,
                      i == 0 || i == 5 ? 10 * SECOND : NEVER);
    }
    run(50 * MINUTE);
    ck_assert_int_eq(shown(0, "gpu")->status, HEALTH_FAILING);
    ck_assert(shown(5, "gpu")->waived);
    run(11 * MINUTE);
    ck_assert_int_eq(shown(5, "gpu")->status, HEALTH_FAILING);
    end();
}
END_TEST

START_TEST(a_check_that_fails_everywhere_twice_makes_no_offender)
{
    begin(8, 2);
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 8; i++) {
            find_gpu(i, round % 2 ? HEALTH_OK : HEALTH_FAILING);
            run(3 * SECOND);
        }
        run(MINUTE);
    }
    expect(REPEAT_OFFENDER, "........");
    end();
}
END_TEST

START_TEST(a_zone_that_dies_twice_is_excused_and_a_stray_beside_it_is_not)
{
    begin(10, 0);
    cut_power("xxxx.....x");
    expect(REPEAT_OFFENDER, "..........");
    cut_power("xxxx.....x");
    expect(REPEAT_OFFENDER, ".........w");
    for (size_t i = 0; i < world->truth->log_count; i++) {
        const struct event *event = world->truth->log[i].event;
        ck_assert(event->type != EVENT_CONDITION || text_equal(event->node->name, "n9"));
    }
    end();
}
END_TEST

START_TEST(a_warning_ends_after_a_week_and_a_quarantine_does_not)
{
    begin(2, 3);
    cut_power("xx");
    cut_power("xx");
    cut_power(".x");
    expect(REPEAT_OFFENDER, "wF");
    ck_assert_ptr_nonnull(strstr(shown(0, REPEAT_OFFENDER)->message, "2 faults within 7d: "));
    for (int day = 1; day <= 7; day++) {
        expect(REPEAT_OFFENDER, "wF");
        head_step_wall(world->head, 1);
        head_restart(world->head, HEAD_STOPS, SECOND);
        run(10 * SECOND);
    }
    expect(REPEAT_OFFENDER, ".F");
    end();
}
END_TEST

START_TEST(a_condition_that_flaps_adds_little_history_and_ends_up_right)
{
    begin(1, 0);
    for (int flap = 0; flap < 3000; flap++) {
        find_gpu(0, HEALTH_FAILING);
        run(100);
        expect("gpu", "F");
        find_gpu(0, HEALTH_OK);
        run(100);
    }
    ck_assert_int_lt(count_events(EVENT_CONDITION), 200);
    run(MINUTE);
    expect("gpu", ".");
    end();
}
END_TEST

START_TEST(what_an_operator_clears_during_a_cut_stays_cleared)
{
    begin(1, 0);
    struct machine *machine = world->machines[0], *desk = start_desk();
    machine_ail(machine, (struct condition_arguments){(char *)"gpu", HEALTH_FAILING,
                                                      .source = SOURCE_KERNEL});
    run(SECOND);
    host_cut(world, &machine->host, true, true, 30 * SECOND);
    struct name target = {machine->name}, *targets = &target;
    errand_ask(desk->process, &(struct request){.op = OP_CONDITION,
                                                .condition = {(char *)"gpu", HEALTH_OK},
                                                .targets.nodes = {&targets, 1}});
    run(20 * SECOND);
    if (_i)
        find_gpu(0, HEALTH_WARNING);
    head_restart(world->head, HEAD_CRASHES, SECOND);
    run(MINUTE);
    /* A new finding under that name keeps all of it, but adds no fault to that and the death. */
    expect("gpu", _i ? "F" : ".");
    assert_contains(shown(0, REPEAT_OFFENDER)->message, "2 faults");
    ck_assert_uint_eq(machine->reported.count, _i);
    end();
}
END_TEST

START_TEST(a_death_that_is_amended_to_an_expected_one_lifts_its_quarantine)
{
    begin(1, 2);
    struct machine *machine = world->machines[0];
    find_gpu(0, HEALTH_FAILING);
    run(5 * SECOND);
    find_gpu(0, HEALTH_OK);
    run(5 * SECOND);
    host_cut(world, &machine->host, true, true, MINUTE);
    machine_leave(machine, REASON_SHUTDOWN, false, 2 * MINUTE);
    while (!count_events(EVENT_DIED))
        run(100);
    if (_i)
        head_step_wall(world->head, -1);
    run(3 * MINUTE);
    expect(REPEAT_OFFENDER, ".");
    end_with("lost shutdown ");
}
END_TEST

START_TEST(a_death_that_is_amended_to_an_unexpected_one_is_a_fault)
{
    begin(1, 0);
    struct machine *machine = world->machines[0], *desk = start_desk();
    cut_power("x");
    errand_ask(desk->process,
               &(struct request){.op = OP_DRAIN,
                                 .drain = {.node = machine->name, .reason = REASON_PREEMPTED}});
    run(SECOND);
    host_cut(world, &machine->host, true, true, 2 * MINUTE);
    machine_kill(machine, KILL_OUT_OF_MEMORY, SECOND);
    size_t amended = count_events(EVENT_AMENDED);
    run(3 * MINUTE);
    ck_assert_uint_eq(count_events(EVENT_AMENDED), amended + 1);
    expect(REPEAT_OFFENDER, "w");
    end();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_breaker_holds_through_a_restart_and_a_fleet_that_recovers);
    tcase_add_test(tests,
                   nodes_that_were_out_count_after_a_restart_and_for_an_hour_after_their_end);
    tcase_add_test(tests, a_check_that_fails_everywhere_twice_makes_no_offender);
    tcase_add_test(tests, a_zone_that_dies_twice_is_excused_and_a_stray_beside_it_is_not);
    tcase_add_test(tests, a_warning_ends_after_a_week_and_a_quarantine_does_not);
    tcase_add_test(tests, a_condition_that_flaps_adds_little_history_and_ends_up_right);
    tcase_add_loop_test(tests, what_an_operator_clears_during_a_cut_stays_cleared, 0, 2);
    tcase_add_loop_test(tests, a_death_that_is_amended_to_an_expected_one_lifts_its_quarantine, 0,
                        2);
    tcase_add_test(tests, a_death_that_is_amended_to_an_unexpected_one_is_a_fault);
}
