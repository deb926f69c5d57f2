#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/limits.h"
#include "tests/unit/unit.h"

static char *scratch;
static struct error error;

static void enter_scratch(void)
{
    scratch = xstrdup("/tmp/muster-files-XXXXXX");
    ck_assert(mkdtemp(scratch) && chdir(scratch) == 0);
    umask(022);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch(void)
{
    ck_assert_int_eq(nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    free(scratch);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_mode & 0777;
}

static void assert_only_file_holds(const char *content)
{
    glob_t found;
    ck_assert_int_eq(glob("*", 0, NULL, &found), 0);
    ck_assert_uint_eq(found.gl_pathc, 1);
    AUTO_BUF struct buf read = {0};
    ck_assert(file_read(found.gl_pathv[0], KIB, &read, &error));
    ck_assert_str_eq(read.data, content);
    globfree(&found);
}

START_TEST(replacing_sets_content_and_mode)
{
    ck_assert(file_replace("state", "a longer one", 12, 0666, &error));
    ck_assert_uint_eq(mode_of("state"), 0666);
    ck_assert(file_replace("state", "short", 5, 0600, &error));
    ck_assert_uint_eq(mode_of("state"), 0600);
    assert_only_file_holds("short");
    ck_assert(file_replace("state", NULL, 0, 0600, &error));
    assert_only_file_holds("");
}

START_TEST(a_write_that_fails_half_way_keeps_the_old_file)
{
    ck_assert(file_replace("state", "old", 3, 0600, &error));
    AUTO_FREE char *large = xcalloc(2, MIB);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, before.rlim_max});
    bool replaced = file_replace("state", large, 2 * MIB, 0600, &error);
    setrlimit(RLIMIT_FSIZE, &before);

    ck_assert(!replaced);
    ck_assert_str_eq(error.message, "cannot write state: File too large");
    assert_only_file_holds("old");
}

START_TEST(reading_appends_up_to_the_limit)
{
    AUTO_FREE char *zeros = xcalloc(1, MIB + 1);
    AUTO_BUF struct buf out = {0};
    buf_puts(&out, "kept");
    ck_assert(file_replace("big", zeros, MIB + 1, 0600, &error));
    ck_assert(!file_read("big", MIB, &out, &error));
    ck_assert_int_eq(error.code, ERROR_INVALID);
    ck_assert_str_eq(error.message, "big is larger than the limit of 1 MiB");
    ck_assert_uint_eq(out.size, 4);

    ck_assert_int_eq(truncate("big", MIB), 0);
    ck_assert(file_read("big", MIB, &out, &error));
    ck_assert_uint_eq(out.size, 4 + MIB);
}

START_TEST(files_without_a_size_are_read)
{
    AUTO_BUF struct buf out = {0};
    ck_assert(file_read("/proc/self/status", MIB, &out, &error));
    assert_contains(out.data, "Pid:");
    ck_assert(!file_read("/dev/zero", 100, &out, &error));
    assert_contains(error.message, "100 bytes");
}

START_TEST(errors_name_the_path_and_the_cause)
{
    AUTO_BUF struct buf out = {0};
    ck_assert(!file_read("absent", KIB, &out, &error));
    ck_assert_int_eq(error.code, ERROR_NOT_FOUND);
    ck_assert_str_eq(error.message, "cannot read absent: No such file or directory");
    ck_assert(!file_read(".", KIB, &out, &error));
    ck_assert_int_eq(error.code, ERROR_FAILED);
    ck_assert_str_eq(error.message, "cannot read .: Is a directory");
    ck_assert(!file_replace("absent/state", "", 0, 0600, &error));
    ck_assert_str_eq(error.message, "cannot write absent/state: No such file or directory");
    ck_assert(!write_all(-1, "x", 1));
    ck_assert_int_eq(errno, EBADF);
}

START_TEST(only_the_last_folder_gets_the_mode)
{
    AUTO_FREE char *path = xasprintf("%s/a//b/c/", scratch);
    ck_assert(folder_make(path, 0700, &error));
    ck_assert(folder_make("a/b/c", 0777, &error));
    ck_assert_uint_eq(mode_of("a/b"), 0755);
    ck_assert_uint_eq(mode_of("a/b/c"), 0700);
}

START_TEST(a_file_is_no_folder)
{
    ck_assert(file_replace("file", "", 0, 0600, &error));
    ck_assert(!folder_make("file", 0700, &error));
    ck_assert_str_eq(error.message, "cannot make the folder file: Not a directory");
    ck_assert(!folder_make("file/a/b", 0700, &error));
    ck_assert_str_eq(error.message, "cannot make the folder file/a/b: file: Not a directory");
    ck_assert(!folder_make("", 0700, &error));
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_scratch, remove_scratch);
    tcase_add_test(tests, replacing_sets_content_and_mode);
    tcase_add_test(tests, a_write_that_fails_half_way_keeps_the_old_file);
    tcase_add_test(tests, reading_appends_up_to_the_limit);
    tcase_add_test(tests, files_without_a_size_are_read);
    tcase_add_test(tests, errors_name_the_path_and_the_cause);
    tcase_add_test(tests, only_the_last_folder_gets_the_mode);
    tcase_add_test(tests, a_file_is_no_folder);
}
