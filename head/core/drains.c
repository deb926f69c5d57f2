/* Drains: of a life, and of a name, whose later lives then start drained. */
#include "head/core/state.h"

#include "common/base/text.h"

/* A name that an operator has drained. */
struct mark {
    struct mark_record *record;
    UT_hash_handle hh;
};

static struct mark *find_mark(const struct core *core, const char *name)
{
    struct mark *mark;
    HASH_FIND_STR(core->marks, name, mark);
    return mark;
}

static void keep_mark(struct core *core, struct mark_record *record)
{
    struct mark *mark = NEW(struct mark);
    mark->record = record;
    HASH_ADD_KEYPTR(hh, core->marks, record->name, strlen(record->name), mark);
}

static void discard_mark(struct core *core, struct mark *mark)
{
    HASH_DEL(core->marks, mark);
    shape_free(&mark_record_shape, mark->record);
    free(mark);
}

/* Whether there was one. */
static bool remove_mark(struct core *core, const char *name)
{
    struct mark *mark = find_mark(core, name);
    if (!mark)
        return false;
    journal_change(core, record_delete(RECORD_MARK, name));
    discard_mark(core, mark);
    return true;
}

static void set_mark(struct core *core, const struct life *life, const struct drain *drain)
{
    struct mark *old = find_mark(core, life->name);
    /* Or a node could make an operator's drain its own, and then take it back. */
    if (old && drain->own && !old->record->drain->own)
        return;
    if (old)
        discard_mark(core, old);
    struct mark_record *record = shape_new(&mark_record_shape);
    record->name = xstrdup(life->name);
    memcpy(record->id, life->id, TOKEN_SIZE);
    record->labels = labels_ref(life->record.node->labels);
    record->drain = shape_copy(&drain_shape, drain);
    journal_change(core, record_put(RECORD_MARK, life->name, &mark_record_shape, record));
    keep_mark(core, record);
}

bool drains_load(struct core *core, const struct change *record, struct error *error)
{
    struct mark_record *loaded = row_decode(&mark_record_shape, record, error);
    if (loaded)
        keep_mark(core, loaded);
    return loaded != NULL;
}

void drains_free(struct core *core)
{
    while (core->marks)
        discard_mark(core, core->marks);
}

struct drain *drains_of_name(const struct core *core, const char *name, const char *id)
{
    const struct mark *mark = find_mark(core, name);
    struct drain *drain = mark ? shape_copy(&drain_shape, mark->record->drain) : NULL;
    if (drain && strcmp(mark->record->id, id) != 0)
        *drain = (struct drain){drain->reason,       drain->message,    drain->by,
                                .time = drain->time, .own = drain->own, .inherited = true};
    return drain;
}

static void add_life(struct life *life, life_list *lives)
{
    APPEND(lives->items, lives->count, life);
}

static void add_host(void *host, void *lives)
{
    add_life(CONTAINER_OF(host, struct life, host), lives);
}

static bool find_by_id(const struct core *core, const char *start, life_list *lives,
                       struct error *error)
{
    for (struct life *life = core->roll.by_name; life && may_be_id(start);
         life = life->by_name.next) {
        if (strncmp(life->id, start, strlen(start)) == 0)
            add_life(life, lives);
    }
    return lives->count <= 1 ||
           FAIL(error, ERROR_INVALID, "several ids start with %s: give more digits", start);
}

/* The living lives that the request is about, if any. */
static bool find_targets(const struct core *core, const struct asking *asking, life_list *lives,
                         struct error *error)
{
    const struct request *request = asking->request;
    if (request->self + (request->node != NULL) + (asking->selector != NULL) != 1)
        return FAIL(error, ERROR_INVALID, "give one of a node, a selector and self");
    if (asking->selector && asking->selector->count == 0)
        return FAIL(error, ERROR_INVALID,
                    "an empty selector would match every node: to mean that, use muster/name");
    if (request->self && !asking->peer->life)
        return FAIL(error, ERROR_REFUSED, "this node has not joined");

    struct life *life = request->self   ? asking->peer->life
                        : request->node ? roll_holder(core, request->node)
                                        : NULL;
    if (life)
        add_life(life, lives);
    else if (asking->selector)
        label_index_select(core->roll.pool.index, asking->selector, add_host, lives);
    else if (!find_mark(core, request->node))
        return find_by_id(core, request->node, lives, error);
    return true;
}

static bool none_found(const struct request *request, const char *kind, struct error *error)
{
    if (request->node)
        return FAIL(error, ERROR_NOT_FOUND, "no %s node has the name or id %s", kind,
                    text_quote(request->node).text);
    return FAIL(error, ERROR_NOT_FOUND, "no %s node matches %s", kind,
                text_quote(request->selector).text);
}

static bool check_idle(const struct life *life, struct error *error)
{
    const struct drain *drain = life->record.node->drain;
    if (life->tenancies.count > 0)
        return FAIL(error, ERROR_REFUSED, "node %s holds a lease, so it is not idle", life->name);
    if (drain && drain->reason != REASON_IDLE)
        return FAIL(error, ERROR_REFUSED, "node %s is already draining as %s, so it is not idle",
                    life->name, name_of(reason_names, drain->reason));
    return true;
}

static bool same_drain(const struct drain *a, const struct drain *b)
{
    return a && a->reason == b->reason && text_equal(a->message, b->message) &&
           a->leave == b->leave && a->own == b->own && a->notice == b->notice && !a->inherited &&
           !a->deadline && !b->deadline;
}

static void drain_life(struct core *core, struct life *life, const struct drain *drain)
{
    const struct drain *old = life->record.node->drain;
    if (drain->reason == REASON_MAINTENANCE)
        set_mark(core, life, drain);
    bool outranked = old && old->reason == REASON_PREEMPTED && drain->reason != REASON_PREEMPTED;
    /* No mark keeps an operator's preemption, so a node that renews it must not come to own it. */
    struct drain given = *drain;
    if (old && old->reason == REASON_PREEMPTED && !old->own)
        given.own = false;
    if (!outranked && !same_drain(old, &given))
        life_set_drain(core, life, shape_copy(&drain_shape, &given), given.message);
}

static void answer_with(const life_list *lives, struct page *answer)
{
    for (size_t i = 0; i < lives->count; i++)
        node_list_add(&answer->nodes, node_ref(lives->items[i]->record.node));
}

bool drains_begin(struct core *core, const struct asking *asking, struct page *answer,
                  struct error *error)
{
    const struct request *request = asking->request;
    struct drain drain = {
        .reason = request->reason ? request->reason : REASON_MAINTENANCE,
        .message = request->message,
        .by = request->by,
        .time = core->real.wall,
        .length = request->deadline == NEVER ? 0 : request->deadline,
        .leave = request->leave,
        .own = request->self,
        .notice = request->self && request->notice,
    };
    drain.deadline = drain.length ? after(drain.time, drain.length) : 0;

    life_list lives = {0};
    bool good = drain_reason_check(drain.reason, error) &&
                find_targets(core, asking, &lives, error) &&
                (lives.count > 0 || none_found(request, "living", error));
    for (size_t i = 0; good && drain.reason == REASON_IDLE && i < lives.count; i++)
        good = check_idle(lives.items[i], error);
    for (size_t i = 0; good && i < lives.count; i++)
        drain_life(core, lives.items[i], &drain);
    if (good)
        answer_with(&lives, answer);
    free(lives.items);
    return good;
}

/* A node may take back only what it asked for, which uncovers what an operator did. */
static void take_back(struct core *core, struct life *life, const struct request *request)
{
    const struct drain *drain = life->record.node->drain;
    if (!drain || !drain->own || (request->reason && request->reason != drain->reason))
        return;
    const struct mark *mark = find_mark(core, life->name);
    if (drain->reason == REASON_MAINTENANCE && mark && mark->record->drain->own)
        remove_mark(core, life->name);
    struct drain *earlier = drains_of_name(core, life->name, life->id);
    life_set_drain(core, life, earlier, earlier ? earlier->message : request->message);
}

static void lift(struct core *core, struct life *life, const struct request *request)
{
    remove_mark(core, life->name);
    if (life->record.node->drain)
        life_set_drain(core, life, NULL, request->message);
}

/* Appends those that are away to `names`, one to a line. */
static void lift_away(struct core *core, const struct asking *asking, struct buf *names)
{
    struct mark *mark, *next;
    HASH_ITER (hh, core->marks, mark, next) {
        const struct mark_record *record = mark->record;
        bool meant = asking->selector ? selector_matches(asking->selector, record->labels)
                                      : text_equal(asking->request->node, record->name);
        if (meant && !roll_holder(core, record->name)) {
            if (names->size < PAGE_BYTES)
                buf_printf(names, "%s\n", record->name);
            remove_mark(core, record->name);
        }
    }
}

bool drains_lift(struct core *core, const struct asking *asking, struct page *answer,
                 struct error *error)
{
    const struct request *request = asking->request;
    life_list lives = {0};
    bool good = find_targets(core, asking, &lives, error);
    if (good) {
        for (size_t i = 0; i < lives.count; i++)
            (request->self ? take_back : lift)(core, lives.items[i], request);
        lift_away(core, asking, &answer->data);
        answer_with(&lives, answer);
        good = lives.count > 0 || answer->data.size > 0 ||
               none_found(request, "living or drained", error);
    }
    free(lives.items);
    return good;
}

bool drains_forget(struct core *core, const struct asking *asking, struct page *answer,
                   struct error *error)
{
    const char *name = or_empty(asking->request->node);
    if (!node_name_check(name, error))
        return false;
    if (roll_holder(core, name))
        return FAIL(error, ERROR_REFUSED,
                    "node %s has not died: stop it first, or undrain it if it is to stay", name);
    bool drained = remove_mark(core, name);
    journal_change(core, (struct change){CHANGE_RETURNED, .name = xstrdup(name)});
    answer->json =
        xasprintf("{\"name\": \"%s\", \"was_drained\": %s}", name, drained ? "true" : "false");
    return true;
}
