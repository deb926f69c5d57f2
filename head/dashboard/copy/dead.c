#include "head/dashboard/copy/dead.h"

#include <uthash.h>
#include <utlist.h>

struct grave {
    struct node *node;
    struct grave *prev, *next;
    UT_hash_handle hh;
};

struct dead {
    struct loop *loop;
    muster_client *client;
    int64_t keep;
    struct grave *by_id, *newest;
    bool known;
    millis cut;
    muster_call *fetch;
    event_list since_fetch; /* which its answer may or may not have seen */
    struct timer retry;
    struct error failure;
};

static struct grave *find(const struct dead *dead, const char *id)
{
    struct grave *grave;
    HASH_FIND_STR(dead->by_id, id, grave);
    return grave;
}

static void drop(struct dead *dead, struct grave *grave)
{
    HASH_DEL(dead->by_id, grave); // NOLINT(clang-analyzer-core.NullDereference): it is in the table
    DL_DELETE(dead->newest, grave);
    node_unref(grave->node);
    free(grave);
}

static void drop_all(struct dead *dead)
{
    while (dead->newest)
        drop(dead, dead->newest);
    dead->cut = 0;
}

static void add_newest(struct dead *dead, struct node *node)
{
    if (!node->death || find(dead, node->id))
        return;
    struct grave *grave = NEW(struct grave);
    grave->node = node_ref(node);
    HASH_ADD_KEYPTR(hh, dead->by_id, node->id, strlen(node->id), grave);
    DL_PREPEND(dead->newest, grave);
    if (HASH_COUNT(dead->by_id) > dead->keep) {
        struct grave *oldest = dead->newest->prev;
        dead->cut = millis_max(dead->cut, oldest->node->death->time);
        drop(dead, oldest);
    }
}

static void amend(struct dead *dead, struct node *node)
{
    struct grave *grave = find(dead, node->id);
    if (!grave || !node->death)
        return;
    HASH_DEL(dead->by_id, grave);
    node_unref(grave->node);
    grave->node = node_ref(node);
    HASH_ADD_KEYPTR(hh, dead->by_id, node->id, strlen(node->id), grave);
}

static void apply(struct dead *dead, const struct event *event)
{
    (event->type == EVENT_DIED ? add_newest : amend)(dead, event->node);
}

static void end_fetch(struct dead *dead)
{
    muster_call_free(dead->fetch);
    dead->fetch = NULL;
    event_list_clear(&dead->since_fetch);
    loop_set_timer(dead->loop, &dead->retry, NEVER);
}

static void fail_fetch(struct dead *dead, muster_error *why)
{
    error_take(why, &dead->failure);
    end_fetch(dead);
    loop_set_timer(dead->loop, &dead->retry, clock_now() + SECOND);
}

static void start_fetch(struct timer *retry)
{
    struct dead *dead = CONTAINER_OF(retry, struct dead, retry);
    end_fetch(dead);
    muster_request *request = muster_request_new(MUSTER_DEATHS);
    /* One more shows whether any are left out. */
    muster_request_set_count(request, dead->keep + 1);
    muster_error *error = NULL;
    dead->fetch = muster_start(dead->client, request, &error);
    muster_request_free(request);
    if (!dead->fetch)
        fail_fetch(dead, error);
}

struct dead *dead_new(struct loop *loop, muster_client *client, int64_t keep)
{
    struct dead *dead = NEW(struct dead);
    *dead = (struct dead){loop, client, keep, .retry.fire = start_fetch};
    return dead;
}

void dead_free(struct dead *dead)
{
    end_fetch(dead);
    drop_all(dead);
    free(dead);
}

void dead_take_event(struct dead *dead, const struct event *event)
{
    if (event->type == EVENT_RESET)
        start_fetch(&dead->retry);
    if (!event->node || (event->type != EVENT_DIED && event->type != EVENT_AMENDED))
        return;
    apply(dead, event);
    if (dead->fetch)
        event_list_add(&dead->since_fetch, event_ref((struct event *)event));
}

void dead_check(struct dead *dead)
{
    if (!dead->fetch || !muster_call_wait(dead->fetch, 0))
        return;
    muster_error *error = NULL;
    muster_result *result = muster_call_result(dead->fetch, &error);
    if (!result) {
        fail_fetch(dead, error);
        return;
    }
    drop_all(dead);
    const node_list *history = &page_of(result)->nodes;
    for (size_t i = history->count; i-- > 0;)
        add_newest(dead, history->items[i]);
    for (size_t i = 0; i < dead->since_fetch.count; i++)
        apply(dead, dead->since_fetch.items[i]);
    muster_result_free(result);
    end_fetch(dead);
    dead->known = true;
    dead->failure.code = ERROR_NONE;
}

bool dead_known(const struct dead *dead)
{
    return dead->known;
}

const struct error *dead_failure(const struct dead *dead)
{
    return &dead->failure;
}

millis dead_cut(const struct dead *dead)
{
    return dead->cut;
}

bool dead_has(const struct dead *dead, const char *id)
{
    return find(dead, id);
}

void dead_list(const struct dead *dead, node_list *nodes)
{
    for (const struct grave *grave = dead->newest; grave; grave = grave->next)
        node_list_add(nodes, node_ref(grave->node));
}
