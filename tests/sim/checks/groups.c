/* A group's generations: one list for each, never a lower number, and no end without a cause. */
#include "tests/sim/checks/checks.h"

#include <inttypes.h>
#include <string.h>

#include "head/core/base/records.h"
#include "tests/sim/world/errands.h"

static bool same_members(const struct group_state *a, const struct group_state *b)
{
    bool same = a->members.count == b->members.count;
    for (size_t i = 0; same && i < a->members.count; i++)
        same = shape_equal(&group_member_shape, a->members.items[i], b->members.items[i]);
    return same;
}

/* As it was stored while it ran, or NULL. */
static const struct group_state *stored(const struct world *world, int64_t generation)
{
    const group_list *all = &world->truth->generations;
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i]->generation == generation)
            return all->items[i];
    }
    return NULL;
}

/* A head that only restarts, pauses or cannot write is no excuse. */
static bool may_seem_gone(const struct errand *errand)
{
    const struct machine *machine = errand->process->machine;
    const struct world *world = machine->world;
    unsigned network = TROUBLE_CUT | TROUBLE_NETWORK;
    return errand->dropped != NEVER || world->settings.slow_names ||
           truth_troubled(world, &machine->host, TROUBLE_IN_THE_WAY,
                          errand->asked - world->settings.timeout, world->now)
               .count ||
           head_troubled(world, network | TROUBLE_DOOR, errand->asked - world->settings.timeout,
                         world->now)
               .count;
}

static void check_end(struct world *world, const struct group_end *end)
{
    const struct group_state *was = stored(world, end->generation);
    if (!was || (end->reason != GROUP_SILENT && end->reason != GROUP_DISCONNECTED))
        return;
    for (size_t i = 0; i < was->members.count; i++) {
        const struct group_member *member = was->members.items[i];
        if (strcmp(member->node, end->node) == 0 && may_seem_gone(errand_find(world, member->id)))
            return;
    }
    world_fail(world, "member", "generation %" PRId64 " ended for no fault of a member: %s",
               end->generation, end->message);
}

static bool is_member(const struct group_state *group, const char *id)
{
    for (size_t i = 0; i < group->members.count; i++) {
        if (strcmp(group->members.items[i]->id, id) == 0)
            return true;
    }
    return false;
}

/* One that had been seated may be so again, if a head that restarts has only its stored seat. */
static void check_leavers(struct world *world, const struct group_state *formed)
{
    const group_list *earlier = &world->truth->generations;
    for (size_t i = 0; i < world->errand_count; i++) {
        const struct errand *errand = world->errands[i];
        const char *id = errand->request.op == OP_REGROUP ? errand->request.group.member : NULL;
        bool wrong = id && errand->over && is_member(formed, id);
        for (size_t j = 0; wrong && j < earlier->count; j++)
            wrong = !is_member(earlier->items[j], id);
        if (wrong)
            world_fail(world, "leaver", "%.8s was seated after it had left", id);
    }
}

void check_group_stored(struct world *world, const struct change *change)
{
    if (change->type != CHANGE_PUT || strcmp(change->kind, RECORD_GROUP) != 0)
        return;
    struct truth *truth = world->truth;
    struct group_state *group = row_decode(&group_state_shape, change, NULL);
    const struct group_state *before = stored(world, group->generation);
    int64_t size = (int64_t)group->members.count;
    shape_free(&group_state_shape, truth->group);
    truth->group = group;
    if (!before)
        check_leavers(world, group);
    if (!size && group->ended.count)
        check_end(world, group->ended.items[0]);
    else if (size && before && !same_members(before, group))
        world_fail(world, "generation", "%" PRId64 " has a second list", group->generation);
    else if (size && (size < group->rules.min || size > group->rules.max))
        world_fail(world, "generation", "%" PRId64 " has %" PRId64 " members", group->generation,
                   size);
    else if (size && !before)
        APPEND(truth->generations.items, truth->generations.count,
               shape_copy(&group_state_shape, group));
}

void check_group_told(const struct errand *errand, const struct group_state *told)
{
    struct world *world = errand->process->machine->world;
    const struct group_state *on_disk = stored(world, told->generation);
    if (errand->group && told->generation < errand->group->generation)
        world_fail(world, "generation", "%" PRId64 " was told after %" PRId64, told->generation,
                   errand->group->generation);
    else if (told->members.count && !(on_disk && same_members(on_disk, told)))
        world_fail(world, "generation", "%" PRId64 " was told, and is not so on the disk",
                   told->generation);
}

static bool is_fit(const struct world *world, const char *name)
{
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next) {
        if (is_living(life) && strcmp(life->node->name, name) == 0)
            return !life->node->drain && node_health(life->node) != HEALTH_FAILING;
    }
    return false;
}

bool group_settled(const struct world *world, struct error *error)
{
    const struct group_state *group = world->truth->group;
    int64_t ready = 0, seated = 0;
    for (size_t i = 0; i < world->errand_count; i++) {
        const struct errand *errand = world->errands[i];
        if (errand->request.op != OP_GROUP || !errand->call)
            continue;
        const struct group_state *told = errand->group;
        if (!told || told->generation != group->generation || !same_members(told, group))
            return FAIL(error, ERROR_FAILED, "%.8s is behind its group", errand->request.key);
        bool fit = is_fit(world, errand->request.group.node);
        ready += fit;
        seated += fit && is_member(group, errand->request.key);
    }
    if (!group)
        return true;
    int64_t due = ready < group->rules.min ? 0 : millis_min(ready, group->rules.max);
    return (seated == due && (int64_t)group->members.count == due) ||
           FAIL(error, ERROR_FAILED,
                "the group has %zu members, of which %" PRId64 " are fit, where %" PRId64
                " are ready",
                group->members.count, seated, ready);
}
