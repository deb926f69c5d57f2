#include "common/label/labels.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "common/base/text.h"
#include "common/label/pairs.h"
#include "common/limits.h"

/* One allocation: this, the entries in key order, and then their text. */
struct labels {
    atomic_uint references;
    uint32_t count;
    uint32_t size; /* of all that follows */
    struct entry {
        uint32_t key; /* from the start of the allocation */
        uint32_t value;
    } entries[];
};

/* These do not count, so that a node whose user gave the most allowed can still have them. */
static const char *const own_keys[] = {
    LABEL_ID,
    LABEL_NAME,
    "muster/os",
    "muster/arch",
    "muster/accelerator",
    "muster/region",
    "muster/zone",
    "muster/instance-type",
    "muster/market",
    "muster/group",
    NULL,
};

static bool count_check(const struct label *pairs, size_t count, struct error *error)
{
    if (count <= LIMIT_LABELS)
        return true;
    size_t counted = 0;
    for (size_t i = 0; i < count; i++)
        counted += text_find(own_keys, pairs[i].key) < 0;
    return counted <= LIMIT_LABELS ||
           FAIL(error, ERROR_INVALID, "there are %zu labels, and the limit is %d", counted,
                LIMIT_LABELS);
}

/* Returns where it went. */
static uint32_t put_text(struct labels *labels, size_t *end, const char *text)
{
    size_t start = *end;
    size_t size = strlen(text) + 1;
    memcpy((char *)labels + start, text, size);
    *end += size;
    return (uint32_t)start;
}

/* The pairs are valid, sorted and distinct. */
static struct labels *pack(const struct label *pairs, size_t count, struct error *error)
{
    if (!count_check(pairs, count, error))
        return NULL;
    size_t size = count * sizeof(struct entry);
    for (size_t i = 0; i < count; i++)
        size += strlen(pairs[i].key) + 1 + strlen(pairs[i].value) + 1;

    struct labels *labels = xcalloc(1, sizeof *labels + size);
    atomic_init(&labels->references, 1);
    labels->count = (uint32_t)count;
    labels->size = (uint32_t)size;
    size_t end = sizeof *labels + count * sizeof(struct entry);
    for (size_t i = 0; i < count; i++) {
        labels->entries[i].key = put_text(labels, &end, pairs[i].key);
        labels->entries[i].value = put_text(labels, &end, pairs[i].value);
    }
    return labels;
}

static int compare_pairs(const void *left, const void *right)
{
    const struct label *a = left, *b = right;
    int order = strcmp(a->key, b->key);
    return order ? order : strcmp(a->value, b->value);
}

struct labels *labels_new(const struct label *pairs, size_t count, struct error *error)
{
    AUTO_FREE struct label *sorted = xcalloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        if (!label_check(pairs[i], error))
            return NULL;
        sorted[i] = pairs[i];
    }
    qsort(sorted, count, sizeof *sorted, compare_pairs);

    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || strcmp(sorted[kept - 1].key, sorted[i].key) != 0) {
            sorted[kept++] = sorted[i];
        } else if (strcmp(sorted[kept - 1].value, sorted[i].value) != 0) {
            error_set(error, ERROR_INVALID, "%s is given twice, as \"%s\" and as \"%s\"; keep one",
                      sorted[i].key, sorted[kept - 1].value, sorted[i].value);
            return NULL;
        }
    }
    return pack(sorted, kept, error);
}

struct labels *labels_merge(const struct labels *base, const struct labels *over,
                            struct error *error)
{
    AUTO_FREE struct label *pairs = xcalloc(labels_count(base) + labels_count(over), sizeof *pairs);
    size_t count = 0;
    for (; count < labels_count(over); count++)
        pairs[count] = labels_at(over, count);
    for (size_t i = 0; i < labels_count(base); i++) {
        if (!labels_get(over, labels_at(base, i).key))
            pairs[count++] = labels_at(base, i);
    }
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    return pack(pairs, count, error);
}

struct labels *labels_parse(const char *text, struct error *error)
{
    AUTO_PAIRS struct pairs pairs = {0};
    if (!pairs_parse(text, "key=value", &pairs, error))
        return NULL;
    AUTO_FREE struct label *given = xcalloc(pairs.count, sizeof *given);
    for (size_t i = 0; i < pairs.count; i++) {
        given[i] = (struct label){pairs.items[i].key, pairs.items[i].value};
        if (!label_given_check(given[i], error))
            return NULL;
    }
    return labels_new(given, pairs.count, error);
}

struct labels *labels_ref(struct labels *labels)
{
    if (labels)
        atomic_fetch_add(&labels->references, 1);
    return labels;
}

void labels_unref(struct labels *labels)
{
    if (labels && atomic_fetch_sub(&labels->references, 1) == 1)
        free(labels);
}

size_t labels_count(const struct labels *labels)
{
    return labels ? labels->count : 0;
}

struct label labels_at(const struct labels *labels, size_t index)
{
    assert(index < labels_count(labels));
    const char *start = (const char *)labels;
    return (struct label){start + labels->entries[index].key, start + labels->entries[index].value};
}

const char *labels_get(const struct labels *labels, const char *key)
{
    size_t low = 0, high = labels_count(labels);
    while (low < high) {
        size_t middle = (low + high) / 2;
        struct label label = labels_at(labels, middle);
        int order = strcmp(key, label.key);
        if (order == 0)
            return label.value;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

bool labels_equal(const struct labels *a, const struct labels *b)
{
    if (labels_count(a) == 0 || labels_count(b) == 0)
        return labels_count(a) == labels_count(b);
    return a->size == b->size && memcmp(a->entries, b->entries, a->size) == 0;
}
