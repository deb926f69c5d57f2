/* A change of a whole fleet, made in parts of two nodes, with every check running. */
#include <stdio.h>
#include <string.h>

#include "tests/sim/timeline.h"

enum {
    NODES = 15
};

static struct machine *desk;

static void begin(int seed)
{
    struct settings settings = default_settings;
    settings.slice = 2;
    settings.latency = 2;
    begin_world(&settings, seed);
    desk = start_idle_desk();
    for (int i = 0; i < NODES; i++)
        machine_start(numbered_machine(i), 0);
    run(SECOND);
}

static const struct errand *drain_all(const char *tag)
{
    errand_ask(desk->process,
               &(struct request){.op = OP_DRAIN,
                                 .selector = (char *)LABEL_NAME,
                                 .drain = {.reason = REASON_MAINTENANCE, .tag = (char *)tag}});
    return world->errands[world->errand_count - 1];
}

/* Each has had one event at most, and all have the same drain. */
static int count_drained(void)
{
    int count = 0;
    const struct drain *first = NULL;
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next) {
        const struct drain *drain = life->node ? life->node->drain : NULL;
        first = first ? first : drain;
        count += drain != NULL;
        ck_assert(!drain || shape_equal(&drain_shape, first, drain));
    }
    ck_assert_int_eq(world->errands[0]->drain_events, count);
    return count;
}

/* With an odd seed the operator is gone as well, so that nobody asks again. */
START_TEST(a_drain_takes_all_nodes_once_or_none_whatever_interrupts_it)
{
    int interrupted = 0;
    for (int seed = 0; seed < 40; seed++) {
        begin(seed);
        const struct errand *errand = drain_all(NULL);
        run(seed / 2);
        int before = count_drained();
        interrupted += before > 0 && before < NODES;
        if (seed % 2)
            machine_lose_power(desk, NEVER);
        if (_i == 0)
            head_restart(world->head, HEAD_LOSES_POWER, SECOND);
        else if (_i == 1)
            head_restart(world->head, HEAD_STOPS, SECOND);
        else
            head_fail_store(world->head, 2 * SECOND);
        run(8 * SECOND);
        int drained = count_drained();
        bool must_be_all = before > 0 || errand->over || (seed % 2 == 0 && _i < 2);
        ck_assert_msg(drained == NODES || (drained == 0 && !must_be_all), "seed %d", seed);
        world_free(world);
    }
    ck_assert_int_gt(interrupted, 0);
}
END_TEST

START_TEST(a_later_change_does_not_overtake_it)
{
    begin(1);
    drain_all(NULL);
    errand_ask(desk->process, &(struct request){.op = OP_UNDRAIN, .drain.node = (char *)"n7"});
    run(SECOND);
    ck_assert_int_eq(world->errands[0]->drain_events, NODES);
    ck_assert_int_eq(last_event()->type, EVENT_UNDRAINED);
    world_free(world);
}
END_TEST

START_TEST(no_lease_is_granted_on_a_node_that_it_has_yet_to_reach)
{
    begin(1);
    drain_all(NULL);
    struct demand one = {.count = 1};
    errand_ask(desk->process, &(struct request){.op = OP_PLACE, .place.demand = &one});
    run(SECOND);
    ck_assert_int_eq(world->errands[0]->drain_events, NODES);
    ck_assert_ptr_null(world->errands[1]->lease);
    world_free(world);
}
END_TEST

START_TEST(one_node_that_is_refused_stops_it_for_all)
{
    begin(1);
    for (int i = 0; i < LIMIT_DRAINS; i++) {
        char tag[16];
        snprintf(tag, sizeof tag, "t%d", i);
        errand_ask(
            desk->process,
            &(struct request){.op = OP_DRAIN,
                              .drain = {(char *)"n9", .reason = REASON_MAINTENANCE, .tag = tag}});
    }
    run(SECOND);
    const struct errand *errand = drain_all("one-too-many");
    run(SECOND);
    ck_assert(!errand->call && !errand->over);
    ck_assert_int_eq(errand->drain_events, 0);
    world_free(world);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_drain_takes_all_nodes_once_or_none_whatever_interrupts_it, 0, 3);
    tcase_add_test(tests, a_later_change_does_not_overtake_it);
    tcase_add_test(tests, no_lease_is_granted_on_a_node_that_it_has_yet_to_reach);
    tcase_add_test(tests, one_node_that_is_refused_stops_it_for_all);
}
