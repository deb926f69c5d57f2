/* Which feed runs when. */
#include "head/core/feed.h"

#include <inttypes.h>

#include "common/limits.h"

enum {
    /* A broadcast goes out in slices, with heartbeats answered in between. */
    STEPS_PER_TICK = 128,
    /* Those who follow only deaths are moved on this often, before their cursor is too old. */
    DEATHS_STRIDE = 4096,
};

void feed_queue(struct feed *feed, struct feed **queue)
{
    if (feed->queue)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a feed is on the list that it names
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

static void part_from_peer(struct core *core, struct feed *feed)
{
    if (feed->waiter)
        queue_feed_gone(core, feed);
    if (feed->tenancy)
        leases_holder_gone(core, feed);
    HASH_DEL(core->feeds.by_request, feed);
    DL_DELETE2(feed->peer->feeds, feed, peer_prev, peer_next);
    feed->peer->feed_count -= request_is_limited(&feed->query.request);
    feed->peer = NULL;
}

void feed_end(struct core *core, struct feed *feed)
{
    feed_queue(feed, NULL);
    if (feed->peer)
        part_from_peer(core, feed);
    if (feed->asking)
        return;
    if (feed->query.backup) {
        feed_ask(core, feed, QUERY_BACKUP_END);
        return;
    }
    query_clear(&feed->query);
    shape_clear(&page_shape, &feed->answer);
    free(feed);
}

void feed_send(struct core *core, struct feed *feed, struct page *page)
{
    AUTO_MESSAGE struct message message = {MESSAGE_PAGE, .page = *page};
    message.page.id = feed->id;
    peer_send(core, feed->peer, &message);
    feed->credit--;
    if (page->last)
        feed_end(core, feed);
}

/* Its answer goes out once all that has been decided so far is committed. */
static void promise(struct core *core, struct feed *feed, bool last)
{
    feed->listing = true;
    feed->nodes_sent = feed->leases_sent = 0;
    feed->query.done = last;
    feed->commit = journal_target(core);
    feed_queue(feed, feed->commit > core->journal.commits ? &core->feeds.promised
                                                          : &core->feeds.runnable);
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
    struct feed *due = NULL;
    while (feeds->promised && feeds->promised->commit <= core->journal.commits)
        feed_queue(feeds->promised, &due);
    /* The last goes to the front first, so that answers keep the order of their changes. */
    while (due)
        run_first(core, due->prev);
}

void feed_tell_lease(struct core *core, struct feed *feed, struct lease *lease,
                     const life_list *lives, bool last)
{
    lease_ref(lease);
    shape_clear(&page_shape, &feed->answer);
    lease_list_add(&feed->answer.leases, lease);
    for (size_t i = 0; lives && i < lives->count; i++)
        node_list_add(&feed->answer.nodes, node_ref(lives->items[i]->record.node));
    promise(core, feed, last);
    /* A refusal and a dry run change nothing, so they wait for nothing. */
    if (lease->state == LEASE_FITS || lease->state == LEASE_BUSY ||
        lease->state == LEASE_IMPOSSIBLE)
        feed_queue(feed, &core->feeds.runnable);
}

static bool begin_change(struct core *core, struct feed *feed, answerer *change,
                         struct error *error)
{
    if (!change(core, &(struct asking){feed->peer, &feed->query.request, feed->query.selector},
                &feed->answer, error))
        return false;
    promise(core, feed, true);
    return true;
}

void feed_await_vacancy(struct core *core, struct feed *feed)
{
    host_list hosts = {0};
    pool_select(&core->roll.pool, feed->query.selector, &hosts);
    bool vacant = true;
    for (size_t i = 0; i < hosts.count; i++)
        vacant &= !hosts.items[i]->draining || hosts.items[i]->leases == 0;
    for (size_t i = 0; vacant && i < hosts.count; i++)
        node_list_add(&feed->answer.nodes,
                      node_ref(CONTAINER_OF(hosts.items[i], struct life, host)->record.node));
    core->effort += hosts.count;
    free(hosts.items);
    if (vacant)
        promise(core, feed, true);
    else if (feed->queue != &core->feeds.vacating)
        feed_queue(feed, &core->feeds.vacating);
}

void feeds_review_vacancies(struct core *core)
{
    struct feed *feed, *next;
    DL_FOREACH_SAFE (core->feeds.vacating, feed, next)
        feed_await_vacancy(core, feed);
}

static struct feed *find(const struct core *core, struct peer *peer, int64_t id)
{
    struct feed_key key = {(uintptr_t)peer, id};
    struct feed *feed;
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no padding
    HASH_FIND(hh, core->feeds.by_request, &key, sizeof key, feed);
    return feed;
}

bool feeds_open(struct core *core, struct peer *peer, const struct request *request,
                answerer *change, struct error *error)
{
    if (find(core, peer, request->id))
        return FAIL(error, ERROR_INVALID, "request %" PRId64 " is still being answered",
                    request->id);
    if (request_is_limited(request) && peer->feed_count >= LIMIT_FEEDS)
        return FAIL(error, ERROR_REFUSED, "a connection may have at most %d requests open",
                    LIMIT_FEEDS);

    struct feed *feed = NEW(struct feed);
    feed->peer = peer;
    feed->id = request->id;
    feed->key = (struct feed_key){(uintptr_t)peer, request->id};
    feed->credit = PAGE_WINDOW;
    shape_copy_into(&request_shape, &feed->query.request, request);
    HASH_ADD(hh, core->feeds.by_request, key, sizeof feed->key, feed);
    DL_APPEND2(peer->feeds, feed, peer_prev, peer_next);
    peer->feed_count += request_is_limited(request);
    feed_queue(feed, &core->feeds.runnable);

    if (request->selector)
        feed->query.selector = selector_parse(request->selector, error);
    if ((!request->selector || feed->query.selector) &&
        (change ? begin_change(core, feed, change, error) : pages_begin(core, feed, error)))
        return true;
    feed_end(core, feed);
    return false;
}

void feeds_credit(struct core *core, struct peer *peer, const struct credit *credit)
{
    struct feed *feed = find(core, peer, credit->id);
    if (!feed)
        return;
    feed->credit +=
        credit->pages < PAGE_WINDOW - feed->credit ? credit->pages : PAGE_WINDOW - feed->credit;
    /* One that is on no list and has no query out was stopped for want of credit. */
    if (!feed->queue && !feed->asking)
        feed_queue(feed, &core->feeds.runnable);
}

void feeds_cancel(struct core *core, struct peer *peer, int64_t id)
{
    struct feed *feed = find(core, peer, id);
    if (feed)
        feed_end(core, feed);
}

static void wake_all(struct core *core, struct feed **queue)
{
    while (*queue)
        feed_queue(*queue, &core->feeds.runnable);
}

void feeds_wake_peer(struct core *core, struct peer *peer)
{
    wake_all(core, &peer->backed_up);
    peer->backed_up_count = 0;
}

void feeds_drop_peer(struct core *core, struct peer *peer)
{
    while (peer->feeds)
        feed_end(core, peer->feeds);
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
    feed_end(core, feed);
}

void feeds_tick(struct core *core)
{
    for (int step = 0; step < STEPS_PER_TICK && core->feeds.runnable && core->effort < MOST_EFFORT;
         step++) {
        struct feed *feed = core->feeds.runnable;
        bool backed_up = core->effects->backlog(feed->peer->link) > PAGE_BYTES;
        feed_queue(feed, feed->credit <= 0 ? NULL
                         : backed_up       ? &feed->peer->backed_up
                                           : &core->feeds.runnable);
        feed->peer->backed_up_count += feed->queue == &feed->peer->backed_up;
        if (feed->queue == &core->feeds.runnable)
            pages_next(core, feed);
    }
}
