/* What the core keeps in the store. docs/formats.md describes it; fields are only ever added. */
#pragma once

#include "common/wire/message.h"
#include "head/store/batch.h"

/* The kinds of record, and the key where a kind has one record. */
#define RECORD_IDENTITY "identity"
#define RECORD_LEASE "lease"
#define RECORD_LIFE "life"
#define RECORD_MARK "drained"
#define RECORD_RECEIPT "receipt"
#define RECORD_TOTALS "totals"
#define RECORD_ONLY "head"

/* A life: a record by its id while it lasts, and then a death. */
struct life_record {
    struct node *node;
    char secret[TOKEN_SIZE];
    char *boot;
    bool closed; /* its side closed its newest connection */
    struct exit_report *exit;
    int64_t drain_seq; /* of its latest `draining` or `undrained` event */
    int64_t row;       /* of the reason table, once it is dead */
};

/* A name under a maintenance drain, and the life that was given it. */
struct mark_record {
    char *name;
    char id[TOKEN_SIZE];
    struct labels *labels;
    struct drain *drain;
};

/* The answer to a request that changed something, by the request's key. */
struct receipt_record {
    struct page *page; /* without its nodes */
    struct buf ids;    /* of those, one after another */
    millis until;
};

struct tally {
    enum reason reason;
    int64_t count;
};

struct totals_record {
    millis time; /* the head ran until at least then */
    LIST_OF(struct tally) deaths;
};

extern const struct shape life_record_shape, mark_record_shape, receipt_record_shape,
    totals_record_shape;

struct change record_put(const char *kind, const char *key, const struct shape *shape,
                         const void *object);
struct change record_delete(const char *kind, const char *key);
/* Decodes a row's value. The error says which row is damaged. */
void *row_decode(const struct shape *shape, const struct change *row, struct error *error);
