#include "head/store/etcd/catalog.h"

#include <string.h>
#include <uthash.h>

#include "head/store/etcd/keys.h"

static const struct shape span_shape = {
    .size = sizeof(struct span),
    .fields =
        (const struct field[]){
            FIELD(struct span, first, FIELD_INT),
            FIELD(struct span, last, FIELD_INT),
            FIELD(struct span, earliest, FIELD_INT),
            FIELD(struct span, latest, FIELD_INT),
            FIELD(struct span, last_death, FIELD_INT),
            FIELD(struct span, bytes, FIELD_INT),
            {0},
        },
};

static const struct shape grave_shape = {
    .size = sizeof(struct grave),
    .fields =
        (const struct field[]){
            FIELD(struct grave, seq, FIELD_INT),
            FIELD(struct grave, time, FIELD_INT),
            FIELD(struct grave, bytes, FIELD_INT),
            FIELD(struct grave, missing, FIELD_BOOL),
            FIELD(struct grave, id, FIELD_TEXT, .required = true),
            FIELD(struct grave, name, FIELD_TEXT, .required = true),
            {0},
        },
};

/* Trimming does not write a page again, so it may start with graves that are gone. */
struct page_of_graves {
    int64_t first; /* the number of its first */
    LIST_OF(struct grave) graves;
};

static const struct shape page_of_graves_shape = {
    .size = sizeof(struct page_of_graves),
    .fields =
        (const struct field[]){
            FIELD(struct page_of_graves, first, FIELD_INT),
            FIELD(struct page_of_graves, graves, FIELD_LIST, .shape = &grave_shape),
            {0},
        },
};

static const struct shape long_record_shape = {
    .size = sizeof(struct long_record),
    .fields =
        (const struct field[]){FIELD(struct long_record, key, FIELD_TEXT, .required = true), {0}},
};

static const struct shape totals_shape = {
    .size = sizeof(struct etcd_totals),
    .fields =
        (const struct field[]){
            FIELD(struct etcd_totals, events, FIELD_INT),
            FIELD(struct etcd_totals, event_bytes, FIELD_INT),
            FIELD(struct etcd_totals, trimmed_seq, FIELD_INT),
            FIELD(struct etcd_totals, deaths, FIELD_INT),
            FIELD(struct etcd_totals, buried, FIELD_INT),
            FIELD(struct etcd_totals, long_records, FIELD_LIST, .shape = &long_record_shape),
            FIELD(struct etcd_totals, dirt, FIELD_INT),
            FIELD(struct etcd_totals, compacted_at, FIELD_INT),
            {0},
        },
};

uint32_t catalog_hash(const char *text)
{
    uint32_t hash;
    HASH_FNV(text, strlen(text), hash);
    return hash;
}

void catalog_add_grave(struct catalog *catalog, struct grave grave)
{
    grave.id_hash = catalog_hash(grave.id);
    grave.name_hash = catalog_hash(grave.name);
    catalog->missing += grave.missing;
    catalog->death_bytes += grave.bytes;
    APPEND(catalog->graves, catalog->grave_count, grave);
}

static bool take_totals(struct catalog *catalog, void *decoded)
{
    shape_copy_into(&totals_shape, &catalog->totals, decoded);
    return true;
}

static bool take_span(struct catalog *catalog, void *decoded)
{
    const struct span *span = decoded;
    bool in_order = span->first > catalog_last_seq(catalog) && span->last >= span->first;
    APPEND(catalog->spans, catalog->span_count, *span);
    return in_order;
}

static bool take_page(struct catalog *catalog, void *decoded)
{
    const struct page_of_graves *page = decoded;
    for (size_t i = 0; i < page->graves.count; i++) {
        int64_t place = page->first + (int64_t)i - catalog->totals.buried;
        if (place < 0)
            continue;
        if (place != (int64_t)catalog->grave_count ||
            catalog_grave_from(catalog, page->graves.items[i]->seq) < catalog->grave_count)
            return false;
        catalog_add_grave(catalog, *page->graves.items[i]);
        *page->graves.items[i] = (struct grave){0};
    }
    return true;
}

struct loading {
    struct catalog *catalog;
    const struct shape *shape;
    bool (*take)(struct catalog *catalog, void *decoded);
    char *damaged;
};

static bool load_value(void *context, const char *key, struct buf *value)
{
    struct loading *loading = context;
    void *decoded = shape_decode(loading->shape, buf_text(value), value->size, NULL);
    if (!decoded || !loading->take(loading->catalog, decoded))
        loading->damaged = xstrdup(key);
    shape_free(loading->shape, decoded);
    return !loading->damaged;
}

/* `first` is a folder or a key. */
static bool load_part(struct source source, const char *first, struct loading loading,
                      struct error *error)
{
    bool loaded =
        (strchr(first, '/') ? read_folder(source, first, NULL, load_value, &loading, error)
                            : read_key(source, first, load_value, &loading, error)) &&
        (!loading.damaged || fail_damaged(etcd_of(source.line), loading.damaged, error));
    free(loading.damaged);
    return loaded;
}

/* A key that has been deleted by hand shows only here. */
static bool check_counts(const struct catalog *catalog, const struct etcd *etcd,
                         struct error *error)
{
    int64_t events = 0;
    for (size_t i = 0; i < catalog->span_count; i++) {
        const struct span *span = &catalog->spans[i];
        events += span->last - millis_max(span->first - 1, catalog->totals.trimmed_seq);
    }
    if (events != catalog->totals.events)
        return fail_damaged(etcd, FOLDER_SPANS, error);
    return (int64_t)catalog->grave_count == catalog->totals.deaths ||
           fail_damaged(etcd, FOLDER_GRAVES, error);
}

void catalog_settle(struct catalog *catalog)
{
    catalog->settled_event = catalog_last_seq(catalog);
    catalog->settled_death =
        catalog->grave_count ? catalog->graves[catalog->grave_count - 1].seq : 0;
}

bool catalog_load(struct catalog *catalog, struct source source, struct error *error)
{
    bool loaded =
        load_part(source, KEY_TOTALS, (struct loading){catalog, &totals_shape, take_totals},
                  error) &&
        load_part(source, FOLDER_SPANS, (struct loading){catalog, &span_shape, take_span}, error) &&
        load_part(source, FOLDER_GRAVES,
                  (struct loading){catalog, &page_of_graves_shape, take_page}, error);
    catalog_settle(catalog);
    return loaded && check_counts(catalog, etcd_of(source.line), error);
}

void catalog_clear(struct catalog *catalog)
{
    shape_clear(&totals_shape, &catalog->totals);
    for (size_t i = 0; i < catalog->grave_count; i++)
        shape_clear(&grave_shape, &catalog->graves[i]);
    free(catalog->graves);
    free(catalog->spans);
    *catalog = (struct catalog){0};
}

int64_t catalog_last_seq(const struct catalog *catalog)
{
    return catalog->span_count ? catalog->spans[catalog->span_count - 1].last : 0;
}

size_t catalog_span_after(const struct catalog *catalog, int64_t seq)
{
    size_t low = 0;
    for (size_t high = catalog->span_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (catalog->spans[middle].last <= seq)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t catalog_grave_from(const struct catalog *catalog, int64_t seq)
{
    size_t low = 0;
    for (size_t high = catalog->grave_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (catalog->graves[middle].seq < seq)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct grave *catalog_find(const struct catalog *catalog, const char *id)
{
    uint32_t hash = catalog_hash(id);
    for (size_t i = catalog->grave_count; i-- > 0;) {
        if (catalog->graves[i].id_hash == hash && strcmp(catalog->graves[i].id, id) == 0)
            return &catalog->graves[i];
    }
    return NULL;
}

static void write_object(struct writes *writes, const char *key, const struct shape *shape,
                         const void *object)
{
    AUTO_BUF struct buf value = {0};
    shape_encode(shape, object, &value);
    writes_set(writes, key, &value, false);
}

void catalog_write_totals(const struct catalog *catalog, struct writes *writes)
{
    write_object(writes, KEY_TOTALS, &totals_shape, &catalog->totals);
}

void catalog_write_span(const struct span *span, struct writes *writes)
{
    write_object(writes, key_in(FOLDER_SPANS, span->first).text, &span_shape, span);
}

void catalog_write_page(const struct catalog *catalog, size_t at, struct writes *writes)
{
    int64_t buried = catalog->totals.buried;
    int64_t start = (buried + (int64_t)at) / PAGE_GRAVES * PAGE_GRAVES;
    struct grave *items[PAGE_GRAVES];
    struct page_of_graves page = {start > buried ? start : buried, {items}};
    for (int64_t n = page.first;
         n < start + PAGE_GRAVES && n - buried < (int64_t)catalog->grave_count; n++)
        items[page.graves.count++] = &catalog->graves[n - buried];
    write_object(writes, key_in(FOLDER_GRAVES, start).text, &page_of_graves_shape, &page);
}
