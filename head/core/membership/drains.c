/* Which drain a life ends up with, when an operator or the node asks for one or lifts one. */
#include "head/core/membership/private.h"

#include "common/base/text.h"
#include "common/limits.h"

/* A first drain is always taken, and so is a first preemption: it may be the cloud's notice. */
static bool check_share(struct membership *members, struct life *life, enum reason wanted,
                        struct error *error)
{
    const struct drain *old = life->record.node->drain;
    bool first = !old || (wanted == REASON_PREEMPTED && old->reason != REASON_PREEMPTED);
    if (!first && !damping_allows(members, life))
        return FAIL(error, ERROR_REFUSED, "node %s changes too often: try again later", life->name);
    damping_charge(members, life, node_weight(life->record.node));
    return true;
}

static bool check_idle(const struct life *life, struct error *error)
{
    drain_list drains = node_drains(life->record.node);
    if (life->leases > 0)
        return FAIL(error, ERROR_REFUSED, "node %s holds a lease, so it is not idle", life->name);
    for (size_t i = 0; i < drains.count; i++) {
        if (drains.items[i]->reason != REASON_IDLE)
            return FAIL(error, ERROR_REFUSED,
                        "node %s is already draining as %s, so it is not idle", life->name,
                        name_of(reason_names, drains.items[i]->reason));
    }
    return true;
}

/* The drain without a tag always has its place. */
static bool check_tag(const struct membership *members, const struct node *node, bool living,
                      const struct drain *drain, struct error *error)
{
    drain_list kept = marks_drains(members, node->name);
    drain_list shown = living ? node_drains(node) : kept;
    const struct drain *old[] = {drains_find(&shown, drain->tag), drains_find(&kept, drain->tag)};
    if (drain->own && ((old[0] && !old[0]->own) || (old[1] && !old[1]->own)))
        return FAIL(error, ERROR_REFUSED, "an operator has drained node %s with the tag %s",
                    node->name, drain->tag);
    size_t tagged = shown.count - (drains_find(&shown, NULL) != NULL);
    int most = drain->own ? LIMIT_OWN_DRAINS : LIMIT_DRAINS;
    return old[0] || tagged < (size_t)most || text_equal(drain->tag, DRAIN_TAG_SELF) ||
           FAIL(error, ERROR_REFUSED, "node %s has %d drains with tags already: lift one first",
                node->name, most);
}

static bool check_drain(struct membership *members, const struct node *node,
                        const struct drain *drain, struct error *error)
{
    struct life *life = roll_find_by_name(members, node->name);
    if (!life && drain->reason != REASON_MAINTENANCE)
        return FAIL(error, ERROR_NOT_FOUND,
                    "node %s is away, so it can be drained only for maintenance", node->name);
    return (!drain->tag || check_tag(members, node, life != NULL, drain, error)) &&
           (!life || !drain->own || check_share(members, life, drain->reason, error)) &&
           (!life || drain->reason != REASON_IDLE || check_idle(life, error));
}

static bool same_drain(const struct drain *a, const struct drain *b)
{
    return a && a->reason == b->reason && text_equal(a->message, b->message) &&
           a->leave == b->leave && a->own == b->own && a->notice == b->notice && !a->inherited &&
           !a->deadline && !b->deadline;
}

static void drain_life(struct membership *members, struct life *life, const struct drain *drain)
{
    drain_list drains = node_drains(life->record.node);
    const struct drain *old = drains_find(&drains, drain->tag);
    bool outranked = old && old->reason == REASON_PREEMPTED && drain->reason != REASON_PREEMPTED;
    if (!outranked && !same_drain(old, drain))
        life_set_drain(members, life, drain->tag, shape_copy(&drain_shape, drain), NULL);
}

static bool must_stand_aside(const struct membership *members, const struct node *node)
{
    drain_list lists[] = {node_drains(node), marks_drains(members, node->name)};
    for (size_t i = 0; i < COUNT(lists); i++) {
        const struct drain *plain = drains_find(&lists[i], NULL);
        const struct drain *aside = drains_find(&lists[i], DRAIN_TAG_SELF);
        if ((plain && !plain->own) || (aside && aside->own))
            return true;
    }
    return false;
}

bool drains_check(struct membership *members, const node_list *nodes, const struct drain *drain,
                  struct error *error)
{
    if (!drain->own && text_equal(drain->tag, DRAIN_TAG_SELF))
        return FAIL(error, ERROR_INVALID, "the tag " DRAIN_TAG_SELF " is for a node's own drains");
    if (!drain->own && drain->reason == REASON_MAINTENANCE && !marks_have_room(members, error))
        return false;
    for (size_t i = 0; i < nodes->count; i++) {
        if (!check_drain(members, nodes->items[i], drain, error))
            return false;
    }
    return true;
}

bool drains_begin(struct membership *members, const node_list *nodes, const struct drain *asked,
                  struct error *error)
{
    struct drain copy = *asked, *drain = &copy;
    if (drain->own && !drain->tag && must_stand_aside(members, nodes->items[0]))
        drain->tag = (char *)DRAIN_TAG_SELF;
    if (!drains_check(members, nodes, drain, error))
        return false;
    for (size_t i = 0; i < nodes->count; i++) {
        struct life *life = roll_find_by_name(members, nodes->items[i]->name);
        if (drain->reason == REASON_MAINTENANCE)
            marks_set(members, nodes->items[i], drain);
        if (life)
            drain_life(members, life, drain);
    }
    return true;
}

/* It borrows from the node. The strongest comes last, so that lifting it uncovers none that is to
 * go. */
static void list_meant(const struct node *node, struct lifting lifting, drain_list *meant)
{
    drain_list drains = node_drains(node);
    for (int last = 0; last < 2; last++) {
        for (size_t i = 0; i < drains.count; i++) {
            const struct drain *drain = drains.items[i];
            if (text_equal(drain->tag, node->drain->tag) == last &&
                (lifting.all_tags || text_equal(drain->tag, lifting.tag) ||
                 (!lifting.tag && text_equal(drain->tag, DRAIN_TAG_SELF))))
                APPEND(meant->items, meant->count, (struct drain *)drain);
        }
    }
}

/* A node may take back only what it asked for, which uncovers what an operator did. */
static void take_back(struct membership *members, struct life *life, const struct drain *drain,
                      const char *message)
{
    drain_list kept = marks_drains(members, life->name);
    const struct drain *marked = drains_find(&kept, drain->tag);
    if (drain->reason == REASON_MAINTENANCE && marked && marked->own)
        marks_lift(members, life->name, drain->tag);
    struct drain *earlier = marks_drain_of(members, life->record.node, drain->tag);
    life_set_drain(members, life, drain->tag, earlier, message);
}

static size_t lift_from_life(struct membership *members, struct life *life, struct lifting lifting,
                             bool own)
{
    struct node *node = node_ref(life->record.node);
    drain_list meant = {0};
    list_meant(node, lifting, &meant);
    for (size_t i = 0; i < meant.count; i++) {
        const struct drain *drain = meant.items[i];
        if (!own)
            life_set_drain(members, life, drain->tag, NULL, lifting.message);
        else if (drain->own && (!lifting.reason || lifting.reason == drain->reason))
            take_back(members, life, drain, lifting.message);
    }
    free(meant.items);
    node_unref(node);
    return meant.count;
}

bool drains_take_back(struct membership *members, struct life *life, struct lifting lifting,
                      struct error *error)
{
    if (!check_share(members, life, REASON_NONE, error))
        return false;
    lift_from_life(members, life, lifting, true);
    return true;
}

bool drains_lift(struct membership *members, const char *name, struct lifting lifting)
{
    struct life *life = roll_find_by_name(members, name);
    bool marked =
        lifting.all_tags ? marks_remove(members, name) : marks_lift(members, name, lifting.tag);
    if (!lifting.tag)
        marked |= marks_lift(members, name, DRAIN_TAG_SELF);
    return (life && lift_from_life(members, life, lifting, false) > 0) || marked;
}
