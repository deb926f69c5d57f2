/* What the store's tests share. Each test runs in a folder of its own, and in its own process. */
#pragma once

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "head/store/backup.h"
#include "tests/unit/unit.h"

#define STORE "head.db"
#define WAL STORE "-wal"
#define ROOMY ((struct store_limits){DEFAULT_KEEP_EVENTS, DEFAULT_KEEP_DEATHS})
#define ALL_EVENTS .through_seq = INT64_MAX, .until = NEVER
#define ALL_DEATHS .before_seq = INT64_MAX

static struct error error;
#define assert_ok(call) ck_assert_msg((call), "%s: %s", #call, error.message)
#define assert_fails(call, part) \
    do { \
        ck_assert_msg(!(call), "%s did not fail", #call); \
        assert_contains(error.message, (part)); \
    } while (0)

static char folder[] = "/tmp/muster-store-XXXXXX";

static inline int not_dots(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Calls `each` for every file in the test's folder, in order of name. */
static inline void each_file(void (*each)(const char *name, struct buf *out), struct buf *out)
{
    struct dirent **entries;
    int count = scandir(".", &entries, not_dots, alphasort);
    ck_assert_int_ge(count, 0);
    for (int i = 0; i < count; i++) {
        each(entries[i]->d_name, out);
        free(entries[i]);
    }
    free(entries);
}

static inline void remove_file(const char *name, struct buf *out)
{
    (void)out;
    ck_assert_int_eq(remove(name), 0);
}

static inline void list_file(const char *name, struct buf *out)
{
    buf_printf(out, "%s ", name);
}

static inline void assert_files(const char *expected)
{
    AUTO_BUF struct buf names = {0};
    each_file(list_file, &names);
    ck_assert_str_eq(buf_text(&names), expected);
}

static inline void enter_folder(void)
{
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

static inline void leave_folder(void)
{
    each_file(remove_file, NULL);
    ck_assert_int_eq(rmdir(folder), 0);
}

static inline int64_t file_size(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_size;
}

static inline void write_file(const char *path, const void *data, size_t size)
{
    FILE *file = fopen(path, "wb");
    ck_assert(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static inline struct store *open_sqlite(struct store_limits limits)
{
    struct store *store = store_open_sqlite(STORE, limits, &error);
    assert_ok(store);
    return store;
}

/* Building a batch. */

static struct batch batch;

static inline struct change *add(struct change change, const char *value)
{
    change.kind = xstrdup(change.kind);
    change.key = xstrdup(change.key);
    change.name = xstrdup(change.name);
    if (value)
        buf_puts(&change.value, value);
    batch_add(&batch, change);
    return &batch.changes[batch.count - 1];
}

static inline struct change *put(const char *kind, const char *key, const char *value)
{
    return add((struct change){CHANGE_PUT, .kind = (char *)kind, .key = (char *)key}, value);
}

static inline struct change *event(int64_t seq, millis time, bool is_death)
{
    return add((struct change){CHANGE_EVENT, .seq = seq, .time = time, .flag = is_death}, "e");
}

/* It dies at ten times its seq. */
static inline struct change *death(int64_t seq, const char *id, const char *name, bool missing)
{
    return add((struct change){CHANGE_DEATH, .key = (char *)id, .name = (char *)name, .seq = seq,
                               .time = seq * 10, .flag = missing},
               "d");
}

/* Fills the value up to `size` with bytes of every kind. */
static inline void pad(struct change *change, size_t size)
{
    char block[256];
    for (size_t i = 0; i < sizeof block; i++)
        block[i] = (char)(i + (size_t)change->seq);
    while (change->value.size < size)
        buf_append(&change->value, block, sizeof block);
    buf_truncate(&change->value, size);
}

/* For each seq an event, a death and one of a few records, with values of `size` bytes. */
static inline void history(int64_t first, int64_t last, size_t size)
{
    for (int64_t seq = first; seq <= last; seq++) {
        AUTO_FREE char *id = xasprintf("id%" PRId64, seq);
        AUTO_FREE char *name = xasprintf("node%" PRId64, seq % 7);
        pad(event(seq, seq * 10, true), size);
        pad(death(seq, id, name, seq % 2), size);
        pad(put("node", name, id), size);
    }
}

/* Commits the batch and keeps it. */
static inline bool try_commit(struct store *store)
{
    struct store_summary summary;
    return store_commit(store, &batch, &summary, &error);
}

static inline struct store_summary commit(struct store *store)
{
    struct store_summary summary;
    assert_ok(store_commit(store, &batch, &summary, &error));
    batch_clear(&batch);
    return summary;
}

/* Reading back. */

static inline bool count_row(void *context, const struct change *row)
{
    (void)row;
    ++*(int64_t *)context;
    return true;
}

static inline int64_t count_events(struct store *store, struct event_scan scan)
{
    int64_t count = 0;
    assert_ok(store_scan_events(store, &scan, count_row, &count, &error));
    return count;
}

static inline int64_t count_deaths(struct store *store, struct death_scan scan)
{
    int64_t count = 0;
    assert_ok(store_scan_deaths(store, &scan, count_row, &count, &error));
    return count;
}

static inline bool dump_row(void *context, const struct change *row)
{
    buf_printf(context, "%d %s %s %s %" PRId64 " %" PRId64 " %d ", row->type,
               row->kind ? row->kind : "-", row->key ? row->key : "-", row->name ? row->name : "-",
               row->seq, row->time, row->flag);
    buf_append(context, row->value.data, row->value.size);
    return true;
}

/* All that a store can tell. */
static inline struct buf dump(struct store *store)
{
    struct buf out = {0};
    struct store_summary summary;
    struct event_scan scan = {ALL_EVENTS};
    assert_ok(store_load(store, dump_row, &out, &summary, &error));
    assert_ok(store_scan_events(store, &scan, dump_row, &out, &error));
    assert_ok(store_scan_deaths(store, &(struct death_scan){ALL_DEATHS}, dump_row, &out, &error));
    buf_printf(&out, "%" PRId64 " %" PRId64 " %" PRId64, summary.last_seq, summary.missing,
               scan.trimmed_seq);
    return out;
}

static inline bool same_bytes(const struct buf *a, const struct buf *b)
{
    return a->size == b->size && memcmp(buf_text(a), buf_text(b), a->size) == 0;
}

static inline void assert_holds(struct store *store, const struct buf *expected)
{
    AUTO_BUF struct buf actual = dump(store);
    ck_assert_msg(same_bytes(&actual, expected), "the store holds something else");
}

/* Reads a backup to its end, `step` bytes at a time, and ends it. */
static inline void read_backup(struct backup *backup, size_t step, struct buf *out)
{
    assert_ok(backup);
    for (bool done = false; !done;) {
        size_t before = out->size;
        assert_ok(backup_read(backup, step, out, &done, &error));
        ck_assert(out->size > before && out->size - before <= step);
    }
    backup_end(backup);
}
