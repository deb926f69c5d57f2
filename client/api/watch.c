/* Reading a stream of events. */
#include "client/api/objects.h"

muster_watch *muster_watch_open(muster_client *client, const muster_request *request,
                                muster_error **error)
{
    struct error why = {ERROR_INVALID, "only MUSTER_WATCH and MUSTER_EVENTS can be watched"};
    muster_call *call = request->request.op == OP_WATCH || request->request.op == OP_EVENTS
                            ? call_start(client, request, &why)
                            : NULL;
    return call ? (muster_watch *)call : give_error(error, &why);
}

/* NULL if the page has no more. */
static struct event *take_event(muster_call *call, struct parcel *parcel)
{
    const struct page *page = &parcel->page;
    struct event *event =
        parcel->taken < page->events.count ? event_ref(page->events.items[parcel->taken++]) : NULL;
    if (parcel->taken < page->events.count) {
        replace_text(&call->cursor, event->cursor);
    } else {
        free(call->cursor);
        call->cursor = cursor_format(page->epoch, page->seq);
        call_finish_parcel(call);
    }
    return event;
}

muster_event *muster_watch_next(muster_watch *watch, int64_t timeout, muster_error **error)
{
    muster_call *call = (muster_call *)watch;
    millis deadline = after(clock_now(), duration_given(timeout));
    struct error why = {0};
    if (!check_not_forked(&why))
        return give_error(error, &why);
    struct event *event = NULL;
    struct parcel *parcel;
    pthread_mutex_lock(&call->client->lock);
    while (!event && (parcel = call_next_parcel(call, deadline, &why)))
        event = take_event(call, parcel);
    /* MUSTER_TIMED_OUT means that the watch goes on, so its own timeout is told as its end. */
    if (why.code == ERROR_TIMED_OUT && call->over)
        why.code = ERROR_CANCELLED;
    pthread_mutex_unlock(&call->client->lock);

    if (why.code != ERROR_NONE)
        return give_error(error, &why);
    if (!event && error)
        *error = NULL;
    return (muster_event *)event;
}

char *muster_watch_cursor(muster_watch *watch)
{
    if (is_forked())
        return NULL;
    muster_call *call = (muster_call *)watch;
    pthread_mutex_lock(&call->client->lock);
    char *cursor = xstrdup(call->cursor);
    pthread_mutex_unlock(&call->client->lock);
    return cursor;
}

void muster_watch_cancel(muster_watch *watch)
{
    muster_call_cancel((muster_call *)watch);
}

void muster_watch_close(muster_watch *watch)
{
    muster_call_free((muster_call *)watch);
}
