/* Exact timelines of nodes that ask for a heartbeat shorter than the head's. */
#include "tests/sim/timeline.h"

static struct machine *machine;

/* Six machines with a heartbeat of 100 ms. */
static void begin(int seed)
{
    struct settings settings = default_settings;
    settings.latency = 2;
    begin_world(&settings, seed);
    for (int i = 0; i < 6; i++) {
        machine = numbered_machine(i);
        machine->heartbeat = 100;
        machine_start(machine, world_between(world, 0, 100));
    }
    machine = world->machines[0];
    run(world_between(world, 2 * SECOND, 3 * SECOND));
}

START_TEST(quick_nodes_are_suspect_sooner_and_held_and_dead_no_sooner)
{
    begin(1);
    for (size_t i = 0; i < world->machine_count; i++)
        host_pause(world, &world->machines[i]->host, i ? 2500 : 20 * SECOND, false);
    run(190);
    ck_assert_uint_eq(count_events(EVENT_SUSPECT), 0);
    run(200);
    ck_assert_uint_eq(count_events(EVENT_SUSPECT), 6);
    run(9500);
    ck_assert_uint_eq(count_events(EVENT_RECOVERED), 5);
    ck_assert_uint_eq(count_events(EVENT_HOLD) + count_events(EVENT_DIED), 0);
    end_with("lost frozen ");
}
END_TEST

START_TEST(no_trouble_of_the_head_makes_a_quick_node_suspect)
{
    static const millis lengths[] = {190, 300, 499, 700, 2500, 12 * SECOND};
    for (int seed = 0; seed < 18; seed++) {
        begin(seed);
        millis length = lengths[seed % COUNT(lengths)];
        if (_i == 0)
            host_pause(world, &world->head->host, length, false);
        else if (_i == 1)
            head_overload(world->head, length);
        else
            head_restart(world->head, HEAD_CRASHES, length);
        run(length + 4 * SECOND);
        ck_assert_uint_eq(count_events(EVENT_SUSPECT), 0);
        host_pause(world, &machine->host, SECOND, false);
        run(400);
        ck_assert_uint_eq(count_events(EVENT_SUSPECT), 1);
        end_with("");
    }
}
END_TEST

START_TEST(a_quick_node_dials_no_sooner_and_its_flapping_is_damped)
{
    begin(1);
    size_t connections = world->connection_count;
    world->settings.bulky = true;
    machine_relabel(machine, 1);
    for (int i = 0; i < 100; i++) {
        host_pause(world, &machine->host, 400, false);
        run(600);
    }
    ck_assert_uint_eq(world->connection_count, connections);
    ck_assert_uint_lt(count_events(EVENT_SUSPECT), 50);
    run(MINUTE);
    end_with("");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, quick_nodes_are_suspect_sooner_and_held_and_dead_no_sooner);
    tcase_add_loop_test(tests, no_trouble_of_the_head_makes_a_quick_node_suspect, 0, 3);
    tcase_add_test(tests, a_quick_node_dials_no_sooner_and_its_flapping_is_damped);
}
