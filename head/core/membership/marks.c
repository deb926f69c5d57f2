/*
 * The drains that outlast a life. Each maintenance drain marks the name until it is lifted. When a
 * life ends under a drain that is not over, the mark also keeps that drain as an order.
 */
#include "head/core/membership/private.h"

#include "common/base/text.h"
#include "common/limits.h"

/* How long an order with no deadline waits for its agent. */
#define ORDER_TIME (24 * 60 * MINUTE)

struct mark {
    struct membership *members;
    struct mark_record *record;
    bool away, passing;
    struct timer timer; /* for the end of its order */
    struct mark *prev, *next;
    UT_hash_handle hh;
};

static struct mark *find(const struct membership *members, const char *name)
{
    struct mark *mark;
    HASH_FIND_STR(members->marks.by_name, name, mark);
    return mark;
}

drain_list marks_drains(const struct membership *members, const char *name)
{
    const struct mark *mark = find(members, name);
    return mark ? mark->record->drains : (drain_list){0};
}

static struct drain *first_drain(const struct mark_record *record)
{
    return record->drains.count ? record->drains.items[0] : record->order->drain;
}

static bool is_operators(const struct mark *mark)
{
    for (size_t i = 0; i < mark->record->drains.count; i++) {
        if (!mark->record->drains.items[i]->own)
            return true;
    }
    return false;
}

static void set_away(struct membership *members, struct mark *mark, bool away)
{
    struct marks *marks = &members->marks;
    if (mark->passing)
        DL_DELETE(marks->passing, mark);
    marks->passing_count -= mark->passing;
    marks->away_count -= mark->away;
    mark->away = away;
    mark->passing = away && !is_operators(mark);
    marks->passing_count += mark->passing;
    marks->away_count += mark->away;
    if (mark->passing)
        DL_APPEND(marks->passing, mark);
}

static void discard(struct membership *members, struct mark *mark)
{
    set_away(members, mark, false);
    timers_set(&members->marks.timers, &mark->timer, NEVER);
    HASH_DEL(members->marks.by_name, mark);
    shape_free(&mark_record_shape, mark->record);
    free(mark);
}

/* A head of release 0.1.0 would take any mark for maintenance, so an order alone hides its name. */
static void store(struct membership *members, const struct mark *mark)
{
    struct mark_record stored = *mark->record;
    AUTO_FREE char *hidden = xasprintf("order/%s", stored.name);
    stored.drain = first_drain(mark->record);
    if (!stored.drains.count)
        stored.name = hidden;
    if (stored.drains.count == 1 && !stored.drain->tag)
        stored.drains.count = 0;
    journal_change(members->journal,
                   record_put(RECORD_MARK, mark->record->name, &mark_record_shape, &stored));
}

bool marks_remove(struct membership *members, const char *name)
{
    struct mark *mark = find(members, name);
    if (!mark)
        return false;
    journal_change(members->journal, record_delete(RECORD_MARK, name));
    discard(members, mark);
    return true;
}

/* After a change. May free the mark. */
static void settle(struct membership *members, struct mark *mark)
{
    if (!mark->record->drains.count && !mark->record->order) {
        marks_remove(members, mark->record->name);
        return;
    }
    set_away(members, mark, mark->away);
    store(members, mark);
}

/* May free the mark. */
static void drop_order(struct membership *members, struct mark *mark)
{
    timers_set(&members->marks.timers, &mark->timer, NEVER);
    shape_free(&order_record_shape, mark->record->order);
    mark->record->order = NULL;
    settle(members, mark);
}

bool marks_lift(struct membership *members, const char *name, const char *tag)
{
    struct mark *mark = find(members, name);
    if (!mark)
        return false;
    bool marked = drains_find(&mark->record->drains, tag);
    bool ordered = mark->record->order && text_equal(mark->record->order->drain->tag, tag);
    drains_put(&mark->record->drains, tag, NULL);
    if (ordered || marked)
        (ordered ? drop_order : settle)(members, mark);
    return ordered || marked;
}

static void on_timer(struct timer *timer)
{
    struct mark *mark = CONTAINER_OF(timer, struct mark, timer);
    drop_order(mark->members, mark);
}

/* Takes the record. */
static struct mark *keep(struct membership *members, struct mark_record *record)
{
    struct mark *mark = NEW(struct mark);
    *mark = (struct mark){members, record, .timer.fire = on_timer};
    HASH_ADD_KEYPTR(hh, members->marks.by_name, record->name, strlen(record->name), mark);
    return mark;
}

/* Keeps all that the name has. */
static struct mark *mark_name(struct membership *members, const struct node *node)
{
    struct mark *mark = find(members, node->name);
    if (!mark) {
        struct mark_record *record = shape_new(&mark_record_shape);
        record->name = xstrdup(node->name);
        mark = keep(members, record);
    }
    struct mark_record *record = mark->record;
    if (!drains_find(&record->drains, NULL))
        memcpy(record->id, node->id, TOKEN_SIZE);
    labels_unref(record->labels);
    record->labels = labels_ref(node->labels);
    return mark;
}

void marks_set(struct membership *members, const struct node *node, const struct drain *drain)
{
    struct mark *mark = mark_name(members, node);
    if (!drain->tag)
        memcpy(mark->record->id, node->id, TOKEN_SIZE);
    drains_put(&mark->record->drains, drain->tag, shape_copy(&drain_shape, drain));
    set_away(members, mark, !roll_find_by_name(members, node->name));
    store(members, mark);
}

void marks_relabel(struct membership *members, const char *name, const struct labels *labels)
{
    struct mark *mark = find(members, name);
    struct labels *both = mark ? labels_merge(mark->record->labels, labels, NULL) : NULL;
    if (!both)
        return;
    labels_unref(mark->record->labels);
    mark->record->labels = both;
    store(members, mark);
}

bool marks_have_room(const struct membership *members, struct error *error)
{
    return members->context->accepted ||
           members->marks.away_count - members->marks.passing_count < LIMIT_KEPT_DRAINS ||
           FAIL(error, ERROR_REFUSED,
                "%d names that are away are drained, which is the most there can be: list them "
                "with `muster nodes --drained`, and undrain those that will not return",
                LIMIT_KEPT_DRAINS);
}

struct drain *marks_drain_of(const struct membership *members, const struct node *node,
                             const char *tag)
{
    const struct mark *mark = find(members, node->name);
    struct drain *drain =
        mark ? shape_copy(&drain_shape, drains_find(&mark->record->drains, tag)) : NULL;
    if (drain && (tag || strcmp(mark->record->id, node->id) != 0))
        *drain = (struct drain){drain->reason,       drain->message,    drain->by,
                                .time = drain->time, .own = drain->own, .inherited = true,
                                .tag = drain->tag};
    return drain;
}

/* The cloud will take the machine, whichever agent or boot it has by then. */
static bool binds_machine(const struct drain *drain)
{
    return drain->reason == REASON_PREEMPTED && drain->deadline;
}

static bool binds(const struct order_record *order, const struct life_record *record)
{
    bool same_machine = (order->boot && text_equal(order->boot, record->boot)) ||
                        text_equal(order->address, record->node->address);
    return token_equal(order->process, record->process) ||
           (binds_machine(order->drain) && same_machine);
}

/* Adds the operators' drains whose tags the mark lacks, and says whether there were any. */
static bool add_lacking(struct membership *members, struct mark *mark, const drain_list *more)
{
    drain_list *drains = &mark->record->drains;
    size_t before = drains->count;
    for (size_t i = 0; i < more->count && drains->count < LIMIT_DRAINS; i++) {
        const struct drain *drain = more->items[i];
        if (!drain->own && !drains_find(drains, drain->tag))
            drains_put(drains, drain->tag, shape_copy(&drain_shape, drain));
    }
    if (drains->count > before)
        store(members, mark);
    return drains->count > before;
}

bool marks_copy(struct membership *members, const char *former, const char *name)
{
    const struct mark *old = find(members, former);
    if (!old || strcmp(former, name) == 0)
        return false;
    if (marks_drains(members, name).count)
        return add_lacking(members, find(members, name), &old->record->drains);
    struct mark_record *record = shape_copy(&mark_record_shape, old->record);
    replace_text(&record->name, name);
    marks_remove(members, name);
    struct mark *mark = keep(members, record);
    if (record->order)
        timers_set(&members->marks.timers, &mark->timer, old->timer.deadline);
    store(members, mark);
    return true;
}

millis marks_life_begins(struct membership *members, struct life_record *record)
{
    struct node *node = record->node;
    marks_tick(members);
    struct mark *mark = find(members, node->name);
    if (!mark)
        return NEVER;
    set_away(members, mark, false);
    const struct order_record *order = mark->record->order;
    for (size_t i = 0; i < mark->record->drains.count; i++) {
        const char *tag = mark->record->drains.items[i]->tag;
        node_put_drain(node, tag, marks_drain_of(members, node, tag));
    }
    /* A life whose death has left the history may be back, and its drain still has its deadline. */
    if (!order || !binds(order, record))
        return roll_drain_deadline(members, node->drain);

    node_put_drain(node, order->drain->tag, shape_copy(&drain_shape, order->drain));
    memcpy(record->drain_epoch, order->epoch, TOKEN_SIZE);
    record->drain_seq = order->seq;
    millis deadline = node->drain->deadline ? mark->timer.deadline : NEVER;
    drop_order(members, mark);
    return deadline;
}

static void keep_order(struct membership *members, const struct life *life,
                       const struct drain *drain, millis deadline)
{
    const struct life_record *record = &life->record;
    struct order_record *order = shape_new(&order_record_shape);
    order->drain = shape_copy(&drain_shape, drain);
    memcpy(order->epoch, record->drain_epoch, TOKEN_SIZE);
    order->seq = record->drain_seq;
    order->boot = xstrdup(record->boot);
    order->address = xstrdup(record->node->address);
    memcpy(order->process, record->process, TOKEN_SIZE);
    order->until = drain->deadline ? drain->deadline : members->clock->real.wall + ORDER_TIME;

    struct mark *mark = mark_name(members, record->node);
    shape_free(&order_record_shape, mark->record->order);
    mark->record->order = order;
    timers_set(&members->marks.timers, &mark->timer,
               drain->deadline ? deadline : members->clock->real.mono + ORDER_TIME);
    store(members, mark);
}

/* The strongest; but a node cannot cut an operator's preemption short with one of its own. */
static const struct drain *lasting_drain(const struct node *node)
{
    drain_list drains = node_drains(node);
    for (size_t i = 0; i < drains.count && node->drain->own; i++) {
        if (!drains.items[i]->own && binds_machine(drains.items[i]))
            return drains.items[i];
    }
    return node->drain;
}

void marks_life_ended(struct membership *members, const struct life *life)
{
    const struct node *node = life->record.node;
    const struct drain *drain = lasting_drain(node);
    millis deadline =
        drain == node->drain ? life->drain_deadline : roll_drain_deadline(members, drain);
    /* Its agent may still be running. */
    bool unconfirmed =
        node->death->evidence == EVIDENCE_INFERRED || life->record.row == ROW_EVICTED;
    if (drain && !drain->inherited && deadline > members->clock->real.mono &&
        (binds_machine(drain) || unconfirmed))
        keep_order(members, life, drain, deadline);

    struct mark *mark = find(members, life->name);
    if (mark) {
        /* Selectors are to find it by the labels that it had last. */
        store(members, mark_name(members, node));
        set_away(members, mark, true);
    }
    if (members->marks.passing_count > LIMIT_PASSING_DRAINS) {
        const char *oldest = members->marks.passing->record->name;
        context_log(members->context, LEVEL_WARNING,
                    "dropping the drain of %s, the longest away of over %d such names", oldest,
                    LIMIT_PASSING_DRAINS);
        marks_remove(members, oldest);
    }
}

static struct node *node_of(const struct mark_record *record)
{
    struct node *node = shape_new(&node_shape);
    memcpy(node->id, record->id, TOKEN_SIZE);
    node->name = xstrdup(record->name);
    node->state = STATE_DEAD;
    node->labels = labels_ref(record->labels);
    for (size_t i = 0; i <= record->drains.count; i++) {
        const struct drain *drain = i < record->drains.count ? record->drains.items[i]
                                    : record->order          ? record->order->drain
                                                             : NULL;
        if (drain)
            node_put_drain(node, drain->tag, shape_copy(&drain_shape, drain));
    }
    return node;
}

struct node *marks_node(const struct membership *members, const char *name)
{
    const struct mark *mark = find(members, name);
    return mark ? node_of(mark->record) : NULL;
}

void marks_list_away(struct membership *members, const struct selector *selector, node_list *nodes)
{
    members->context->effort += HASH_COUNT(members->marks.by_name);
    for (const struct mark *mark = members->marks.by_name; mark; mark = mark->hh.next) {
        const struct mark_record *record = mark->record;
        if (!mark->away || !selector_matches(selector, record->labels))
            continue;
        node_list_add(nodes, node_of(record));
    }
}

bool marks_load(struct membership *members, const struct change *record, struct error *error)
{
    struct mark_record *loaded = row_decode(&mark_record_shape, record, error);
    if (!loaded)
        return false;
    bool hidden = !text_equal(loaded->name, record->key);
    replace_text(&loaded->name, record->key);
    if (loaded->chart) {
        charts_load(members, loaded);
        return true;
    }
    struct drain *first = loaded->drain;
    loaded->drain = NULL;
    if (!loaded->drains.count && (!loaded->order || !hidden))
        drains_put(&loaded->drains, first->tag, first);
    else
        shape_free(&drain_shape, first);
    keep(members, loaded);
    return true;
}

static int by_age(const struct mark *a, const struct mark *b)
{
    millis first = first_drain(a->record)->time, second = first_drain(b->record)->time;
    return (first > second) - (first < second);
}

void marks_start(struct membership *members)
{
    for (struct mark *mark = members->marks.by_name; mark; mark = mark->hh.next) {
        const struct order_record *order = mark->record->order;
        set_away(members, mark, !roll_find_by_name(members, mark->record->name));
        if (!order)
            continue;
        millis length = order->drain->deadline ? order->drain->length : ORDER_TIME;
        timers_set(&members->marks.timers, &mark->timer,
                   after(members->clock->real.mono,
                         millis_clamp(order->until - members->clock->real.wall, 0, length)));
    }
    DL_SORT(members->marks.passing, by_age);
}

void marks_tick(struct membership *members)
{
    timers_fire(&members->marks.timers, members->clock->real.mono);
}

void marks_free(struct membership *members)
{
    while (members->marks.by_name)
        discard(members, members->marks.by_name);
    timers_clear(&members->marks.timers);
}
