/* Conditions: where each came from, how long it lasts, and how many nodes one may take out. */
#include "tests/sim/checks/checks.h"

#include <string.h>

#include "common/base/text.h"
#include "tests/sim/world/errands.h"

/* No fleet here is large enough for a fifth of it to be more. */
enum {
    MOST_OUT = 5
};

static bool is_about(const struct event *event, const char *name)
{
    return event->node && strcmp(event->node->name, name) == 0;
}

static bool is_order(const struct errand *errand, const char *node, const char *condition)
{
    const struct condition_arguments *given = &errand->request.condition;
    return errand->request.op == OP_CONDITION &&
           text_equal(errand->request.targets.nodes.items[0]->name, node) &&
           (!condition || text_equal(given->name, condition));
}

/* Those that were asked for, whether or not they have arrived. */
static int count_orders(const struct world *world, const char *node, const char *condition,
                        enum health status)
{
    int count = 0;
    for (size_t i = 0; i < world->errand_count; i++)
        count += is_order(world->errands[i], node, condition) &&
                 world->errands[i]->request.condition.status == status;
    return count;
}

static bool is_cloned(const struct world *world, const char *name)
{
    int count = 0;
    for (size_t i = 0; i < world->machine_count; i++)
        count += strcmp(world->machines[i]->name, name) == 0;
    return count > 1;
}

/* As they stand after any amendments. */
static int count_unexpected_deaths(const struct world *world, const char *name)
{
    int count = 0;
    for (size_t i = 0; i < world->truth->log_count; i++) {
        const struct event *event = world->truth->log[i].event;
        if (is_about(event, name) && event->type == EVENT_DIED)
            count += !event->node->death->expected;
        if (is_about(event, name) && event->type == EVENT_AMENDED)
            count += reason_expected(event->was) - event->node->death->expected;
    }
    return count;
}

static void check_offence(struct world *world, const char *name, const struct condition *offence)
{
    /* A copy that lacks the condition makes it begin anew, each time that the original is back. */
    if (is_cloned(world, name))
        return;
    int faults =
        count_unexpected_deaths(world, name) + count_orders(world, name, NULL, HEALTH_FAILING);
    for (size_t i = 0; i < world->machine_count; i++)
        faults += strcmp(world->machines[i]->name, name) == 0 ? world->machines[i]->failures : 0;
    bool barred = offence->status == HEALTH_FAILING || offence->waived;
    if (barred ? !world->settings.quarantine || faults < world->settings.quarantine : faults < 2)
        world_fail(world, "offender", "%s is a repeat offender for at most %d faults", name,
                   faults);
}

/* Whether the log has shown that very condition, and then its end. */
static bool has_ended_before(const struct world *world, const char *name,
                             const struct condition *condition)
{
    bool shown = false;
    for (size_t i = 0; i < world->truth->log_count; i++) {
        const struct event *event = world->truth->log[i].event;
        if (!is_about(event, name) || !event->condition ||
            !text_equal(event->condition->name, condition->name))
            continue;
        if (shown && event->condition->status == HEALTH_OK)
            return true;
        shown |= text_equal(event->condition->message, condition->message);
    }
    return false;
}

/* Raising a name again, from any source, keeps all that the node has under it. */
static bool was_raised_since(const struct world *world, const char *name,
                             const struct condition *condition)
{
    const char *number = strstr(or_empty(condition->message), "ailment ");
    for (size_t i = 0; number && i < world->machine_count; i++) {
        if (strcmp(world->machines[i]->name, name) == 0 &&
            world->machines[i]->ailments > strtol(number + strlen("ailment "), NULL, 10))
            return true;
    }
    return false;
}

/* A copy of a node's state can say goodbye for it, with the conditions of any boot of its own. */
static void check_origin(struct world *world, const struct node *node,
                         const struct condition *condition)
{
    const struct errand *order = errand_find(world, condition->message);
    if (condition->source == SOURCE_HEAD)
        check_offence(world, node->name, condition);
    else if (condition->source == SOURCE_OPERATOR
                 ? !order || !is_order(order, node->name, condition->name)
                 : !is_cloned(world, node->name) &&
                       strtol(or_empty(condition->message), NULL, 10) != label_value(node, "boot"))
        world_fail(world, "condition", "%s has %s, which is not from this boot or an operator",
                   node->name, condition->name);
    else if (!is_cloned(world, node->name) && !was_raised_since(world, node->name, condition) &&
             has_ended_before(world, node->name, condition))
        world_fail(world, "cleared", "%s has %s again, though nobody raised it", node->name,
                   condition->name);
}

static void check_orders_last(struct world *world, const struct node *before,
                              const struct node *node)
{
    for (size_t i = 0; before && i < before->conditions.count; i++) {
        const struct condition *old = before->conditions.items[i];
        if (old->source == SOURCE_OPERATOR && !conditions_find(&node->conditions, old->name) &&
            !count_orders(world, node->name, old->name, HEALTH_OK))
            world_fail(world, "ordered", "%s has shed the operator's %s", node->name, old->name);
    }
}

void check_conditions(struct world *world, const struct logged *entry)
{
    const struct event *event = entry->event;
    const struct node *node = event->node, *before = entry->life->node;
    if (event->type == EVENT_JOINED) {
        check_orders_last(world, node_before(world, entry), node);
    } else if (event->type == EVENT_CONDITION) {
        check_orders_last(world, before, node);
        if (event->condition->status != HEALTH_OK)
            check_origin(world, node, event->condition);
    } else if (before &&
               !shape_equal(&condition_list_shape, &before->conditions, &node->conditions)) {
        world_fail(world, "condition", "the conditions of %s changed with no event of their own",
                   node->name);
    }
}

static bool has_tripped(const struct truth *truth, const char *name)
{
    for (size_t i = truth->log_count; i-- > 0;) {
        const struct event *event = truth->log[i].event;
        if (event->type == EVENT_BREAKER && text_equal(event->condition->name, name))
            return true;
    }
    return false;
}

void check_breakers_stored(struct world *world)
{
    int out = 0, waived = 0;
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next) {
        const struct condition *gpu =
            is_living(life) ? conditions_find(&life->node->conditions, "gpu") : NULL;
        out += gpu && gpu->status == HEALTH_FAILING && condition_is_from_node(gpu);
        waived += gpu && gpu->waived;
        if (gpu && gpu->waived && !condition_is_from_node(gpu))
            world_fail(world, "breaker", "an operator's condition was waived");
    }
    if (out > MOST_OUT)
        world_fail(world, "breaker", "one condition has taken out %d nodes", out);
    if (waived && !has_tripped(world->truth, "gpu"))
        world_fail(world, "breaker", "a condition was waived with no word of the breaker");
}

static enum health true_status(const struct condition *condition)
{
    return !condition ? HEALTH_OK : condition->waived ? HEALTH_FAILING : condition->status;
}

/* Only where no incident, rollback, stepped clock or operator can have struck a fault off. */
static bool must_be_offender(const struct world *world, const char *name)
{
    int agents = 0;
    for (size_t i = 0; i < world->machine_count; i++)
        agents += world->machines[i]->name[0] != '\0';
    return agents < 3 && count_unexpected_deaths(world, name) >= 2 && !wall_was_stepped(world) &&
           !count_orders(world, name, REPEAT_OFFENDER, HEALTH_OK);
}

bool health_settled(const struct machine *machine, const struct node *node, struct error *error)
{
    for (size_t i = 0; i < machine->reported.count; i++) {
        const struct condition *found = machine->reported.items[i];
        if (true_status(conditions_find(&node->conditions, found->name)) < found->status)
            return FAIL(error, ERROR_FAILED, "%s does not show its %s", node->name, found->name);
    }
    for (size_t i = 0; i < node->conditions.count; i++) {
        const struct condition *shown = node->conditions.items[i];
        if (condition_is_from_node(shown) &&
            true_status(shown) != true_status(conditions_find(&machine->reported, shown->name)))
            return FAIL(error, ERROR_FAILED, "%s still shows %s", node->name, shown->name);
    }
    return conditions_find(&node->conditions, REPEAT_OFFENDER) ||
           !must_be_offender(machine->world, node->name) ||
           FAIL(error, ERROR_FAILED, "%s has died twice, and is no repeat offender", node->name);
}
