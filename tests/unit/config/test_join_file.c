#include "common/config/join_file.h"

#include "tests/unit/config/fixture.h"

#define CLUSTER "00000000000000000000000000000e10"
#define SECRET "5ec2e75ec2e75ec2e75ec2e75ec2e7aa"
#define PEM "-----BEGIN CERTIFICATE-----\nTUlJQg==\n-----END CERTIFICATE-----\n"
#define START "version: 1\ncluster: " CLUSTER "\nrole: user\n"

static struct error error;

static void format_sample(struct buf *text, bool tls)
{
    struct join_file join = {CLUSTER, ROLE_USER, SECRET, xstrdup("[::1]:7461,head:1"),
                             xstrdup(tls ? PEM : NULL)};
    join_file_format(&join, text);
    join_file_clear(&join);
}

static void assert_sample(const char *path, bool tls)
{
    struct join_file join;
    ck_assert_msg(join_file_read(path, &join, &error), "%s", error.message);
    ck_assert_str_eq(join.cluster, CLUSTER);
    ck_assert_int_eq(join.role, ROLE_USER);
    ck_assert_str_eq(join.secret, SECRET);
    ck_assert_str_eq(join.head, "[::1]:7461,head:1");
    ck_assert_pstr_eq(join.certificate, tls ? PEM : NULL);
    join_file_clear(&join);
}

START_TEST(reads_what_it_wrote)
{
    AUTO_BUF struct buf text = {0};
    format_sample(&text, _i);
    put_file("f", text.data);
    assert_sample("f", _i);
}

START_TEST(survives_windows_and_later_keys)
{
    AUTO_BUF struct buf text = {0}, windows = {0};
    format_sample(&text, true);
    buf_puts(&text, "later: {a: [1]}\n");
    buf_puts(&windows, "\xef\xbb\xbf");
    for (char *rest = text.data; rest;)
        buf_printf(&windows, "%s\r\n", strsep(&rest, "\n"));
    put_file("f", windows.data);
    assert_sample("f", true);
}

START_TEST(a_pipe_serves_every_dial)
{
    AUTO_BUF struct buf text = {0};
    format_sample(&text, true);
    AUTO_FREE char *path = put_pipe(text.data);
    assert_sample(path, true);
    assert_sample(path, true);
}

START_TEST(a_cut_file_is_refused_and_leaks_nothing)
{
    AUTO_BUF struct buf text = {0};
    format_sample(&text, true);
    for (size_t size = 0; size < text.size - 1; size++) {
        struct join_file join;
        ck_assert(!join_file_parse("f", text.data, size, &join, &error));
        assert_invalid(error, "copy the join file again");
        ck_assert(!strstr(error.message, "5ec2e7") && !join.head && !join.certificate);
    }
}

static const char *const refused[][2] = {
    {"version: 2\nsecret: {new: form}", "f:1: version: this join file has version 2"},
    {"version: 10", "upgrade Muster"},
    {"version: 0", "\"0\" is not a version"},
    {"version:", "\"\" is not a version"},
    {"zone: eu-1", "f has no version"},
    {SECRET, "f has no version"},
    {"version: 1\ncluster: x", "f:2: cluster: this must be 32 hex digits"},
    {"version: 1\ncluster: " CLUSTER "\nrole: " SECRET, "is not a role"},
    {START "secret: " SECRET "0", "f:4: secret: this must be 32 hex digits"},
    {START "secret:" SECRET, "f:4: a space is missing"},
    {START "secret: [" SECRET "]", "f:4: secret must be a single value"},
    {START "secret: " SECRET "\nhead: a:b", "f:5: head: "},
    {START "secret: " SECRET "\nhead: a\ncertificate:", "f:6: certificate: "},
};

START_TEST(refuses)
{
    struct join_file join;
    ck_assert(!join_file_parse("f", refused[_i][0], strlen(refused[_i][0]), &join, &error));
    assert_invalid(error, refused[_i][1]);
    ck_assert(!strstr(error.message, "5ec2e7"));
}

START_TEST(a_missing_file_is_not_found)
{
    struct join_file join;
    ck_assert(!join_file_read("absent", &join, &error));
    ck_assert_int_eq(error.code, ERROR_NOT_FOUND);
}

static void assert_found(enum role role, const char *expected)
{
    AUTO_FREE char *path = join_file_find_in((const char *[]){"etc", "state", NULL}, role, &error);
    ck_assert_pstr_eq(path, expected);
    ck_assert(path || error.code == ERROR_NOT_FOUND);
}

START_TEST(each_role_is_served_by_those_that_can_do_its_work)
{
    static const bool serves[ROLE_COUNT][ROLE_COUNT] = {
        [ROLE_AGENT] = {[ROLE_AGENT] = true},
        [ROLE_VIEWER] = {[ROLE_VIEWER] = true},
        [ROLE_USER] = {[ROLE_VIEWER] = true, [ROLE_USER] = true},
        [ROLE_ADMIN] = {true, true, true, true},
    };
    AUTO_FREE char *path = xasprintf("state/%s.join", role_names[_i]);
    put_file(path, "");
    for (enum role needed = 0; needed < ROLE_COUNT; needed++)
        assert_found(needed, serves[_i][needed] ? path : NULL);
}

START_TEST(the_first_folder_wins_and_then_the_least_role)
{
    assert_found(ROLE_VIEWER, NULL);
    assert_contains(error.message, "no viewer.join or user.join or admin.join in etc or state");
    put_file("state/admin.join", "");
    put_file("state/viewer.join", "");
    assert_found(ROLE_VIEWER, "state/viewer.join");
    put_file("etc/admin.join", "");
    assert_found(ROLE_VIEWER, "etc/admin.join");
}

START_TEST(an_unreadable_file_is_named_with_the_remedy)
{
    become_ordinary();
    put_file("etc/agent.join", "");
    ck_assert_int_eq(chmod("etc/agent.join", 0), 0);
    assert_found(ROLE_AGENT, NULL);
    assert_contains(error.message, "may not read etc/agent.join: run as its owner");

    struct join_file join;
    ck_assert(!join_file_read("etc/agent.join", &join, &error));
    ck_assert_int_eq(error.code, ERROR_FAILED);
    assert_contains(error.message, "--join");

    put_file("state/agent.join", "");
    assert_found(ROLE_AGENT, "state/agent.join");
}

void add_tests(TCase *tests)
{
    use_scratch(tests);
    tcase_add_loop_test(tests, reads_what_it_wrote, 0, 2);
    tcase_add_test(tests, survives_windows_and_later_keys);
    tcase_add_test(tests, a_pipe_serves_every_dial);
    tcase_add_test(tests, a_cut_file_is_refused_and_leaks_nothing);
    add_table_test(tests, refuses, refused);
    tcase_add_test(tests, a_missing_file_is_not_found);
    tcase_add_loop_test(tests, each_role_is_served_by_those_that_can_do_its_work, 0, ROLE_COUNT);
    tcase_add_test(tests, the_first_folder_wins_and_then_the_least_role);
    tcase_add_test(tests, an_unreadable_file_is_named_with_the_remedy);
}
