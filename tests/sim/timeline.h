/* For tests that script their faults in the simulated world, with every check running. */
#pragma once

#include "tests/sim/checks/checks.h"
#include "tests/sim/seed.h"
#include "tests/sim/world/errands.h"
#include "tests/sim/world/head.h"
#include "tests/unit/unit.h"

static struct world *world;

static inline void begin_world(const struct settings *settings, int seed)
{
    world = world_new(settings, (uint64_t)seed, getenv("TRACE") != NULL);
}

static inline void run(millis duration)
{
    world_run(world, duration);
    ck_assert_msg(!world->broken, "%s: %s", world->broken, world->complaint);
}

/* Calls it n0, n1 and so on. Nothing runs on it yet. */
static inline struct machine *numbered_machine(int number)
{
    AUTO_FREE char *name = xasprintf("n%d", number);
    return machine_new(world, name);
}

/* The machine from which an operator gives orders. */
static inline struct machine *start_desk(void)
{
    struct machine *desk = machine_new(world, NULL);
    desk->places = true;
    machine_start(desk, 0);
    return desk;
}

/* One that runs no errands of its own. */
static inline struct machine *start_idle_desk(void)
{
    world->truth->healing = true;
    return start_desk();
}

static inline size_t count_events(enum event_type type)
{
    size_t count = 0;
    for (size_t i = 0; i < world->truth->log_count; i++)
        count += world->truth->log[i].event->type == type;
    return count;
}

static inline const struct event *last_event(void)
{
    return world->truth->log[world->truth->log_count - 1].event;
}

/* Heals the world. `expected` is the log's deaths and amendments, as in "lost partitioned ". */
static inline void end_with(const char *expected)
{
    check_healing(world);
    run(0);
    AUTO_BUF struct buf verdicts = {0};
    for (size_t i = 0; i < world->truth->log_count; i++) {
        const struct node *node = world->truth->log[i].event->node;
        if (node && node->death)
            buf_printf(&verdicts, "%s%s%s ", reason_names[node->death->reason],
                       node->death->cause ? ":" : "", cause_names[node->death->cause]);
    }
    ck_assert_str_eq(buf_text(&verdicts), expected);
    world_free(world);
}
