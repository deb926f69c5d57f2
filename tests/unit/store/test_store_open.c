/* Opening an SQLite store: what is taken, what is refused, and that a refusal changes nothing. */
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/wait.h>

#include "tests/unit/store/fixture.h"

enum {
    PAGE = 4096,
};

static void append_file(const char *name, struct buf *out)
{
    buf_printf(out, "%s:", name);
    assert_ok(file_read(name, 100 * MIB, out, &error));
}

static void assert_refused(const char *cause, const char *remedy)
{
    AUTO_BUF struct buf before = {0};
    AUTO_BUF struct buf later = {0};
    each_file(append_file, &before);
    assert_fails(store_open_sqlite(STORE, ROOMY, &error), cause);
    assert_contains(error.message, STORE);
    assert_contains(error.message, remedy);
    each_file(append_file, &later);
    ck_assert_msg(same_bytes(&before, &later), "the files have changed");
}

/* These leave their last changes in the WAL if `crashed`. */

static void run_sql(const char *text, bool crashed)
{
    sqlite3 *db;
    ck_assert_int_eq(sqlite3_open(STORE, &db), SQLITE_OK);
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, crashed, NULL);
    ck_assert_int_eq(sqlite3_exec(db, text, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static void make_store(int64_t events, size_t size, bool crashed)
{
    struct store *store = open_sqlite(ROOMY);
    history(1, events, size);
    commit(store);
    store_close(store);
    if (crashed) {
        run_sql("INSERT INTO records VALUES ('late', 'key', x'00')", true);
        ck_assert_int_gt(file_size(WAL), 0);
    }
}

static void overwrite(int64_t offset, size_t size)
{
    AUTO_FREE char *junk = memset(xcalloc(size, 1), 0x5a, size);
    int fd = open(STORE, O_WRONLY);
    ck_assert(pwrite(fd, junk, size, offset) == (ssize_t)size && close(fd) == 0);
}

static void assert_private(const char *name, struct buf *out)
{
    (void)out;
    struct stat status;
    ck_assert(stat(name, &status) == 0 && (status.st_mode & 0777) == 0600);
}

START_TEST(a_new_store_is_private_and_closes_to_one_file)
{
    umask(0);
    if (_i) {
        write_file(STORE, "", 0);
        write_file(STORE ".new", "half made", 9);
    }
    struct store *store = open_sqlite(ROOMY);
    history(1, 1, 8);
    commit(store);
    assert_files("head.db head.db-shm head.db-wal ");
    each_file(assert_private, NULL);
    store_close(store);
    assert_files("head.db ");
}
END_TEST

START_TEST(a_path_is_never_read_as_a_uri)
{
    for (int round = 0; round < 2; round++) {
        struct store *store = store_open_sqlite("file:a b?mode=ro#%41", ROOMY, &error);
        assert_ok(store);
        store_close(store);
    }
    assert_files("file:a b?mode=ro#%41 ");
}
END_TEST

START_TEST(a_bad_path_is_explained)
{
    assert_fails(store_open_sqlite("no/such.db", ROOMY, &error), "no/such.db: No such file");
    ck_assert_int_eq(mkdir(STORE, 0700), 0);
    assert_fails(store_open_sqlite(STORE, ROOMY, &error), "is not a file");
}
END_TEST

/* Tells `fd` of each commit. */
static void commit_until_killed(int fd)
{
    struct store *store = store_open_sqlite(STORE, ROOMY, NULL);
    for (int64_t seq = 1; store; seq++) {
        history(seq, seq, 20000);
        if (!try_commit(store) || !write_all(fd, &seq, sizeof seq))
            break;
        batch_clear(&batch);
    }
    _exit(1);
}

START_TEST(a_killed_writer_loses_no_commit_and_leaves_no_half)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        close(ends[0]);
        commit_until_killed(ends[1]);
    }
    close(ends[1]);
    int64_t told = 0;
    while (told < _i * 17)
        ck_assert_int_eq(read(ends[0], &told, sizeof told), sizeof told);
    kill(child, SIGKILL);
    ck_assert_int_eq(waitpid(child, NULL, 0), child);

    struct store *store = open_sqlite(ROOMY);
    int64_t last = commit(store).last_seq;
    ck_assert_int_ge(last, told);
    ck_assert_int_eq(count_events(store, (struct event_scan){ALL_EVENTS}), last);
    ck_assert_int_eq(count_deaths(store, (struct death_scan){ALL_DEATHS}), last);
    store_close(store);
}
END_TEST

static void copy_file(const char *from, const char *to)
{
    AUTO_BUF struct buf bytes = {0};
    assert_ok(file_read(from, 100 * MIB, &bytes, &error));
    write_file(to, bytes.data, bytes.size);
}

/* Pages past the file's end, pages freed as soon as they are made, and a WAL that starts over. */
START_TEST(a_store_that_grows_in_its_wal_is_not_taken_for_truncated)
{
    struct store *store = open_sqlite((struct store_limits){20, 20});
    for (int64_t seq = 1; seq < 400; seq += 40) {
        history(seq, seq + 39, (size_t)seq * 50);
        commit(store);
        copy_file(STORE, "copy");
        copy_file(WAL, "copy-wal");
        struct store *copy = store_open_sqlite("copy", ROOMY, &error);
        assert_ok(copy);
        AUTO_BUF struct buf content = dump(store);
        assert_holds(copy, &content);
        store_close(copy);
    }
    store_close(store);
}
END_TEST

START_TEST(garbage_is_refused)
{
    static const size_t sizes[] = {1, 2, 100, PAGE, 10 * PAGE};
    write_file(STORE, "", 0);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        overwrite(0, sizes[i]);
        assert_refused("is damaged", "--restore");
    }
}
END_TEST

START_TEST(a_truncated_store_is_refused)
{
    make_store(300, 200, _i);
    int64_t size = file_size(STORE);
    const int64_t lengths[] = {size - 1, size - PAGE, size / 2, PAGE, 100, 1};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        ck_assert_int_eq(truncate(STORE, lengths[i]), 0);
        assert_refused("is damaged", "--restore");
    }
}
END_TEST

START_TEST(a_wal_without_its_store_is_refused)
{
    make_store(1, 8, true);
    ck_assert_int_eq(truncate(STORE, 0), 0);
    assert_refused("its -wal file is there", "--restore");
    ck_assert_int_eq(unlink(STORE), 0);
    assert_refused("its -wal file is there", "--restore");
}
END_TEST

START_TEST(any_damaged_page_of_a_small_store_is_refused)
{
    make_store(100, 200, false);
    AUTO_BUF struct buf sound = {0};
    assert_ok(file_read(STORE, MIB, &sound, &error));
    for (int64_t at = 0; at < (int64_t)sound.size; at += PAGE) {
        write_file(STORE, sound.data, sound.size);
        overwrite(at, PAGE);
        assert_refused("is damaged", "--restore");
    }
}
END_TEST

START_TEST(damage_under_a_wal_is_refused)
{
    make_store(300, 200, true);
    if (_i)
        ck_assert_int_eq(unlink(STORE "-shm"), 0);
    overwrite(file_size(STORE) - PAGE, PAGE);
    assert_refused("is damaged", "--restore");
}
END_TEST

START_TEST(a_foreign_database_is_refused)
{
    run_sql(_i ? "PRAGMA journal_mode = WAL; CREATE TABLE pets (name)" : "CREATE TABLE pets (name)",
            _i == 2);
    assert_refused("not a Muster store", "--state-dir");
}
END_TEST

START_TEST(a_newer_store_is_refused)
{
    make_store(1, 8, false);
    run_sql("PRAGMA user_version = 2", _i);
    assert_refused("newer Muster (format 2", "upgrade");
}
END_TEST

START_TEST(a_store_with_parts_removed_is_refused)
{
    static const char *const edits[] = {"DROP TABLE events", "DROP INDEX death_names",
                                        "DELETE FROM totals", "PRAGMA user_version = 0"};
    make_store(1, 8, false);
    run_sql(edits[_i], false);
    assert_refused("is damaged", "--restore");
}
END_TEST

START_TEST(a_large_store_reports_old_damage_when_it_is_read)
{
    make_store(6000, 3000, false);
    overwrite(file_size(STORE) / 2 / PAGE * PAGE, 8 * PAGE);
    struct store *store = open_sqlite(ROOMY);
    int64_t count = 0;
    assert_fails(
        store_scan_events(store, &(struct event_scan){ALL_EVENTS}, count_row, &count, &error),
        "the store head.db is damaged");
    history(6001, 6001, 8);
    commit(store);
    ck_assert_int_eq(count_events(store, (struct event_scan){ALL_EVENTS, .after_seq = 5990}), 11);
    store_close(store);
}
END_TEST

START_TEST(a_large_store_with_damaged_records_or_cut_short_is_refused)
{
    make_store(6000, 3000, _i == 2);
    if (_i == 0)
        overwrite(PAGE, PAGE);
    else
        ck_assert_int_eq(truncate(STORE, file_size(STORE) - 100), 0);
    assert_refused("is damaged", "--restore");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_folder, leave_folder);
    tcase_add_loop_test(tests, a_new_store_is_private_and_closes_to_one_file, 0, 2);
    tcase_add_test(tests, a_path_is_never_read_as_a_uri);
    tcase_add_test(tests, a_bad_path_is_explained);
    tcase_add_loop_test(tests, a_killed_writer_loses_no_commit_and_leaves_no_half, 0, 8);
    tcase_add_test(tests, a_store_that_grows_in_its_wal_is_not_taken_for_truncated);
    tcase_add_test(tests, garbage_is_refused);
    tcase_add_loop_test(tests, a_truncated_store_is_refused, 0, 2);
    tcase_add_test(tests, a_wal_without_its_store_is_refused);
    tcase_add_test(tests, any_damaged_page_of_a_small_store_is_refused);
    tcase_add_loop_test(tests, damage_under_a_wal_is_refused, 0, 2);
    tcase_add_loop_test(tests, a_foreign_database_is_refused, 0, 3);
    tcase_add_loop_test(tests, a_newer_store_is_refused, 0, 2);
    tcase_add_loop_test(tests, a_store_with_parts_removed_is_refused, 0, 4);
    tcase_add_test(tests, a_large_store_reports_old_damage_when_it_is_read);
    tcase_add_loop_test(tests, a_large_store_with_damaged_records_or_cut_short_is_refused, 0, 3);
}
