/* A drain is stored as it was asked for, once, and stays. Its message is its request's key. */
#include "tests/sim/checks/checks.h"

#include <string.h>

#include "common/base/text.h"
#include "tests/sim/world/errands.h"
#include "tests/sim/world/head.h"

#define PREEMPTION_REACH (5 * MINUTE)

bool wall_was_stepped(const struct world *world)
{
    return world->head->wall_stepped;
}

const struct drain *drain_of(const struct life_truth *life)
{
    const struct drain *drain = life->node ? life->node->drain : NULL;
    return drain && !drain->inherited ? drain : NULL;
}

bool is_put_down_to_drain(const struct death *death)
{
    return death->evidence == EVIDENCE_INFERRED && death->reason < REASON_CRASHED;
}

bool drain_explains(const struct world *world, const struct logged *entry, bool surely)
{
    const struct drain *drain = drain_of(entry->life);
    if (!drain || drain->reason == REASON_MAINTENANCE)
        return false;
    if (drain->reason == REASON_IDLE || !drain->deadline)
        return true;
    millis began = drain->time % WALL_STEP;
    if (truth_head_start(world, entry->at) > entry->life->joined && wall_was_stepped(world))
        return !surely;
    millis silent_from =
        surely ? entry->life->joined : truth_contact(world, entry->life, entry->at).heard.most;
    return began + drain->length - silent_from <= PREEMPTION_REACH;
}

static const char *message_of(const struct node *node)
{
    return node && node->drain ? node->drain->message : NULL;
}

static void check_beginning(struct world *world, const struct logged *entry)
{
    const struct node *node = entry->event->node;
    const struct drain *old = drain_of(entry->life);
    struct errand *errand = errand_find(world, message_of(node));
    if (!errand || errand->request.reason != node->drain->reason ||
        strcmp(errand->request.node, node->name) != 0 || ++errand->drain_events > 1)
        world_fail(world, "drain", "%.8s has a drain that was not asked for", node->id);
    else if (node->drain->reason == REASON_IDLE && is_leased(world, entry->life))
        world_fail(world, "drain", "%.8s was taken for idle, though it has a lease", node->id);
    else if (old && old->reason == REASON_PREEMPTED && node->drain->reason != REASON_PREEMPTED)
        world_fail(world, "drain", "%.8s lost its preemption to another drain", node->id);
}

/* Whether the name's last life died under maintenance, which nobody has asked to lift. */
static bool is_under_maintenance(const struct world *world, const char *name)
{
    for (size_t i = 0; i < world->errand_count; i++) {
        const struct request *request = &world->errands[i]->request;
        if (request->op == OP_UNDRAIN && strcmp(request->node, name) == 0)
            return false;
    }
    for (size_t i = world->truth->log_count; i-- > 0;) {
        const struct event *event = world->truth->log[i].event;
        if (event->type == EVENT_DIED && strcmp(event->node->name, name) == 0)
            return event->node->drain && event->node->drain->reason == REASON_MAINTENANCE;
    }
    return false;
}

void check_drain(struct world *world, const struct logged *entry)
{
    const struct node *node = entry->event->node;
    enum event_type type = entry->event->type;
    if (type == EVENT_DRAINING) {
        check_beginning(world, entry);
    } else if (type == EVENT_JOINED) {
        if (!node->drain && is_under_maintenance(world, node->name))
            world_fail(world, "drain", "%s came back free of its maintenance", node->name);
    } else if (type != EVENT_UNDRAINED &&
               !text_equal(message_of(node), message_of(entry->life->node))) {
        world_fail(world, "drain", "the drain of %.8s changed unasked", node->id);
    }
}

void check_drain_told(const struct errand *errand, const struct node *told)
{
    struct world *world = errand->process->machine->world;
    bool stored = errand->drain_events > 0;
    /* A preemption outranks the others, which then leave no event. */
    for (size_t i = 0; errand->request.reason != REASON_PREEMPTED && i < world->truth->log_count;
         i++) {
        const struct event *event = world->truth->log[i].event;
        stored |= event->type == EVENT_DRAINING && strcmp(event->node->id, told->id) == 0 &&
                  event->node->drain->reason == REASON_PREEMPTED;
    }
    if (!stored)
        world_fail(world, "drain", "the drain of %.8s was confirmed, but is not stored", told->id);
}
