/* Which feed runs when. */
#include "head/core/feed.h"

#include <inttypes.h>

#include "common/limits.h"

enum {
    /* A broadcast goes out in slices, with heartbeats answered in between. */
    STEPS_PER_TICK = 128,
    /* Those who follow only deaths are still moved on now and then, before their cursor is too old.
     */
    DEATHS_STRIDE = 4096,
};

void feed_queue(struct feed *feed, struct feed **queue)
{
    if (feed->queue)
        DL_DELETE(*feed->queue, feed);
    feed->queue = queue;
    if (queue)
        DL_APPEND(*queue, feed);
}

void feed_ask(struct core *core, struct feed *feed, enum query_kind kind)
{
    feed_queue(feed, NULL);
    feed->asking = true;
    feed->query.kind = kind;
    core->effects->query(core->context, &feed->query);
}

static void end(struct core *core, struct feed *feed)
{
    feed_queue(feed, NULL);
    if (feed->peer) {
        DL_DELETE2(feed->peer->feeds, feed, peer_prev, peer_next);
        feed->peer->feed_count--;
        feed->peer = NULL;
    }
    if (feed->asking)
        return;
    if (feed->query.backup) {
        feed_ask(core, feed, QUERY_BACKUP_END);
        return;
    }
    query_clear(&feed->query);
    node_list_clear(&feed->nodes);
    shape_free(&page_shape, feed->answer);
    free(feed);
}

void feed_send(struct core *core, struct feed *feed, struct page *page)
{
    AUTO_MESSAGE struct message message = {MESSAGE_PAGE, .page = *page};
    message.page.id = feed->id;
    peer_send(core, feed->peer, &message);
    feed->credit--;
    if (page->last)
        end(core, feed);
}

static struct feed *find(const struct peer *peer, int64_t id)
{
    struct feed *feed = peer->feeds;
    while (feed && feed->id != id)
        feed = feed->peer_next;
    return feed;
}

static bool begin_change(struct core *core, struct feed *feed, answerer *change,
                         struct error *error)
{
    struct page *answer = feed->answer = shape_new(&page_shape);
    if (!change(core, &(struct asking){feed->peer, &feed->query.request, feed->query.selector},
                answer, error))
        return false;
    feed->nodes = answer->nodes;
    answer->nodes = (node_list){0};
    feed->listing = feed->query.done = true;
    feed->commit = journal_target(core);
    if (feed->commit > core->journal.commits)
        feed_queue(feed, &core->feeds.promised);
    return true;
}

/* Ahead of any broadcast under way: agents are many, and those who wait on an answer few. */
static void run_first(struct core *core, struct feed *feed)
{
    feed_queue(feed, NULL);
    feed->queue = &core->feeds.runnable;
    DL_PREPEND(core->feeds.runnable, feed);
}

void feeds_committed(struct core *core)
{
    struct feeds *feeds = &core->feeds;
    while (feeds->promised && feeds->promised->commit <= core->journal.commits)
        run_first(core, feeds->promised);
}

bool feeds_open(struct core *core, struct peer *peer, const struct request *request,
                answerer *change, struct error *error)
{
    if (find(peer, request->id))
        return FAIL(error, ERROR_INVALID, "request %" PRId64 " is still being answered",
                    request->id);
    if (peer->feed_count >= LIMIT_FEEDS)
        return FAIL(error, ERROR_REFUSED, "a connection may have at most %d requests open",
                    LIMIT_FEEDS);

    struct feed *feed = NEW(struct feed);
    feed->peer = peer;
    feed->id = request->id;
    feed->credit = PAGE_WINDOW;
    shape_copy_into(&request_shape, &feed->query.request, request);
    DL_APPEND2(peer->feeds, feed, peer_prev, peer_next);
    peer->feed_count++;
    feed_queue(feed, &core->feeds.runnable);

    if (request->selector)
        feed->query.selector = selector_parse(request->selector, error);
    if ((!request->selector || feed->query.selector) &&
        (change ? begin_change(core, feed, change, error) : pages_begin(core, feed, error)))
        return true;
    end(core, feed);
    return false;
}

/* One that is on no list and has no query out was stopped by credit or backlog. */
static void unblock(struct core *core, struct feed *feed)
{
    if (!feed->queue && !feed->asking)
        feed_queue(feed, &core->feeds.runnable);
}

void feeds_credit(struct core *core, struct peer *peer, const struct credit *credit)
{
    struct feed *feed = find(peer, credit->id);
    if (!feed)
        return;
    feed->credit +=
        credit->pages < PAGE_WINDOW - feed->credit ? credit->pages : PAGE_WINDOW - feed->credit;
    unblock(core, feed);
}

void feeds_cancel(struct core *core, struct peer *peer, int64_t id)
{
    struct feed *feed = find(peer, id);
    if (feed)
        end(core, feed);
}

void feeds_wake_peer(struct core *core, struct peer *peer)
{
    for (struct feed *feed = peer->feeds; feed; feed = feed->peer_next) {
        if (feed->credit > 0)
            unblock(core, feed);
    }
}

void feeds_drop_peer(struct core *core, struct peer *peer)
{
    while (peer->feeds)
        end(core, peer->feeds);
}

static bool counts(const struct feed *feed, const struct node *node)
{
    return node && node->state == STATE_ALIVE &&
           selector_matches(feed->query.selector, node->labels);
}

void feeds_count_event(struct core *core, const struct event *event)
{
    if (!core->feeds.waiting || event->type == EVENT_AMENDED)
        return;
    const struct node *old = view_find(core->published.view, event->node->name);
    struct feed *feed;
    DL_FOREACH (core->feeds.waiting, feed)
        feed->matching += counts(feed, event->node) - counts(feed, old);
}

static void wake_all(struct core *core, struct feed **queue)
{
    while (*queue)
        feed_queue(*queue, &core->feeds.runnable);
}

void feeds_published(struct core *core, bool deaths)
{
    struct feeds *feeds = &core->feeds;
    struct feed *feed, *next;
    DL_FOREACH_SAFE (feeds->waiting, feed, next) {
        if (feed->matching >= feed->query.request.count) {
            pages_list_living(core, feed, STATE_ALIVE);
            feed_queue(feed, &feeds->runnable);
        }
    }

    while (feeds->idle)
        run_first(core, feeds->idle);
    if (deaths || core->published.seq - feeds->deaths_woken >= DEATHS_STRIDE) {
        feeds->deaths_woken = core->published.seq;
        wake_all(core, &feeds->idle_for_deaths);
    }
}

void feeds_answered(struct core *core, struct query *query)
{
    struct feed *feed = CONTAINER_OF(query, struct feed, query);
    feed->asking = false;
    if (feed->peer && query->error.code == ERROR_NONE) {
        feed_queue(feed, &core->feeds.runnable);
        pages_answered(core, feed);
        return;
    }
    if (feed->peer)
        peer_fail(core, feed->peer, feed->id, &query->error);
    end(core, feed);
}

void feeds_tick(struct core *core)
{
    for (int step = 0; step < STEPS_PER_TICK && core->feeds.runnable; step++) {
        struct feed *feed = core->feeds.runnable;
        bool blocked = feed->credit <= 0 || core->effects->backlog(feed->peer->link) > PAGE_BYTES;
        feed_queue(feed, blocked ? NULL : &core->feeds.runnable);
        if (!blocked)
            pages_next(core, feed);
    }
}
