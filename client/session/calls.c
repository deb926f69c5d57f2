/* Requests: sent in order, sent again after a reconnect, and given up on by time alone. */
#include "client/session/calls.h"

#include <assert.h>
#include <uthash.h>
#include <utlist.h>

#include "client/session/link.h"
#include "common/base/times.h"

/* Watches and waits may last for ever, so they must leave room for other requests. */
enum {
    MOST_STANDING = LIMIT_FEEDS * 3 / 4
};
/* Looking for calls that have run out means looking at them all. */
#define CHECK_INTERVAL 10

struct call {
    struct request request; /* a watch's cursor moves with what it has been given */
    void *owner;            /* NULL if nobody wants the answer */
    millis started, deadline;
    int64_t copies; /* how often it has been sent */
    bool sent;
    bool paged;
    bool begun;      /* a page has come since it was last sent */
    node_list nodes; /* of an answer or a snapshot that is not yet whole */
    lease_list leases;
    group_list groups;
    struct buf json;
    int64_t unread; /* pages that the owner holds */
    int64_t owed;   /* pages done with, for which the head has no new credit yet */
    struct call *prev, *next;
    UT_hash_handle hh; /* by id */
};

struct calls {
    struct call *unsent, *sent; /* oldest first */
    struct call *by_id;
    size_t sent_count;     /* of those that count against LIMIT_FEEDS */
    size_t standing_count; /* watches and waits, sent or not */
    int64_t last_id;
    millis next_check; /* no call runs out before this */
};

static void discard(struct session *session, struct call *call)
{
    struct calls *calls = session->calls;
    struct call **list = call->sent ? &calls->sent : &calls->unsent;
    DL_DELETE(*list, call);
    HASH_DEL(calls->by_id, call); // NOLINT(clang-analyzer-core.NullDereference): it is there
    calls->sent_count -= call->sent && !row_of(&call->request)->unlimited;
    calls->standing_count -= row_of(&call->request)->standing;
    shape_clear(&request_shape, &call->request);
    node_list_clear(&call->nodes);
    lease_list_clear(&call->leases);
    group_list_clear(&call->groups);
    buf_free(&call->json);
    free(call);
}

static void send_queued(struct session *session)
{
    struct calls *calls = session->calls;
    struct call *call, *next;
    DL_FOREACH_SAFE (calls->unsent, call, next) {
        if (!link_status(session)->connected || calls->sent_count >= LIMIT_FEEDS)
            return;
        /* Sending it again grants a new window of pages, so wait until its owner reads. */
        if (call->unread >= PAGE_WINDOW)
            continue;
        DL_DELETE(calls->unsent, call);
        DL_APPEND(calls->sent, call);
        calls->sent_count += !row_of(&call->request)->unlimited;
        call->sent = true;
        call->owed = 0;
        call->copies++;
        if (call->request.op == OP_PLACE)
            call->request.place.waited = session->now - call->started;
        if (call->request.op == OP_GROUP)
            call->request.group.copy = call->copies;
        if (call->request.op == OP_WAIT && call->request.wait.anew)
            call->request.wait.waited = session->now - call->started;
        /* An older head passes over this, and sends them one by one. */
        if (call->request.op == OP_WATCH)
            call->request.log.packed = call->request.log.brief;
        struct message message = {MESSAGE_REQUEST, .request = call->request};
        /* An older head would take a dry run for the real thing. To this it says "upgrade me". */
        if (request_level(&call->request) > link_status(session)->level)
            message.request = (struct request){call->request.id};
        link_send(session, &message);
    }
}

static millis runs_out_at(const struct session *session, const struct call *call)
{
    return millis_min(call->deadline, link_patience(session, call->started));
}

static struct call *add(struct session *session, const struct request *request, millis timeout,
                        void *owner)
{
    struct calls *calls = session->calls;
    struct call *call = NEW(struct call);
    shape_copy_into(&request_shape, &call->request, request);
    call->request.id = ++calls->last_id;
    if (row_of(request)->changes && !request->key[0])
        session->effects->make_token(session->context, call->request.key);
    call->owner = owner;
    call->started = session->now;
    call->deadline = after(session->now, timeout);
    DL_APPEND(calls->unsent, call);
    HASH_ADD(hh, calls->by_id, request.id, sizeof call->request.id, call);
    calls->standing_count += row_of(request)->standing;
    calls->next_check = millis_min(calls->next_check, runs_out_at(session, call));
    return call;
}

struct call *session_call(struct session *session, const struct request *request, millis timeout,
                          void *owner, millis now, struct error *error)
{
    if (row_of(request)->standing && session->calls->standing_count >= MOST_STANDING) {
        error_set(error, ERROR_REFUSED, "a client may have at most %d watches and waits open",
                  MOST_STANDING);
        return NULL;
    }
    session_enter(session, now);
    struct call *call = add(session, request, timeout, owner);
    send_queued(session);
    session_exit(session);
    return call;
}

void session_keep_pages_apart(struct call *call)
{
    call->paged = true;
}

/*
 * A placement may have been sent several times. Unless the head has `refused` them all, one may yet
 * be granted, and nobody else would release that lease.
 */
static void release_if_granted(struct session *session, struct call *call, int64_t refused)
{
    struct request release = {.op = OP_RELEASE, .release = {call->request.key, .withdraw = true}};
    if (call->request.op == OP_PLACE && !call->request.place.dry_run && call->copies > refused)
        add(session, &release, NEVER, NULL);
}

static void withdraw(struct session *session, struct call *call)
{
    if (call->sent)
        link_send(session, &(struct message){MESSAGE_CANCEL, .credit = {call->request.id}});
    release_if_granted(session, call, 0);
    discard(session, call);
}

void session_cancel(struct session *session, struct call *call, millis now)
{
    session_enter(session, now);
    withdraw(session, call);
    send_queued(session);
    session_exit(session);
}

static void give_credit(struct session *session, struct call *call, int64_t least)
{
    if (call->owed < least || call->unread >= PAGE_WINDOW || !call->sent)
        return;
    link_send(session, &(struct message){MESSAGE_MORE, .credit = {call->request.id, call->owed}});
    call->owed = 0;
}

static void finish_page(struct session *session, struct call *call)
{
    call->owed++;
    give_credit(session, call, PAGE_WINDOW / 2);
}

void calls_before_beat(struct session *session)
{
    for (struct call *call = session->calls->sent; call; call = call->next)
        give_credit(session, call, PAGE_WINDOW / 4);
}

void session_consumed(struct session *session, struct call *call, millis now)
{
    session_enter(session, now);
    call->unread--;
    finish_page(session, call);
    send_queued(session);
    session_exit(session);
}

void calls_connected(struct session *session)
{
    struct calls *calls = session->calls;
    struct call *call;
    DL_FOREACH (calls->sent, call) {
        call->sent = call->begun = false;
        node_list_clear(&call->nodes);
        lease_list_clear(&call->leases);
        group_list_clear(&call->groups);
        buf_free(&call->json);
    }
    DL_CONCAT(calls->sent, calls->unsent);
    calls->unsent = calls->sent;
    calls->sent = NULL;
    calls->sent_count = 0;
    send_queued(session);
}

bool calls_are_in_group(const struct session *session)
{
    const struct call *call = session->calls->sent;
    while (call && call->request.op != OP_GROUP)
        call = call->next;
    return call != NULL;
}

void calls_head_away(struct session *session)
{
    session->calls->next_check = session->now;
}

static struct call *find_sent(const struct session *session, int64_t id)
{
    struct call *call;
    HASH_FIND(hh, session->calls->by_id, &id, sizeof id, call);
    return call && call->sent ? call : NULL;
}

static struct event *make_event(enum event_type type, const struct page *page)
{
    struct event *event = shape_new(&event_shape);
    event->type = type;
    event->cursor = cursor_format(page->epoch, page->seq);
    return event;
}

/* Fills in the fields that a brief death leaves out. False if it is no death. */
static bool expand_death(struct event *event)
{
    struct node *node = event->node;
    if (!node->death)
        return false;
    node->state = STATE_DEAD;
    event->type = EVENT_DIED;
    event->time = node->death->time;
    event->message = xstrdup(node->death->message);
    return true;
}

/* Watchers get only types that they know, and never a death that lacks its details. */
static bool is_known(const struct event *event)
{
    if (event->type == EVENT_DIED || event->type == EVENT_AMENDED)
        return event->node && event->node->death;
    return event->type != EVENT_NONE && event->type < EVENT_READY;
}

/* Leaves in `page->events` all that the watcher is to see of this page. */
static void make_events(struct call *call, struct page *page)
{
    event_list events = {0};
    if (page->reset) {
        struct event *reset = make_event(EVENT_RESET, page);
        reset->nodes = call->nodes;
        call->nodes = (node_list){0};
        node_list_sort(&reset->nodes);
        event_list_add(&events, reset);
    }
    const event_list *given = page->deaths.count ? &page->deaths : &page->events;
    for (size_t i = 0; i < given->count; i++) {
        struct event *event = given->items[i];
        if (given == &page->deaths ? expand_death(event) : is_known(event)) {
            free(event->cursor);
            event->cursor = cursor_format(page->epoch, event->seq);
            event_list_add(&events, event_ref(event));
        }
    }
    if (page->ready)
        event_list_add(&events, make_event(EVENT_READY, page));
    event_list_clear(&page->events);
    event_list_clear(&page->deaths);
    page->events = events;
    free(call->request.log.cursor);
    call->request.log.cursor = cursor_format(page->epoch, page->seq);
}

static void gather(struct call *call, struct page *page)
{
    if (page->anew)
        node_list_clear(&call->nodes);
    for (size_t i = 0; i < page->nodes.count; i++)
        node_list_add(&call->nodes, node_ref(page->nodes.items[i]));
    for (size_t i = 0; i < page->leases.count; i++)
        lease_list_add(&call->leases, lease_ref(page->leases.items[i]));
    node_list_clear(&page->nodes);
    lease_list_clear(&page->leases);
    group_list_move(&call->groups, &page->groups);
    if (!row_of(&call->request)->long_json)
        return;
    buf_append(&call->json, page->data.data, page->data.size);
    buf_free(&page->data);
    if (page->last && call->json.size)
        replace_text(&page->json, buf_text(&call->json));
}

static bool is_refusal(const struct page *page)
{
    enum lease_state state = page->leases.count ? page->leases.items[0]->state : LEASE_NONE;
    return state == LEASE_BUSY || state == LEASE_IMPOSSIBLE;
}

void calls_page(struct session *session, struct page *page)
{
    struct call *call = find_sent(session, page->id);
    if (!call)
        return;
    enum operation op = call->request.op;
    if (!call->paged)
        gather(call, page);

    /* Without a place in the log, events could have no cursors. */
    bool placed = (op == OP_WATCH || op == OP_EVENTS) && page->epoch[0];
    if (!placed)
        event_list_clear(&page->events);

    if (op == OP_BACKUP || call->paged) {
        page->reset = !call->begun;
    } else if (placed) {
        make_events(call, page);
    } else if (op == OP_GROUP && call->groups.count > 0) {
        call->request.group.seen = call->groups.items[0]->generation;
        call->request.group.run = call->groups.items[0]->run;
        group_list_move(&page->groups, &call->groups);
    } else if (page->last || (op == OP_PLACE && call->leases.count > 0)) {
        group_list_move(&page->groups, &call->groups);
        page->nodes = call->nodes;
        page->leases = call->leases;
        call->nodes = (node_list){0};
        call->leases = (lease_list){0};
        if (op == OP_PLACE)
            replace_text(&call->request.place.granted, call->request.key);
    } else {
        finish_page(session, call);
        return;
    }

    if (is_refusal(page))
        release_if_granted(session, call, 1);
    bool last = page->last;
    call->begun = true;
    call->unread++;
    if (call->owner)
        session->effects->page(call->owner, page);
    if (last) {
        discard(session, call);
        send_queued(session);
    }
}

static void fail(struct session *session, struct call *call, const struct error *error)
{
    if (call->owner)
        session->effects->fail(call->owner, error);
    withdraw(session, call);
}

void calls_failure(struct session *session, const struct failure *failure)
{
    struct call *call = find_sent(session, failure->id);
    if (!call)
        return;
    struct error error;
    error_set(&error, failure->code ? failure->code : ERROR_FAILED, "%s", failure->message);
    if (call->owner)
        session->effects->fail(call->owner, &error);
    release_if_granted(session, call, 1);
    discard(session, call);
    send_queued(session);
}

void calls_fail_all(struct session *session, const struct error *error)
{
    while (session->calls->sent)
        fail(session, session->calls->sent, error);
    while (session->calls->unsent)
        fail(session, session->calls->unsent, error);
}

static void expire(struct session *session, struct call *list)
{
    struct call *call, *next;
    DL_FOREACH_SAFE (list, call, next) {
        millis end = runs_out_at(session, call);
        if (session->now < end) {
            session->calls->next_check = millis_min(session->calls->next_check,
                                                    millis_max(end, session->now + CHECK_INTERVAL));
            continue;
        }
        struct error error;
        if (link_status(session)->connected)
            error_set(&error, ERROR_TIMED_OUT, "gave up after %s",
                      duration_format(call->deadline - call->started).text);
        else
            link_explain(session,
                         session->now - millis_max(call->started, link_status(session)->away_since),
                         &error);
        fail(session, call, &error);
    }
}

void calls_tick(struct session *session)
{
    struct calls *calls = session->calls;
    if (session->now >= calls->next_check) {
        calls->next_check = NEVER;
        expire(session, calls->sent);
        expire(session, calls->unsent);
    }
    send_queued(session);
}

millis calls_deadline(const struct session *session)
{
    return session->calls->next_check;
}

void calls_assert(const struct session *session)
{
    const struct calls *calls = session->calls;
    assert(!calls->by_id == (!calls->sent && !calls->unsent));
    assert(calls->sent_count <= LIMIT_FEEDS && (calls->sent || calls->sent_count == 0));
    assert(calls->standing_count <= MOST_STANDING);
}

void calls_init(struct session *session)
{
    session->calls = NEW(struct calls);
    session->calls->next_check = NEVER;
}

void calls_free(struct session *session)
{
    while (session->calls->sent)
        discard(session, session->calls->sent);
    while (session->calls->unsent)
        discard(session, session->calls->unsent);
    free(session->calls);
}
