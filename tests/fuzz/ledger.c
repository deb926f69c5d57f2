/* A store that is only the list of its changes, since SQLite would take most of a fuzzer's time. */
#include "head/store/backend.h"
#include "tests/fuzz/frames.h"

struct ledger {
    struct store store;
    struct batch rows; /* one that has been replaced is a CHANGE_DELETE */
    int64_t last_seq, keep_events;
};

static void close_ledger(struct store *store)
{
    batch_clear(&((struct ledger *)store)->rows);
    free(store);
}

static void apply(struct ledger *ledger, const struct change *change)
{
    for (size_t i = 0; change->key && i < ledger->rows.count; i++) {
        struct change *row = &ledger->rows.changes[i];
        if (!text_equal(row->key, change->key) || !text_equal(row->kind, change->kind))
            continue;
        REQUIRE(change->type != CHANGE_DEATH); /* each life dies once */
        if (change->type != CHANGE_AMEND) {
            row->type = CHANGE_DELETE;
        } else if (row->type == CHANGE_DEATH) {
            buf_truncate(&row->value, 0);
            buf_append(&row->value, change->value.data, change->value.size);
        }
    }
    if (change->type == CHANGE_EVENT)
        REQUIRE(change->seq == ledger->last_seq + 1);
    ledger->last_seq += change->type == CHANGE_EVENT;

    struct change row = {change->type,         change->flag,          xstrdup(change->kind),
                         xstrdup(change->key), xstrdup(change->name), change->seq,
                         change->time};
    buf_append(&row.value, change->value.data, change->value.size);
    batch_add(&ledger->rows, row);
}

static bool commit(struct store *store, const struct batch *batch, struct store_summary *summary,
                   struct error *error)
{
    (void)error;
    struct ledger *ledger = (struct ledger *)store;
    for (size_t i = 0; i < batch->count; i++)
        apply(ledger, &batch->changes[i]);
    *summary = (struct store_summary){ledger->last_seq};
    return true;
}

static bool load(struct store *store, store_visitor *visit, void *context,
                 struct store_summary *summary, struct error *error)
{
    const struct batch *rows = &((struct ledger *)store)->rows;
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->changes[i].type == CHANGE_PUT)
            visit(context, &rows->changes[i]);
    }
    return commit(store, &(struct batch){0}, summary, error);
}

static bool scan_events(struct store *store, struct event_scan *scan, store_visitor *visit,
                        void *context, struct error *error)
{
    (void)error;
    const struct ledger *ledger = (struct ledger *)store;
    scan->trimmed_seq = millis_max(ledger->last_seq - ledger->keep_events, 0);
    for (size_t i = 0; i < ledger->rows.count; i++) {
        const struct change *row = &ledger->rows.changes[i];
        if (row->type == CHANGE_EVENT && row->seq > scan->after_seq &&
            row->seq > scan->trimmed_seq && row->seq <= scan->through_seq && !visit(context, row))
            break;
    }
    return true;
}

static bool scan_deaths(struct store *store, const struct death_scan *scan, store_visitor *visit,
                        void *context, struct error *error)
{
    (void)error;
    const struct batch *rows = &((struct ledger *)store)->rows;
    const char *prefix = or_empty(scan->id_prefix);
    for (size_t i = rows->count; i-- > 0;) {
        const struct change *row = &rows->changes[i];
        if (row->type == CHANGE_DEATH && row->seq < scan->before_seq &&
            (!scan->name || text_equal(row->name, scan->name)) &&
            strncmp(row->key, prefix, strlen(prefix)) == 0 && !visit(context, row))
            break;
    }
    return true;
}

static bool find_death(struct store *store, const char *id, store_visitor *visit, void *context,
                       struct error *error)
{
    return scan_deaths(store, &(struct death_scan){INT64_MAX, .id_prefix = id}, visit, context,
                       error);
}

static struct snapshot *snapshot_begin(struct store *store, struct error *error)
{
    (void)store, (void)error;
    return NEW(struct snapshot);
}

static bool snapshot_read(struct snapshot *snapshot, store_visitor *visit, void *context,
                          bool *done, struct error *error)
{
    (void)snapshot, (void)visit, (void)context, (void)error;
    return *done = true;
}

static void snapshot_end(struct snapshot *snapshot)
{
    free(snapshot);
}

struct store *ledger_new(int64_t keep_events)
{
    static const struct store_ops ops = {
        close_ledger, load,           commit,        find_death,   scan_events,
        scan_deaths,  snapshot_begin, snapshot_read, snapshot_end,
    };
    struct ledger *ledger = NEW(struct ledger);
    *ledger = (struct ledger){{&ops}, .keep_events = keep_events};
    return &ledger->store;
}
