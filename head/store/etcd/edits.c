#include "head/store/etcd/edits.h"

#include <string.h>

#include "head/store/etcd/etcd_store.h"
#include "head/store/etcd/keys.h"

enum {
    /* What one commit trims beyond as many rows as it added, to catch up with a lowered limit. */
    CATCH_UP_ROWS = 256
};

struct editing {
    struct catalog *catalog;
    struct writes *writes;
    size_t first_changed_span;
    /* The places of graves whose pages must be written. Neighbours on one page are left out. */
    size_t *changed;
    size_t changed_count;
    int64_t events_added, deaths_added;
};

/* Notes whether the record's value has several parts now, and says whether it had. */
static bool swap_length(struct etcd_totals *totals, const char *key, bool is_long)
{
    struct long_record **records = totals->long_records.items;
    size_t at = 0;
    while (at < totals->long_records.count && strcmp(records[at]->key, key) != 0)
        at++;
    bool was_long = at < totals->long_records.count;
    if (was_long && !is_long) {
        free(records[at]->key);
        free(records[at]);
        records[at] = records[--totals->long_records.count];
    } else if (is_long && !was_long) {
        struct long_record *record = NEW(struct long_record);
        record->key = xstrdup(key);
        APPEND(totals->long_records.items, totals->long_records.count, record);
    }
    return was_long;
}

static void set_record(struct editing *editing, const struct change *change)
{
    AUTO_FREE char *key = etcd_store_record_key(change->kind, change->key);
    const struct buf *value = change->type == CHANGE_PUT ? &change->value : NULL;
    bool was_long = swap_length(&editing->catalog->totals, key, value && value->size > PART_BYTES);
    writes_set(editing->writes, key, value, was_long);
}

static struct span *span_for(struct editing *editing, const struct change *event)
{
    struct catalog *catalog = editing->catalog;
    struct span *last = catalog->span_count ? &catalog->spans[catalog->span_count - 1] : NULL;
    if (!last || event->seq != last->last + 1 || event->seq - last->first >= SPAN_EVENTS) {
        struct span span = {.first = event->seq, .earliest = NEVER};
        APPEND(catalog->spans, catalog->span_count, span);
    }
    if (editing->first_changed_span >= catalog->span_count)
        editing->first_changed_span = catalog->span_count - 1;
    return &catalog->spans[catalog->span_count - 1];
}

static void add_event(struct editing *editing, const struct change *event)
{
    struct catalog *catalog = editing->catalog;
    if (event->seq <= catalog_last_seq(catalog))
        return;
    struct span *span = span_for(editing, event);
    int64_t bytes = (int64_t)event->value.size + KEY_COST;
    span->last = event->seq;
    span->earliest = millis_min(span->earliest, millis_max(event->time, 0));
    span->latest = millis_max(span->latest, event->time);
    span->last_death = event->flag ? event->seq : span->last_death;
    span->bytes += bytes;
    catalog->totals.events++;
    catalog->totals.event_bytes += bytes;
    editing->events_added++;

    AUTO_BUF struct buf value = {0};
    uint64_t time = htobe64((uint64_t)event->time);
    buf_append(&value, &time, sizeof time);
    buf_append(&value, &(char){(char)event->flag}, 1);
    buf_append(&value, buf_text(&event->value), event->value.size);
    writes_set(editing->writes, key_in(FOLDER_EVENTS, event->seq).text, &value, false);
}

static void note_change(struct editing *editing, const struct grave *grave)
{
    size_t at = (size_t)(grave - editing->catalog->graves);
    size_t buried = (size_t)editing->catalog->totals.buried;
    size_t count = editing->changed_count;
    if (!count ||
        (buried + editing->changed[count - 1]) / PAGE_GRAVES != (buried + at) / PAGE_GRAVES)
        APPEND(editing->changed, editing->changed_count, at);
}

static void set_missing(struct editing *editing, struct grave *grave, bool missing)
{
    editing->catalog->missing += missing - grave->missing;
    grave->missing = missing;
    note_change(editing, grave);
}

static void set_death(struct editing *editing, struct grave *grave, const struct buf *value,
                      bool missing)
{
    writes_set(editing->writes, key_in(FOLDER_DEATHS, grave->seq).text, value,
               grave->bytes > PART_BYTES);
    int64_t bytes = (int64_t)value->size + KEY_COST;
    editing->catalog->death_bytes += bytes - grave->bytes;
    grave->bytes = bytes;
    set_missing(editing, grave, missing);
}

/* In a batch that is applied again the grave is there, unless it has been trimmed since. */
static void add_death(struct editing *editing, const struct change *death)
{
    struct catalog *catalog = editing->catalog;
    size_t at = catalog_grave_from(catalog, death->seq);
    if (at == catalog->grave_count) {
        catalog_add_grave(catalog,
                          (struct grave){death->seq, death->time, .id = xstrdup(death->key),
                                         .name = xstrdup(death->name)});
        editing->deaths_added++;
    }
    if (catalog->graves[at].seq == death->seq)
        set_death(editing, &catalog->graves[at], &death->value, death->flag);
}

static void amend(struct editing *editing, const struct change *change)
{
    struct grave *grave = catalog_find(editing->catalog, change->key);
    if (grave)
        set_death(editing, grave, &change->value, grave->missing && change->flag);
}

static void note_return(struct editing *editing, const char *name)
{
    const struct catalog *catalog = editing->catalog;
    uint32_t hash = catalog_hash(name);
    int64_t left = catalog->missing;
    for (size_t i = catalog->grave_count; left > 0 && i-- > 0;) {
        struct grave *grave = &catalog->graves[i];
        left -= grave->missing;
        if (grave->missing && grave->name_hash == hash && strcmp(grave->name, name) == 0)
            set_missing(editing, grave, false);
    }
}

static void apply(struct editing *editing, const struct change *change)
{
    switch (change->type) {
    case CHANGE_PUT:
    case CHANGE_DELETE:
        set_record(editing, change);
        break;
    case CHANGE_EVENT:
        add_event(editing, change);
        break;
    case CHANGE_DEATH:
        add_death(editing, change);
        break;
    case CHANGE_AMEND:
        amend(editing, change);
        break;
    case CHANGE_RETURNED:
        note_return(editing, change->name);
        break;
    }
}

/* How many of the oldest span's events are to go. Its bytes count until all of it has. */
static int64_t events_to_trim(const struct etcd_totals *totals, int64_t in_span, int64_t allowed,
                              const struct history_limits *limits)
{
    int64_t excess = totals->events - limits->count.events;
    if (totals->event_bytes > limits->event_bytes && totals->events > in_span)
        return in_span;
    return millis_min(in_span, millis_min(excess, allowed));
}

static void trim_events(struct editing *editing, const struct history_limits *limits)
{
    struct catalog *catalog = editing->catalog;
    struct etcd_totals *totals = &catalog->totals;
    int64_t before = totals->trimmed_seq, allowed = editing->events_added + CATCH_UP_ROWS;
    size_t gone = 0;
    for (; gone < catalog->span_count; gone++) {
        const struct span *span = &catalog->spans[gone];
        int64_t start = millis_max(span->first - 1, totals->trimmed_seq);
        int64_t count = events_to_trim(totals, span->last - start, allowed, limits);
        if (count <= 0)
            break;
        totals->events -= count;
        totals->trimmed_seq = start + count;
        allowed -= count;
        if (totals->trimmed_seq < span->last)
            break;
        totals->event_bytes -= span->bytes;
    }
    if (totals->trimmed_seq > before)
        writes_trim(editing->writes, FOLDER_EVENTS,
                    key_in(FOLDER_EVENTS, totals->trimmed_seq + 1).text);
    if (gone > 0) {
        catalog->span_count -= gone;
        memmove(catalog->spans, catalog->spans + gone,
                catalog->span_count * sizeof *catalog->spans);
        writes_trim(editing->writes, FOLDER_SPANS,
                    key_in(FOLDER_SPANS, catalog->spans[0].first).text);
    }
}

static void trim_deaths(struct editing *editing, const struct history_limits *limits)
{
    struct catalog *catalog = editing->catalog;
    int64_t allowed = editing->deaths_added + CATCH_UP_ROWS;
    int64_t excess = millis_min((int64_t)catalog->grave_count - limits->count.deaths, allowed);
    size_t gone = 0;
    for (; (int64_t)gone < excess || catalog->death_bytes > limits->death_bytes; gone++) {
        struct grave *grave = &catalog->graves[gone];
        catalog->missing -= grave->missing;
        catalog->death_bytes -= grave->bytes;
        free(grave->id);
        free(grave->name);
    }
    if (gone == 0)
        return;
    int64_t buried = catalog->totals.buried += (int64_t)gone;
    writes_trim(editing->writes, FOLDER_DEATHS,
                key_in(FOLDER_DEATHS, catalog->graves[gone - 1].seq + 1).text);
    writes_trim(editing->writes, FOLDER_GRAVES,
                key_in(FOLDER_GRAVES, buried / PAGE_GRAVES * PAGE_GRAVES).text);
    catalog->grave_count -= gone;
    memmove(catalog->graves, catalog->graves + gone,
            catalog->grave_count * sizeof *catalog->graves);
}

void edits_apply(struct catalog *catalog, const struct batch *batch,
                 const struct history_limits *limits, struct writes *writes)
{
    struct editing editing = {catalog, writes, .first_changed_span = SIZE_MAX};
    for (size_t i = 0; i < batch->count; i++)
        apply(&editing, &batch->changes[i]);
    for (size_t i = editing.first_changed_span; i < catalog->span_count; i++)
        catalog_write_span(&catalog->spans[i], writes);
    for (size_t i = 0; i < editing.changed_count; i++)
        catalog_write_page(catalog, editing.changed[i], writes);
    free(editing.changed);

    trim_events(&editing, limits);
    trim_deaths(&editing, limits);
    catalog->totals.deaths = (int64_t)catalog->grave_count;
    catalog_write_totals(catalog, writes);
}
