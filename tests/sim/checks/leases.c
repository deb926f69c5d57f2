/* Leases as they reach the disk, and what those who asked for them are told. */
#include "tests/sim/checks/checks.h"

#include <string.h>

#include "common/base/text.h"
#include "head/core/base/records.h"
#include "tests/sim/world/errands.h"
#include "tests/sim/world/head.h"

static bool is_held(const struct errand *errand)
{
    return errand->lease && !errand->deleted;
}

static int times_on(const struct lease *lease, const char *id)
{
    int times = 0;
    for (size_t i = 0; i < lease->nodes.count; i++)
        times += strcmp(lease->nodes.items[i]->id, id) == 0;
    return times;
}

bool is_leased(const struct world *world, const struct life_truth *life)
{
    for (size_t i = 0; i < world->errand_count; i++) {
        if (is_held(world->errands[i]) && times_on(world->errands[i]->lease, life->id))
            return true;
    }
    return false;
}

static int64_t cpu_asked(const struct errand *errand)
{
    return resources_get(errand->request.place.demand->resources, "cpu");
}

static int64_t cpu_free(const struct world *world, const struct node *node)
{
    int64_t cpu = resources_get(node->resources, "cpu");
    for (size_t i = 0; i < world->errand_count; i++) {
        const struct errand *errand = world->errands[i];
        cpu -= is_held(errand) ? times_on(errand->lease, node->id) * cpu_asked(errand) : 0;
    }
    return cpu;
}

static bool takes_work(const struct node *node, const struct errand *errand)
{
    return node && node->state == STATE_ALIVE && !node->drain &&
           node_health(node) != HEALTH_FAILING &&
           (errand->zone < 0 || label_value(node, "zone") == errand->zone);
}

/* The head must have heard the node itself, and the node must be hearing the head. */
static void check_vouched(struct world *world, const struct life_truth *life, millis time)
{
    const struct host *host = life->holder ? life->holder->client.host : NULL;
    millis from = time - 5 * world->settings.heartbeat - 4 * world->settings.latency;
    if (truth_contact(world, life, time).surely_unheard)
        world_fail(world, "vouch", "%.8s got a lease from a head that had not heard it", life->id);
    else if (host && life->joined < from && host->deaf_since < from && host->deaf_until > time &&
             truth_troubled(world, host, TROUBLE_IN_THE_WAY, from, time).count == 1 &&
             !head_troubled(world, TROUBLE_IN_THE_WAY, from, time).count)
        world_fail(world, "vouch", "%.8s got a lease while it could not hear the head", life->id);
}

void check_wait_told(const struct errand *errand, const struct node *told)
{
    struct world *world = errand->process->machine->world;
    const struct life_truth *life = truth_life(world->truth, told->id);
    const struct reign *reign = truth_reign(world, errand->process->truth.current->truth.welcomed);
    if (truth_contact(world, life, millis_min(reign->end, world->now)).surely_unheard)
        world_fail(world, "vouch", "%.8s ended a wait at a head that had not heard it", life->id);
}

/* Whether another request may hold or reserve something that the disk does not show. */
static bool has_competitor(const struct world *world, const struct errand *errand)
{
    for (size_t i = 0; i < world->errand_count; i++) {
        const struct errand *other = world->errands[i];
        bool settled = other->request.op == OP_PLACE
                           ? other->lease || other->end || other->over
                           : (other->request.op != OP_DRAIN && other->request.op != OP_CONDITION &&
                              other->request.op != OP_EVICT) ||
                                 other->over;
        if (other != errand && !settled)
            return true;
    }
    return false;
}

/* With room in whichever zone it is, since the head may be ahead of its disk. */
static bool surely_has_room(const struct world *world, const struct life_truth *life,
                            const struct errand *errand)
{
    if (!is_living(life) || !takes_work(life->node, errand) || !life->holder)
        return false;
    const struct process *process = life->holder->truth.process;
    if (process->machine->failures || world->settings.quarantine)
        return false;
    struct contact contact = truth_contact(world, life, world->now);
    int64_t taken = resources_get(life->node->resources, "cpu") - cpu_free(world, life->node);
    return taken + cpu_asked(errand) <= RESOURCE_UNIT && process->session && !process->truth.left &&
           life->holder->server.read && !contact.maybe_unheard &&
           !may_be_deaf(world, life, world->now) &&
           !head_troubled(world, TROUBLE_STORE, life->holder->truth.welcomed, world->now).count &&
           contact.silence.most < world->settings.heartbeat && life->tenure_count == 1 &&
           !truth_troubled(world, &process->machine->host, TROUBLE_PAUSE,
                           life->holder->truth.welcomed, world->now)
                .count;
}

void check_page_sent(const struct connection *connection, const struct page *page)
{
    struct world *world = connection->world;
    const struct lease *lease = page->leases.count ? page->leases.items[0] : NULL;
    const struct errand *errand =
        lease && lease->state == LEASE_BUSY ? errand_find(world, lease->id) : NULL;
    if (!errand || errand->zone >= 0 || connection->server.backoff || has_competitor(world, errand))
        return;
    /* The refusal may then be old, and have waited for its connection to take more. */
    if (truth_troubled(world, &errand->process->machine->host, TROUBLE_CUT, errand->asked,
                       world->now)
            .count)
        return;
    int64_t count = 0;
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next)
        count += surely_has_room(world, life, errand);
    if (count >= errand->request.place.demand->count)
        world_fail(world, "busy", "%.8s was refused, though there was room for it", lease->id);
}

static void check_grant(struct world *world, const struct errand *errand)
{
    const struct lease *lease = errand->lease;
    if ((int64_t)lease->nodes.count != errand->request.place.demand->count)
        world_fail(world, "fit", "the lease %.8s has %zu nodes", lease->id, lease->nodes.count);
    for (size_t i = 0; i < lease->nodes.count; i++) {
        const struct life_truth *life = truth_life(world->truth, lease->nodes.items[i]->id);
        check_vouched(world, life, lease->time % WALL_STEP);
        if (!takes_work(life->node, errand) || times_on(lease, life->id) > 1)
            world_fail(world, "fit", "%.8s was no candidate for %.8s", life->id, lease->id);
        else if (cpu_asked(errand) && cpu_free(world, life->node) < 0)
            world_fail(world, "room", "%.8s over-commits %.8s", lease->id, life->id);
    }
    /* Its own end is still to come. */
    truth_not_healed_before(world, world->now);
}

static void note_grant(struct world *world, struct errand *errand, const struct buf *value)
{
    if (!errand->lease && !errand->end) {
        buf_append(&errand->record, value->data, value->size);
        errand->lease = shape_decode(&lease_shape, value->data, value->size, NULL);
        check_grant(world, errand);
    } else if (value->size != errand->record.size ||
               memcmp(value->data, errand->record.data, value->size) != 0) {
        world_fail(world, "twice", "%.8s was granted again", errand->request.key);
    }
}

static void check_abandonment(struct world *world, const struct errand *errand, millis at)
{
    const struct process *process = errand->process;
    millis from = at - errand->request.place.holder_timeout;
    millis calm =
        truth_longest_calm(world, &process->machine->host, from, millis_min(errand->dropped, at));
    if (from == at || from < millis_max(errand->asked, truth_head_start(world, at)) ||
        calm > recovery_time(world, process, from))
        world_fail(world, "kept", "%.8s was taken from a holder that had not been gone for long",
                   errand->request.key);
}

static bool died_under(struct world *world, const struct lease *lease, const struct node *dead)
{
    const struct node *stored = dead ? truth_life(world->truth, dead->id)->node : NULL;
    bool listed = false;
    for (size_t i = 0; stored && stored->death && i < stored->death->leases.count; i++)
        listed |= token_equal(stored->death->leases.items[i]->id, lease->id);
    return listed && dead->death && times_on(lease, dead->id) &&
           stored->death->reason == dead->death->reason && stored->death->time == dead->death->time;
}

/* A head that starts goes by the wall clock, which may have been stepped. */
static bool ran_out(const struct world *world, const struct errand *errand, millis at)
{
    millis granted = errand->lease->time % WALL_STEP;
    return errand->request.place.ttl &&
           (at - granted >= errand->request.place.ttl ||
            (truth_head_start(world, at) >= granted && wall_was_stepped(world)));
}

static void check_end(struct world *world, const struct errand *errand, millis at)
{
    enum lease_state how = errand->end->state;
    bool given_up = errand->releasing || (!errand->call && !errand->granted);
    if (errand->lease && how == LEASE_ABANDONED)
        check_abandonment(world, errand, at);
    else if (!(how == LEASE_RELEASED && given_up) &&
             !(errand->lease && how == LEASE_EXPIRED && ran_out(world, errand, at)) &&
             !(errand->lease && how == LEASE_NODE_DIED &&
               died_under(world, errand->lease, errand->end->dead)))
        world_fail(world, "kept", "%.8s is %s without cause", errand->request.key,
                   lease_state_names[how]);
}

static void note_end(struct world *world, struct errand *errand, const struct change *change)
{
    struct receipt_record *receipt = row_decode(&receipt_record_shape, change, NULL);
    errand->end = lease_ref(receipt->page->leases.items[0]);
    check_end(world, errand, (receipt->until - LIMIT_RECEIPT_MS) % WALL_STEP);
    shape_free(&receipt_record_shape, receipt);
}

void check_record(struct world *world, const struct change *change)
{
    bool is_lease = strcmp(change->kind, RECORD_LEASE) == 0;
    bool is_receipt = strcmp(change->kind, RECORD_RECEIPT) == 0;
    struct errand *errand = is_lease || is_receipt ? errand_find(world, change->key) : NULL;
    if (!errand || errand->request.op != OP_PLACE)
        return;
    if (is_lease && change->type == CHANGE_PUT)
        note_grant(world, errand, &change->value);
    else if (is_lease)
        errand->deleted = true;
    else if (change->type == CHANGE_PUT && !errand->end)
        note_end(world, errand, change);
}

void check_leases_stored(struct world *world)
{
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next) {
        if (!is_living(life) && is_leased(world, life))
            world_fail(world, "dead-lease", "%.8s is dead, and still has a lease", life->id);
    }
}

static bool same_nodes(const struct lease *a, const struct lease *b)
{
    bool same = a->nodes.count == b->nodes.count;
    for (size_t i = 0; i < a->nodes.count; i++)
        same &= times_on(b, a->nodes.items[i]->id) == 1;
    return same;
}

static bool same_end(const struct lease *told, const struct lease *stored)
{
    if (told->state != stored->state || !told->dead != !stored->dead)
        return false;
    return !told->dead || (strcmp(told->dead->id, stored->dead->id) == 0 &&
                           told->dead->death->reason == stored->dead->death->reason &&
                           text_equal(told->dead->death->message, stored->dead->death->message));
}

void check_lease_told(const struct errand *errand, const struct lease *told)
{
    bool right = errand->end && same_end(told, errand->end);
    if (told->state == LEASE_HELD)
        right = errand->lease && same_nodes(told, errand->lease);
    if (told->state == LEASE_BUSY || told->state == LEASE_IMPOSSIBLE)
        right = !errand->granted && errand->request.place.wait != NEVER;
    if (!right)
        world_fail(errand->process->machine->world, "told",
                   "%.8s was said to be %s, which is not what is stored", errand->request.key,
                   lease_state_names[told->state]);
}

void check_lease_over(const struct errand *errand)
{
    if (is_held(errand))
        world_fail(errand->process->machine->world, "told",
                   "%.8s was said to be over before that was stored", errand->request.key);
}

/* Nobody is left to release it, and nothing else will end it. */
static bool is_orphan(const struct errand *errand)
{
    return is_held(errand) && !errand->process->session && !errand->request.place.holder_timeout &&
           !errand->request.place.ttl;
}

static bool could_be_served(const struct world *world, const struct errand *errand)
{
    int64_t count = 0;
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next)
        count += takes_work(life->node, errand) &&
                 resources_get(life->node->resources, "cpu") >= cpu_asked(errand);
    return count >= errand->request.place.demand->count;
}

static bool any_alive(const struct world *world)
{
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next) {
        if (is_living(life))
            return true;
    }
    return false;
}

bool leases_settled(const struct world *world, struct error *error)
{
    /* A request that waits behind an orphan may do so for ever, and hold up others. */
    bool blocked = false;
    for (size_t i = 0; i < world->errand_count; i++)
        blocked |= is_orphan(world->errands[i]);

    for (size_t i = 0; i < world->errand_count; i++) {
        const struct errand *errand = world->errands[i];
        const char *key = errand->request.key;
        if (is_held(errand) && !is_orphan(errand))
            return FAIL(error, ERROR_FAILED, "the lease %.8s has not ended", key);
        if (!errand->call || errand->request.op == OP_GROUP ||
            (errand->request.op == OP_WAIT && !any_alive(world)))
            continue;
        if (errand->request.op == OP_WAIT)
            return FAIL(error, ERROR_FAILED, "the wait %.8s has not ended", key);
        if (errand->lease)
            return FAIL(error, ERROR_FAILED, "the holder of %.8s has not been told its end", key);
        if (errand->request.place.wait != NEVER || (!blocked && could_be_served(world, errand)))
            return FAIL(error, ERROR_FAILED, "the request %.8s is still waiting", key);
    }
    return true;
}
