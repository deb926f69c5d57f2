/* Both lanes of a store at once. Only the main thread asserts. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/unit/store/fixture.h"

enum {
    KEPT = 20,
    COMMITS = 600,
};

struct reading {
    struct store *store;
    atomic_bool stop;
    atomic_bool stopped;
    atomic_int_least64_t committed;
    atomic_int_least64_t holding; /* the newest commit that the running scan sees */
    struct event_scan scan;
    int64_t rows;
    bool gap;
    struct error error;
};

/* Stays in the scan until a commit has passed it by, which is the worst case for the WAL. */
static bool linger(void *context, const struct change *row)
{
    struct reading *reading = context;
    reading->gap |= row->seq != reading->scan.trimmed_seq + ++reading->rows;
    if (reading->rows == KEPT) {
        reading->holding = row->seq;
        while (reading->committed <= row->seq && !reading->stop)
            sched_yield();
    }
    return true;
}

static void *scan_without_pause(void *context)
{
    struct reading *reading = context;
    do {
        reading->scan = (struct event_scan){ALL_EVENTS};
        reading->rows = 0;
    } while (store_scan_events(reading->store, &reading->scan, linger, reading, &reading->error) &&
             !reading->stop);
    reading->stopped = true;
    return NULL;
}

static void *back_up_without_pause(void *context)
{
    struct reading *reading = context;
    bool ok;
    do {
        AUTO_BUF struct buf bytes = {0};
        struct backup *backup = backup_begin(reading->store, &reading->error);
        ok = backup != NULL;
        for (bool done = false; ok && !done;)
            ok = backup_read(backup, 10000, &bytes, &done, &reading->error);
        backup_end(backup);
        ok = ok && file_replace("backup", bytes.data, bytes.size, 0600, &reading->error);
    } while (ok && !reading->stop);
    return NULL;
}

static pthread_t start(struct reading *reading, void *(*run)(void *))
{
    reading->store = open_sqlite((struct store_limits){KEPT, KEPT});
    history(1, KEPT, 5000);
    commit(reading->store);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run, reading), 0);
    return thread;
}

static void stop(struct reading *reading, pthread_t thread)
{
    reading->stop = true;
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert_str_eq(reading->error.message, "");
    store_close(reading->store);
}

START_TEST(endless_scans_stop_no_commit_miss_nothing_and_leave_the_wal_short)
{
    static struct reading reading;
    pthread_t thread = start(&reading, scan_without_pause);
    for (int64_t seq = KEPT + 1; seq <= COMMITS; seq++) {
        while (reading.holding < seq - 1 && !reading.stopped)
            sched_yield();
        history(seq, seq, 5000);
        reading.committed = commit(reading.store).last_seq;
        ck_assert_int_le(file_size(WAL), 8 * MIB);
    }
    stop(&reading, thread);
    ck_assert(!reading.gap);
}
END_TEST

START_TEST(a_backup_beside_commits_is_one_instant)
{
    static struct reading reading;
    pthread_t thread = start(&reading, back_up_without_pause);
    for (int64_t seq = KEPT + 1; seq <= COMMITS; seq++) {
        history(seq, seq, 5000);
        commit(reading.store);
    }
    stop(&reading, thread);

    ck_assert_int_eq(unlink(STORE), 0);
    assert_ok(backup_restore_sqlite("backup", STORE, NULL, &error));
    struct store *store = open_sqlite(ROOMY);
    AUTO_BUF struct buf restored = dump(store);
    int64_t last = commit(store).last_seq;
    store_close(store);

    ck_assert_int_eq(unlink(STORE), 0);
    store = open_sqlite((struct store_limits){KEPT, KEPT});
    history(1, last, 5000);
    commit(store);
    assert_holds(store, &restored);
    store_close(store);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_test(tests, endless_scans_stop_no_commit_miss_nothing_and_leave_the_wal_short);
    tcase_add_test(tests, a_backup_beside_commits_is_one_instant);
}
