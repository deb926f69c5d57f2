/* One life, and the events that change it. */
#include "head/core/state.h"

#include "common/base/text.h"
#include "common/base/times.h"

bool life_in_contact(const struct core *core, const struct life *life)
{
    return life->peer && life->queue == &core->roll.fresh;
}

bool life_outlived(const struct core *core, const struct life *life, millis moment)
{
    return life->heard > moment + STRAGGLER_BEATS * core->settings.heartbeat;
}

void life_describe(const struct core *core, const struct life *life, struct node *node)
{
    node->last_seen = core->real.wall - (core->real.mono - life->heard_mono);
    node->leases = life->host.leases;
    resources_unref(node->available);
    node->available = node->leases ? host_available(&life->host) : NULL;
}

static void store(struct core *core, const struct life *life)
{
    journal_change(core, record_put(RECORD_LIFE, life->id, &life_record_shape, &life->record));
}

/* Replaces the life's node with a copy, which the caller changes before it goes into an event. */
static struct node *revise(struct core *core, struct life *life)
{
    struct node *node = node_copy(life->record.node);
    if (!node->death)
        life_describe(core, life, node);
    node_unref(life->record.node);
    return life->record.node = node;
}

static void apply_profile(struct node *node, const struct profile *profile)
{
    replace_text(&node->address, profile->address);
    replace_text(&node->version, profile->version);
    labels_unref(node->labels);
    node->labels = labels_ref(profile->labels);
    resources_unref(node->resources);
    node->resources = resources_ref(profile->resources);
}

struct life *life_begin(struct core *core, const struct claim *claim, const struct profile *profile)
{
    struct node *node = shape_new(&node_shape);
    memcpy(node->id, claim->id, TOKEN_SIZE);
    node->name = xstrdup(profile->name);
    node->state = STATE_ALIVE;
    node->drain = drains_of_name(core, node->name, node->id);
    node->joined = node->last_seen = core->real.wall;
    apply_profile(node, profile);

    struct life_record *record = shape_new(&life_record_shape);
    record->node = node;
    record->boot = xstrdup(claim->boot);
    memcpy(record->secret, claim->secret, TOKEN_SIZE);
    struct life *life = roll_add(core, record);

    life->seq = journal_event(core, EVENT_JOINED, node, NULL, NULL);
    journal_change(core, (struct change){CHANGE_RETURNED, .name = xstrdup(node->name)});
    store(core, life);
    return life;
}

static void note_change(struct buf *changed, bool same, const char *what)
{
    if (!same)
        buf_printf(changed, "%s%s", changed->size ? ", " : "new ", what);
}

static void record_profile(struct core *core, struct life *life)
{
    const struct node *old = life->record.node;
    const struct profile *profile = life->profile;
    bool same_labels = labels_equal(old->labels, profile->labels);
    AUTO_BUF struct buf changed = {0};
    note_change(&changed, same_labels, "labels");
    note_change(&changed, resources_equal(old->resources, profile->resources), "resources");
    note_change(&changed, text_equal(old->address, profile->address), "address");
    note_change(&changed, text_equal(old->version, profile->version), "version");

    if (changed.size) {
        struct labels *before = same_labels ? NULL : labels_ref(old->labels);
        apply_profile(revise(core, life), profile);
        roll_update_host(core, life);
        life_describe(core, life, life->record.node);
        journal_event(core, EVENT_UPDATED, life->record.node, before, changed.data);
        store(core, life);
        labels_unref(before);
    }
    shape_free(&profile_shape, life->profile);
    life->profile = NULL;
}

static void record_state(struct core *core, struct life *life, enum node_state state,
                         const char *note)
{
    AUTO_FREE char *silence =
        xasprintf("nothing was heard for %s", duration_round(core->now - life->heard).text);
    if (state == STATE_SUSPECT)
        note = life->record.closed ? "its connection closed" : silence;
    revise(core, life)->state = state;
    roll_update_host(core, life);
    journal_event(core, state == STATE_SUSPECT ? EVENT_SUSPECT : EVENT_RECOVERED, life->record.node,
                  NULL, note);
    store(core, life);
}

void life_record_changes(struct core *core, struct life *life, const char *note)
{
    /* Only the outcome is recorded later, so a store that is stuck holds up a bounded backlog. */
    if (!journal_healthy(core))
        return;
    if (life->profile)
        record_profile(core, life);

    /* One that is neither, as after a restart of the head, stays as it was. */
    enum node_state state = life->record.node->state;
    if (life_in_contact(core, life))
        state = STATE_ALIVE;
    else if (life->record.closed || life->queue != &core->roll.fresh)
        state = STATE_SUSPECT;
    if (state != life->record.node->state)
        record_state(core, life, state, note);
}

static void refresh(struct core *core, struct life *life)
{
    life->heard = core->now;
    life->heard_mono = core->real.mono;
    roll_move(core, life, &core->roll.fresh);
}

static void set_exit(struct life *life, const struct exit_report *exit)
{
    shape_free(&exit_report_shape, life->record.exit);
    life->record.exit = shape_copy(&exit_report_shape, exit);
}

void life_heard(struct core *core, struct life *life)
{
    millis silence = core->now - life->heard;
    refresh(core, life);
    if (life->record.exit && life_outlived(core, life, life->reported))
        set_exit(life, NULL);
    if (life->record.node->state == STATE_SUSPECT) {
        AUTO_FREE char *note = xasprintf("heard again after %s", duration_round(silence).text);
        life_record_changes(core, life, note);
    }
}

static char *explain_return(const struct core *core, const struct life *life,
                            const struct account *account)
{
    const struct exit_report *exit = account->exit ? account->exit : life->record.exit;
    if (exit && account->restarted)
        return xasprintf("%s, and was restarted", exit->message);
    if (account->restarted)
        return xstrdup("the agent was restarted");
    if (account->paused > core->settings.heartbeat)
        return xasprintf("it was paused for %s", duration_round(account->paused).text);
    return xasprintf("reconnected after %s", duration_round(core->now - life->heard).text);
}

void life_attach(struct core *core, struct life *life, struct peer *peer, const struct claim *claim,
                 const struct profile *profile)
{
    struct peer *old = life->peer;
    if (old && old != peer) {
        old->life = NULL;
        peer_close(core, old);
    }
    if (peer->life && peer->life != life)
        life_detach(core, peer->life, false);
    life->peer = peer;
    peer->life = life;
    peer->rival_since = 0;
    if (!token_equal(life->process, claim->process))
        life->taken_up = peer->welcomed;
    memcpy(life->process, claim->process, TOKEN_SIZE);
    life->dial = claim->dial;

    AUTO_FREE char *note = explain_return(core, life, claim_account(claim));
    set_exit(life, NULL);
    life->reboot_seen = 0;
    roll_set_closed(core, life, false);
    refresh(core, life);
    shape_free(&profile_shape, life->profile);
    life->profile = shape_copy(&profile_shape, profile);
    life_record_changes(core, life, note);
}

void life_detach(struct core *core, struct life *life, bool closed)
{
    life->peer->life = NULL;
    life->peer = NULL;
    if (!closed)
        return;
    bool was_suspect = life->record.node->state == STATE_SUSPECT;
    roll_set_closed(core, life, true);
    life_record_changes(core, life, NULL);
    if (was_suspect && journal_healthy(core))
        store(core, life);
}

void life_report_exit(struct core *core, struct life *life, const struct exit_report *exit)
{
    bool first = !life->record.exit;
    set_exit(life, exit);
    life->reported = core->now;
    /* If its close is still to be noticed, the report is stored with that. */
    if (first && life->record.node->state == STATE_SUSPECT)
        store(core, life);
}

void life_send_orders(struct core *core, const struct life *life)
{
    if (!life->peer)
        return;
    AUTO_MESSAGE struct message message = {MESSAGE_ORDERS,
                                           .orders = {.event = shape_new(&event_shape)}};
    memcpy(message.orders.id, life->id, TOKEN_SIZE);
    struct event *event = message.orders.event;
    const struct drain *drain = life->record.node->drain;
    event->node = node_ref(life->record.node);
    if (drain) {
        event->type = EVENT_DRAINING;
        event->seq = life->record.drain_seq;
        event->cursor = cursor_format(core->identity->epoch, event->seq);
        event->time = drain->time;
        event->message = xstrdup(drain->message);
        message.orders.left = drain->deadline ? life->drain_deadline - core->real.mono : 0;
    }
    message.orders.leased = life->tenancies.count > 0;
    bool committed =
        life->seq <= core->published.seq && life->orders_commit <= core->journal.commits;
    (committed ? peer_send : journal_promise)(core, life->peer, &message);
}

void life_change_orders(struct core *core, struct life *life)
{
    life->orders_commit = journal_target(core);
    life_send_orders(core, life);
}

void life_set_drain(struct core *core, struct life *life, struct drain *drain, const char *message)
{
    struct node *node = revise(core, life);
    shape_free(&drain_shape, node->drain);
    node->drain = drain;
    life->drain_deadline = roll_drain_deadline(core, drain);
    life->record.drain_seq =
        journal_event(core, drain ? EVENT_DRAINING : EVENT_UNDRAINED, node, NULL, message);
    store(core, life);
    roll_update_host(core, life);
    life_change_orders(core, life);
    leases_node_changed(core, life);
    core->leases.vacated |= !drain;
}

struct facts life_facts(const struct core *core, const struct life *life)
{
    const struct node *node = life->record.node;
    return (struct facts){
        .timeout = core->settings.timeout,
        .exit = life->record.exit,
        .drain = node->drain && !node->drain->inherited ? node->drain : NULL,
        .drain_left = life->drain_deadline == NEVER ? 0 : life->drain_deadline - life->heard_mono,
        .rebooted = life->reboot_seen && !life_outlived(core, life, life->reboot_seen),
        .closed = life->record.closed,
        .silence = core->now - life->heard,
    };
}

static void record_death(struct core *core, struct life *life, struct verdict verdict)
{
    struct node *node = revise(core, life);
    bool amends = node->death != NULL;
    enum reason was = amends ? node->death->reason : REASON_NONE;
    verdict.death->time = amends ? node->death->time : core->real.wall;
    if (amends)
        journal_count_death(core, was, -1);
    journal_count_death(core, verdict.death->reason, +1);
    shape_free(&death_shape, node->death);
    node->death = verdict.death;
    node->state = STATE_DEAD;
    life->record.row = verdict.row;
    life->seq = journal_death(core, node, was);

    struct change change = {
        amends ? CHANGE_AMEND : CHANGE_DEATH,
        .key = xstrdup(life->id),
        .name = xstrdup(life->name),
        .seq = life->seq,
        .time = node->death->time,
        .flag = node->death->reason != REASON_PREEMPTED && node->death->reason != REASON_IDLE,
    };
    shape_encode(&life_record_shape, &life->record, &change.value);
    journal_change(core, change);
}

void life_end(struct core *core, struct life *life, struct verdict verdict)
{
    if (life->peer)
        life_detach(core, life, false);
    roll_strike(core, life);
    record_death(core, life, verdict);
    journal_change(core, record_delete(RECORD_LIFE, life->id));
    leases_node_changed(core, life);
    queue_host_changed(core, life);
}

void life_amend(struct core *core, struct life *life, struct verdict verdict)
{
    if (life->record.node->death->evidence == EVIDENCE_INFERRED && verdict.row < life->record.row)
        record_death(core, life, verdict);
    else
        shape_free(&death_shape, verdict.death);
}
