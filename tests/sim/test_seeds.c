/* A few hundred whole runs. `simulate` runs any others. */
#include "tests/sim/checks/truth.h"
#include "tests/sim/seed.h"
#include "tests/unit/unit.h"

enum {
    SEEDS = 500
};

START_TEST(every_check_holds)
{
    struct world *world = seed_run((uint64_t)_i, false);
    ck_assert_msg(!world->broken, "seed %d: %s: %s; `simulate %d` shows the run", _i, world->broken,
                  world->complaint, _i);
    world_free(world);
}
END_TEST

static struct buf log_of(uint64_t seed)
{
    struct world *world = seed_run(seed, false);
    struct buf all = {0};
    for (size_t i = 0; i < world->truth->log_count; i++)
        buf_append(&all, world->truth->log[i].bytes.data, world->truth->log[i].bytes.size);
    world_free(world);
    return all;
}

START_TEST(a_seed_repeats_exactly)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        AUTO_BUF struct buf first = log_of(seed);
        AUTO_BUF struct buf second = log_of(seed);
        ck_assert_uint_eq(first.size, second.size);
        ck_assert(memcmp(buf_text(&first), buf_text(&second), first.size) == 0);
    }
}
END_TEST

/* Checks that pass mean little if the faults have gone soft. */
START_TEST(the_seeds_reach_every_reason_and_the_rare_events)
{
    static const enum event_type wanted[] = {EVENT_UPDATED, EVENT_RECOVERED, EVENT_AMENDED,
                                             EVENT_HOLD, EVENT_HOLD_LIFTED};
    bool reasons[REASON_COUNT] = {0};
    bool types[EVENT_READY] = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct world *world = seed_run(seed, false);
        for (size_t i = 0; i < world->truth->log_count; i++) {
            const struct event *event = world->truth->log[i].event;
            types[event->type] = true;
            if (event->node && event->node->death)
                reasons[event->node->death->reason] = true;
        }
        world_free(world);
    }
    for (int reason = REASON_STOPPED; reason < REASON_COUNT; reason++)
        ck_assert_msg(reasons[reason], "no death was %s", reason_names[reason]);
    for (size_t i = 0; i < COUNT(wanted); i++)
        ck_assert_msg(types[wanted[i]], "no event was %s", event_names[wanted[i]]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_check_holds, 1, SEEDS + 1);
    tcase_add_test(tests, a_seed_repeats_exactly);
    tcase_add_test(tests, the_seeds_reach_every_reason_and_the_rare_events);
}
