/* Nobody is suspected or declared dead too soon, and no death is declared too late. */
#include "tests/sim/checks/checks.h"

#include <inttypes.h>

#include "tests/sim/world/head.h"

static millis suspect_after(const struct world *world)
{
    return BEATS_TO_SUSPECT * world->settings.heartbeat;
}

static struct troubled head_troubled(const struct world *world, unsigned kinds, millis from,
                                     millis until)
{
    return truth_troubled(world, &world->head->host, kinds, from, until);
}

void check_suspicion(struct world *world, const struct logged *entry)
{
    struct contact contact = truth_contact(world, entry->life, entry->at);
    if (!contact.maybe_closed && contact.silence.most < suspect_after(world))
        world_fail(world, "suspect", "%.8s is suspect after only %" PRId64 " ms of silence",
                   entry->life->id, contact.silence.most);
}

millis recovery_time(const struct world *world, const struct process *process, millis from)
{
    /* Until a head has told it the heartbeat, it goes by the default. */
    millis heartbeat = world->settings.heartbeat;
    millis first_dial = process->truth.welcomed > from ? SECOND : 0;
    return 4 * heartbeat + first_dial + 8 * world->settings.latency;
}

/* The promise: a cut three heartbeats shorter than the timeout, 7 s by default, kills nobody. */
static void check_short_cut(struct world *world, const struct tenure *tenure, millis died)
{
    const struct settings *settings = &world->settings;
    const struct host *host = &tenure->process->machine->host;
    millis from = died - settings->timeout - recovery_time(world, tenure->process, died);
    if (tenure->from > from || tenure->process->truth.welcomed > from || tenure->until < died ||
        20 * settings->latency > settings->heartbeat)
        return;
    unsigned others = TROUBLE_IN_THE_WAY & ~TROUBLE_CUT;
    if (truth_troubled(world, host, others, from, died).count ||
        head_troubled(world, others, from, died).count)
        return;
    struct troubled own = truth_troubled(world, host, TROUBLE_CUT, from, died);
    struct troubled heads = head_troubled(world, TROUBLE_CUT, from, died);
    millis span = millis_max(own.last, heads.last) - millis_min(own.first, heads.first);
    if (own.count + heads.count > 0 && span <= settings->timeout - suspect_after(world))
        world_fail(world, "short-cut", "%s died of a cut of %" PRId64 " ms", host->name, span);
}

static void check_reach(struct world *world, const struct tenure *tenure, millis heard, millis died)
{
    const struct host *host = &tenure->process->machine->host;
    millis from = millis_max(tenure->from, heard);
    millis calm = truth_longest_calm(world, host, from, millis_min(tenure->until, died));
    if (calm > recovery_time(world, tenure->process, from))
        world_fail(world, "reach",
                   "%s died, though it ran for %" PRId64 " ms with nothing in its way", host->name,
                   calm);
}

struct census {
    size_t living, surely_silent, maybe_silent;
};

static struct census take_census(const struct world *world, millis time)
{
    struct census census = {0};
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next) {
        if (!is_living(life))
            continue;
        struct contact contact = truth_contact(world, life, time);
        census.living++;
        census.surely_silent +=
            !contact.maybe_closed && contact.silence.least > suspect_after(world);
        census.maybe_silent +=
            !contact.surely_closed && contact.silence.most >= suspect_after(world);
    }
    return census;
}

static bool is_mass(size_t silent, size_t living)
{
    return silent >= LEAST_MASS_SILENCE && 2 * silent > living;
}

void check_hold(struct world *world, const struct logged *entry)
{
    struct census census = take_census(world, entry->at);
    if (!world->settings.hold_limit || !is_mass(census.maybe_silent, census.living))
        world_fail(world, "hold", "a hold began with %zu of %zu nodes silent", census.maybe_silent,
                   census.living);
}

/* When this head's last hold ended: NEVER if it has not, and 0 if there was none. */
static millis hold_end(const struct truth *truth)
{
    for (size_t i = truth->log_count; i-- > 0;) {
        enum event_type type = truth->log[i].event->type;
        if (type == EVENT_HEAD_STARTED)
            break;
        if (type == EVENT_HOLD || type == EVENT_HOLD_LIFTED)
            return type == EVENT_HOLD ? NEVER : truth->log[i].at;
    }
    return 0;
}

/* Whether a life that this head had not yet heard came back in the period. */
static bool one_returned(const struct world *world, millis from, millis until)
{
    millis start = truth_head_start(world, until);
    for (const struct life_truth *life = world->truth->lives; life; life = life->hh.next) {
        size_t first = life->mark_count;
        while (first > 0 && life->marks[first - 1].at >= start)
            first--;
        if (is_living(life) && life->joined < start && first < life->mark_count &&
            life->marks[first].sure && life->marks[first].at > from &&
            life->marks[first].at < until)
            return true;
    }
    return false;
}

static bool door_was_busy(const struct world *world, millis time)
{
    struct troubled door = head_troubled(world, TROUBLE_DOOR, time, time);
    return door.first < time && door.last > time;
}

/* Whether the door had a queue `ago` before `at`, and a life had just come back by then. */
static bool returned_from_queue(struct world *world, millis at, millis ago)
{
    return door_was_busy(world, at - ago) &&
           one_returned(world, at - suspect_after(world), at - ago);
}

/* An inferred death within the hold limit must not come while the head has cause to doubt itself.
 */
static void check_doubt(struct world *world, const struct logged *entry)
{
    const struct truth *truth = world->truth;
    const char *id = entry->life->id;
    millis timeout = world->settings.timeout;
    struct census census = take_census(world, entry->at);
    /* Deaths that are judged together go by the count before them. */
    for (size_t i = truth->log_count; i-- > 0 && truth->log[i].at == entry->at;)
        census.living += truth->log[i].event->type == EVENT_DIED;
    /* While the store is in trouble, the end of a hold is logged late. */
    millis lifted = hold_end(truth);
    bool in_grace = lifted && lifted != NEVER &&
                    truth_awake(world, lifted, entry->at).most < timeout &&
                    !head_troubled(world, TROUBLE_STORE, lifted - SECOND, lifted).count;

    if (is_mass(census.surely_silent, census.living))
        world_fail(world, "hold", "%.8s died while %zu of %zu nodes were silent", id,
                   census.surely_silent, census.living);
    else if (in_grace)
        world_fail(world, "hold", "%.8s died within a timeout of the hold's end", id);
    else if (returned_from_queue(world, entry->at, 0) ||
             returned_from_queue(world, entry->at, world->settings.heartbeat))
        world_fail(world, "door", "%.8s died while others were still coming in from a queue", id);
}

static void check_lateness(struct world *world, const struct logged *entry, struct contact contact)
{
    const struct settings *settings = &world->settings;
    millis heard = contact.heard.most;
    struct troubled store =
        head_troubled(world, TROUBLE_STORE, heard - settings->timeout, entry->at);
    millis lifted = hold_end(world->truth);
    bool held =
        lifted > heard || store.count || head_troubled(world, TROUBLE_DOOR, heard, entry->at).count;
    millis allowed = settings->timeout + store.total + (held ? settings->hold_limit : 0);
    if (contact.silence.least > allowed)
        world_fail(world, "late", "%.8s died only after %" PRId64 " ms of silence", entry->life->id,
                   contact.silence.least);
}

void check_death_time(struct world *world, const struct logged *entry)
{
    const struct settings *settings = &world->settings;
    const struct life_truth *life = entry->life;
    struct contact contact = truth_contact(world, life, entry->at);
    if (contact.silence.most < settings->timeout)
        world_fail(world, "contact", "%.8s died after only %" PRId64 " ms of silence", life->id,
                   contact.silence.most);
    /* Frames that the head read and never counted are no excuse. */
    millis silent_from =
        millis_clamp(entry->at - settings->timeout, contact.heard.least, contact.heard.most);
    for (size_t i = 0; i < life->tenure_count; i++) {
        if (life->tenures[i].process->boot != life->boot)
            continue;
        check_short_cut(world, &life->tenures[i], entry->at);
        check_reach(world, &life->tenures[i], silent_from, entry->at);
    }
    if (entry->event->node->death->evidence == EVIDENCE_INFERRED &&
        contact.silence.most < settings->timeout + settings->hold_limit)
        check_doubt(world, entry);
    check_lateness(world, entry, contact);
}
