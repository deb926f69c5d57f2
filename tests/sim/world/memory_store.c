#include "tests/sim/world/memory_store.h"

#include <string.h>

#include "head/store/backend.h"

enum {
    CATCH_UP_ROWS = 256
};

struct table {
    struct change *rows; /* in order */
    size_t count;
    int (*compare)(const struct change *a, const struct change *b);
};

struct memory_store {
    struct store base;
    struct store_limits limits;
    struct table records, events, deaths;
    int64_t trimmed_seq;
};

static struct memory_store *unwrap(struct store *base)
{
    return CONTAINER_OF(base, struct memory_store, base);
}

static int by_key(const struct change *a, const struct change *b)
{
    int order = strcmp(a->kind, b->kind);
    return order ? order : strcmp(a->key, b->key);
}

static int by_seq(const struct change *a, const struct change *b)
{
    return (a->seq > b->seq) - (a->seq < b->seq);
}

/* Where the row is, or belongs. */
static bool locate(const struct table *table, const struct change *row, size_t *at)
{
    *at = table->count;
    while (*at > 0 && table->compare(&table->rows[*at - 1], row) >= 0)
        --*at;
    return *at < table->count && table->compare(&table->rows[*at], row) == 0;
}

static void remove_rows(struct table *table, size_t at, size_t count)
{
    for (size_t i = at; i < at + count; i++)
        change_clear(&table->rows[i]);
    table->count -= count;
    for (size_t i = at; i < table->count; i++)
        table->rows[i] = table->rows[i + count];
}

static void put(struct table *table, const struct change *change)
{
    struct change row = *change;
    row.kind = xstrdup(change->kind);
    row.key = xstrdup(change->key);
    row.name = xstrdup(change->name);
    row.value = (struct buf){0};
    buf_append(&row.value, change->value.data, change->value.size);

    size_t at;
    if (locate(table, change, &at)) {
        change_clear(&table->rows[at]);
    } else {
        table->rows = xreallocarray(table->rows, ++table->count, sizeof row);
        memmove(&table->rows[at + 1], &table->rows[at], (table->count - 1 - at) * sizeof row);
    }
    table->rows[at] = row;
}

static struct change *death_of(struct memory_store *store, const char *id)
{
    for (size_t i = 0; i < store->deaths.count; i++) {
        if (strcmp(store->deaths.rows[i].key, id) == 0)
            return &store->deaths.rows[i];
    }
    return NULL;
}

static void apply(struct memory_store *store, const struct change *change)
{
    size_t at;
    struct change *death;
    switch (change->type) {
    case CHANGE_PUT:
        put(&store->records, change);
        break;
    case CHANGE_DELETE:
        if (locate(&store->records, change, &at))
            remove_rows(&store->records, at, 1);
        break;
    case CHANGE_EVENT:
        if (!locate(&store->events, change, &at))
            put(&store->events, change);
        break;
    case CHANGE_DEATH:
        death = death_of(store, change->key);
        if (death)
            remove_rows(&store->deaths, (size_t)(death - store->deaths.rows), 1);
        put(&store->deaths, change);
        break;
    case CHANGE_AMEND:
        death = death_of(store, change->key);
        if (death) {
            death->flag &= change->flag;
            buf_truncate(&death->value, 0);
            buf_append(&death->value, change->value.data, change->value.size);
        }
        break;
    case CHANGE_RETURNED:
        for (size_t i = 0; i < store->deaths.count; i++)
            store->deaths.rows[i].flag &= strcmp(store->deaths.rows[i].name, change->name) != 0;
        break;
    }
}

/* Returns the seq of the last row that went, or 0. */
static int64_t trim(struct table *table, int64_t limit, size_t count_before)
{
    if ((int64_t)table->count <= limit)
        return 0;
    /* A lowered limit is reached in steps. */
    if ((int64_t)count_before - CATCH_UP_ROWS > limit)
        limit = (int64_t)count_before - CATCH_UP_ROWS;
    size_t excess = table->count - (size_t)limit;
    int64_t last = table->rows[excess - 1].seq;
    remove_rows(table, 0, excess);
    return last;
}

static void summarize(const struct memory_store *store, struct store_summary *summary)
{
    const struct table *events = &store->events;
    *summary = (struct store_summary){events->count ? events->rows[events->count - 1].seq : 0};
    for (size_t i = 0; i < store->deaths.count; i++)
        summary->missing += store->deaths.rows[i].flag;
}

static bool commit(struct store *base, const struct batch *batch, struct store_summary *summary,
                   struct error *error)
{
    (void)error;
    struct memory_store *store = unwrap(base);
    size_t events = store->events.count, deaths = store->deaths.count;
    for (size_t i = 0; i < batch->count; i++)
        apply(store, &batch->changes[i]);
    store->trimmed_seq =
        millis_max(store->trimmed_seq, trim(&store->events, store->limits.events, events));
    trim(&store->deaths, store->limits.deaths, deaths);
    summarize(store, summary);
    return true;
}

static bool load(struct store *base, store_visitor *visit, void *context,
                 struct store_summary *summary, struct error *error)
{
    (void)error;
    struct memory_store *store = unwrap(base);
    summarize(store, summary);
    for (size_t i = 0; i < store->records.count && visit(context, &store->records.rows[i]);)
        i++;
    return true;
}

static bool find_death(struct store *base, const char *id, store_visitor *visit, void *context,
                       struct error *error)
{
    (void)error;
    const struct change *death = death_of(unwrap(base), id);
    if (death)
        visit(context, death);
    return true;
}

static bool scan_events(struct store *base, struct event_scan *scan, store_visitor *visit,
                        void *context, struct error *error)
{
    (void)error;
    struct memory_store *store = unwrap(base);
    scan->trimmed_seq = store->trimmed_seq;
    for (size_t i = 0; i < store->events.count; i++) {
        const struct change *row = &store->events.rows[i];
        if (row->seq > scan->after_seq && row->seq <= scan->through_seq &&
            row->time >= scan->since && row->time <= scan->until &&
            (row->flag || !scan->deaths_only) && !visit(context, row))
            break;
    }
    return true;
}

static bool scan_deaths(struct store *base, const struct death_scan *scan, store_visitor *visit,
                        void *context, struct error *error)
{
    (void)error;
    struct memory_store *store = unwrap(base);
    for (size_t i = store->deaths.count; i-- > 0;) {
        const struct change *row = &store->deaths.rows[i];
        if (row->seq < scan->before_seq && row->time >= scan->since &&
            (row->flag || !scan->missing_only) &&
            (!scan->name || strcmp(row->name, scan->name) == 0) &&
            (!scan->id_prefix ||
             strncmp(row->key, scan->id_prefix, strlen(scan->id_prefix)) == 0) &&
            !visit(context, row))
            break;
    }
    return true;
}

static struct snapshot *snapshot_begin(struct store *base, struct error *error)
{
    (void)base;
    error_set(error, ERROR_REFUSED, "a store in memory makes no backups");
    return NULL;
}

static void table_clear(struct table *table)
{
    remove_rows(table, 0, table->count);
    free(table->rows);
}

static void close_store(struct store *base)
{
    (void)base;
}

static const struct store_ops ops = {
    .close = close_store,
    .load = load,
    .commit = commit,
    .find_death = find_death,
    .scan_events = scan_events,
    .scan_deaths = scan_deaths,
    .snapshot_begin = snapshot_begin,
};

struct memory_store *memory_store_new(void)
{
    struct memory_store *store = NEW(struct memory_store);
    store->base.ops = &ops;
    store->records.compare = by_key;
    store->events.compare = store->deaths.compare = by_seq;
    return store;
}

void memory_store_free(struct memory_store *store)
{
    table_clear(&store->records);
    table_clear(&store->events);
    table_clear(&store->deaths);
    free(store);
}

struct store *memory_store_open(struct memory_store *store, struct store_limits limits)
{
    store->limits = limits;
    return &store->base;
}
