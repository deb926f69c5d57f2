#include "common/config/state_dir.h"

#include <fcntl.h>

#include "tests/unit/config/fixture.h"

static struct error error;

/* Takes `path`. */
static void assert_path(char *path, const char *expected)
{
    ck_assert_str_eq(path, expected);
    free(path);
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_mode & 0777;
}

START_TEST(defaults_follow_the_user)
{
    setenv("XDG_STATE_HOME", "/state", true);
    setenv("HOME", "/home/me", true);
    assert_path(state_dir_base(), was_root ? "/var/lib/muster" : "/state/muster");

    become_ordinary();
    assert_path(state_dir_of_head(), "/state/muster/head");
    assert_path(state_dir_of_agent("gpu-07"), "/state/muster/agents/gpu-07");
    setenv("XDG_STATE_HOME", "relative", true);
    assert_path(state_dir_base(), "/home/me/.local/state/muster");
}

START_TEST(a_new_folder_gets_its_holders_mode)
{
    umask(_i ? 077 : 0);
    ck_assert_int_ge(state_dir_lock("a/head", "head", &error), 0);
    ck_assert_int_ge(state_dir_lock("a/agents/x", "agent", &error), 0);
    ck_assert_uint_eq(mode_of("a/head"), 0700);
    ck_assert_uint_eq(mode_of("a/agents/x"), 0755);
    ck_assert_uint_eq(mode_of("a/agents/x/lock"), 0600);
}

START_TEST(an_existing_folder_keeps_its_mode)
{
    ck_assert(mkdir("shared", 0) == 0 && chmod("shared", 0775) == 0);
    ck_assert_int_ge(state_dir_lock("shared", "head", &error), 0);
    ck_assert_uint_eq(mode_of("shared"), 0775);
}

START_TEST(one_holder_at_a_time)
{
    ck_assert(!state_dir_in_use("d") && access("d", F_OK) != 0);
    int fd = state_dir_lock("d", "agent", &error);
    ck_assert(fd >= 0 && (fcntl(fd, F_GETFD) & FD_CLOEXEC));
    ck_assert(state_dir_in_use("d"));

    ck_assert_int_eq(state_dir_lock("d", "agent", &error), -1);
    ck_assert_int_eq(error.code, ERROR_REFUSED);
    AUTO_FREE char *expected = xasprintf("another agent (process %d) is using d", (int)getpid());
    assert_contains(error.message, expected);
    ck_assert(state_dir_in_use("d"));

    close(fd);
    ck_assert(!state_dir_in_use("d"));
    ck_assert_int_ge(state_dir_lock("d", "agent", &error), 0);
}

START_TEST(a_lock_that_may_not_be_opened_is_still_seen)
{
    int fd = state_dir_lock("d", "agent", &error);
    ck_assert_int_eq(chmod("d/lock", 0), 0);
    become_ordinary();
    ck_assert(state_dir_in_use("d"));
    close(fd);
    ck_assert(!state_dir_in_use("d"));
}

START_TEST(an_unusable_folder_names_the_remedy)
{
    static const char *const paths[] = {"read-only", "read-only/below", "file"};
    become_ordinary();
    ck_assert_int_eq(mkdir("read-only", 0555), 0);
    put_file("file", "");
    ck_assert_int_eq(state_dir_lock(paths[_i], "head", &error), -1);
    ck_assert_int_eq(error.code, ERROR_FAILED);
    assert_contains(error.message, paths[_i]);
    assert_contains(error.message, "--state-dir");
}

void add_tests(TCase *tests)
{
    use_scratch(tests);
    tcase_add_test(tests, defaults_follow_the_user);
    tcase_add_loop_test(tests, a_new_folder_gets_its_holders_mode, 0, 2);
    tcase_add_test(tests, an_existing_folder_keeps_its_mode);
    tcase_add_test(tests, one_holder_at_a_time);
    tcase_add_test(tests, a_lock_that_may_not_be_opened_is_still_seen);
    tcase_add_loop_test(tests, an_unusable_folder_names_the_remedy, 0, 3);
}
