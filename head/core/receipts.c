/* The answers to requests that changed something, kept so that each takes effect once. */
#include "head/core/state.h"

#include "common/limits.h"

struct receipt {
    char key[TOKEN_SIZE];
    struct receipt_record *record;
    millis deadline;
    UT_hash_handle hh;
};

bool receipts_find(const struct core *core, const char *key, struct page *answer)
{
    struct receipt *receipt;
    HASH_FIND_STR(core->receipts, key, receipt);
    if (!receipt)
        return false;
    shape_copy_into(&page_shape, answer, receipt->record->page);
    const struct buf *ids = &receipt->record->ids;
    char id[TOKEN_SIZE] = "";
    for (size_t at = 0; at + TOKEN_SIZE - 1 <= ids->size; at += TOKEN_SIZE - 1) {
        memcpy(id, ids->data + at, TOKEN_SIZE - 1);
        const struct life *life = roll_find(core, id);
        if (life)
            node_list_add(&answer->nodes, node_ref(life->record.node));
    }
    return true;
}

static void keep(struct core *core, const char *key, struct receipt_record *record)
{
    struct receipt *receipt = NEW(struct receipt);
    memcpy(receipt->key, key, strnlen(key, TOKEN_SIZE - 1));
    receipt->record = record;
    /* In full also after a restart: clients wait out a head that is away, and then ask again. */
    receipt->deadline = core->now + LIMIT_RECEIPT_MS;
    HASH_ADD_STR(core->receipts, key, receipt);
}

void receipts_add(struct core *core, const char *key, const struct page *answer)
{
    struct receipt_record *record = shape_new(&receipt_record_shape);
    record->page = shape_copy(&page_shape, answer);
    node_list_clear(&record->page->nodes);
    for (size_t i = 0; i < answer->nodes.count; i++)
        buf_puts(&record->ids, answer->nodes.items[i]->id);
    record->until = core->real.wall + LIMIT_RECEIPT_MS;
    journal_change(core, record_put(RECORD_RECEIPT, key, &receipt_record_shape, record));
    keep(core, key, record);
}

bool receipts_load(struct core *core, const struct change *record, struct error *error)
{
    struct receipt_record *loaded = row_decode(&receipt_record_shape, record, error);
    if (loaded)
        keep(core, record->key, loaded);
    return loaded != NULL;
}

static int by_age(const struct receipt *a, const struct receipt *b)
{
    return (a->record->until > b->record->until) - (a->record->until < b->record->until);
}

void receipts_start(struct core *core)
{
    HASH_SORT(core->receipts, by_age);
}

static void drop_oldest(struct core *core)
{
    struct receipt *receipt = core->receipts;
    HASH_DEL(core->receipts, receipt);
    shape_free(&receipt_record_shape, receipt->record);
    free(receipt);
}

void receipts_tick(struct core *core)
{
    while (core->receipts &&
           (core->now >= core->receipts->deadline || HASH_COUNT(core->receipts) > LIMIT_RECEIPTS)) {
        journal_change(core, record_delete(RECORD_RECEIPT, core->receipts->key));
        drop_oldest(core);
    }
}

void receipts_free(struct core *core)
{
    while (core->receipts)
        drop_oldest(core);
}
