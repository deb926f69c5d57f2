#include <dirent.h>

#include "common/net/address.h"
#include "tests/unit/net/fixture.h"

static struct address parse(const char *text)
{
    struct address address;
    struct error error;
    ck_assert_msg(address_parse(text, 7, true, &address, &error), "%s", error.message);
    return address;
}

static const struct {
    const char *text, *formatted;
    bool numeric, loopback, wildcard;
} good[] = {
    {"head", "head:7"},
    {"Head-1.example_a.org.:65535", "Head-1.example_a.org.:65535"},
    {"10.0.0.1:1", "10.0.0.1:1", true},
    {"127.8.9.1", "127.8.9.1:7", true, true},
    {"[::1]", "[::1]:7", true, true},
    {"[::ffff:127.0.0.1]:9", "[::ffff:127.0.0.1]:9", true, true},
    {"[fe80::1%eth0]:9", "[fe80::1%eth0]:9", true},
    {"0.0.0.0:0", "0.0.0.0:0", true, false, true},
    {":9", "[::]:9", true, false, true},
    {"*:9", "[::]:9", true, false, true},
    {"[::]", "[::]:7", true, false, true},
};

START_TEST(good_addresses_are_read)
{
    for (size_t i = 0; i < COUNT(good); i++) {
        struct address address = parse(good[i].text);
        struct address_text formatted = address_format(&address);
        ck_assert_str_eq(formatted.text, good[i].formatted);
        ck_assert_msg(address_is_numeric(&address) == good[i].numeric &&
                          address_is_loopback(&address) == good[i].loopback &&
                          address_is_wildcard(&address) == good[i].wildcard,
                      "%s is taken for something else", good[i].text);
    }
}
END_TEST

static const char *const bad[][2] = {
    {"", "host is missing"},
    {":9", "host is missing"},
    {"*:9", "host is missing"},
    {"head:0", "from 1 to 65535"},
    {"head:65536", "1 to 65535"},
    {"head:", "port"},
    {"head:+1", "port"},
    {"head:99999999999999999999999", "port"},
    {"[::1]9", "port"},
    {"::1", "in brackets"},
    {"[::1", "']' is missing"},
    {"[head]:1", "only an IPv6"},
    {"[1.2.3.4]", "only an IPv6"},
    {"[fe80::1%a/b]", "only an IPv6"},
    {"tcp://head:1", "scheme"},
    {"he ad", "host name"},
    {"a..b", "host name"},
    {"user@head", "host name"},
    {"7461", "after a colon"},
    {"1.2.3.256", "four numbers"},
};

START_TEST(bad_addresses_are_explained)
{
    for (size_t i = 0; i < COUNT(bad); i++) {
        struct address address;
        struct error error;
        ck_assert_msg(!address_parse(bad[i][0], 7, false, &address, &error), "%s", bad[i][0]);
        ck_assert_int_eq(error.code, ERROR_INVALID);
        assert_contains(error.message, bad[i][0]);
        assert_contains(error.message, bad[i][1]);
    }
}
END_TEST

START_TEST(a_host_may_be_as_long_as_the_limit)
{
    char text[LIMIT_ADDRESS + 2] = {0};
    memset(text, 'a', LIMIT_ADDRESS);
    struct address address = parse(text);
    ck_assert_str_eq(address.host, text);
    text[LIMIT_ADDRESS] = 'a';
    struct error error;
    ck_assert(!address_parse(text, 7, false, &address, &error));
    assert_contains(error.message, "longer than 255");
}
END_TEST

static bool same(const char *a_text, const char *b_text)
{
    struct address a = parse(a_text), b = parse(b_text);
    return address_equal(&a, &b);
}

START_TEST(spelling_does_not_make_another_address)
{
    ck_assert(same("HEAD", "head:7"));
    ck_assert(same("[::1]", "[0:0::0001]"));
    ck_assert(!same("head:1", "head:2"));
    ck_assert(!same("[::]", "0.0.0.0"));
    ck_assert(!same("[fe80::1%a]", "[fe80::1%b]"));
}
END_TEST

START_TEST(a_list_is_taken_whole_or_not_at_all)
{
    struct address_list list = {0};
    ck_assert(address_list_parse("a , [::1]:2,c:3", 7, &list, NULL));
    ck_assert(!address_list_parse("d,,e", 7, &list, NULL));
    ck_assert(!address_list_parse("d,", 7, &list, NULL));
    ck_assert(!address_list_parse("", 7, &list, NULL));
    ck_assert_uint_eq(list.count, 3);
    ck_assert_str_eq(list.items[0].host, "a");
    ck_assert_str_eq(list.items[1].host, "::1");
    ck_assert_uint_eq(list.items[2].port, 3);
    address_list_clear(&list);
}
END_TEST

static void assert_all_loopback(const struct address_list *list)
{
    ck_assert_uint_gt(list->count, 0);
    for (size_t i = 0; i < list->count; i++)
        ck_assert(address_is_loopback(&list->items[i]) && list->items[i].port == 7);
}

START_TEST(resolving_adds_each_address_once)
{
    struct address name = parse("localhost");
    struct address_list list = {0};
    ck_assert(address_resolve(&name, &list, NULL));
    assert_all_loopback(&list);
    size_t count = list.count;
    ck_assert(address_resolve(&name, &list, NULL));
    ck_assert(address_resolve(&list.items[0], &list, NULL));
    ck_assert_uint_eq(list.count, count);
    address_list_clear(&list);
}
END_TEST

static void on_found(void *context, const struct address_list *found, const struct error *error)
{
    ck_assert_ptr_null(error);
    assert_all_loopback(found);
    ++*(int *)context;
}

static int count_threads(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

START_TEST(a_lookup_answers_on_the_loop_unless_cancelled)
{
    struct address name = parse("localhost"), number = parse("127.0.0.1");
    int answers = 0;
    lookup_start(loop, &name, on_found, &answers);
    lookup_start(loop, &number, on_found, &answers);
    ck_assert_int_eq(answers, 0);
    RUN_UNTIL(answers == 2);

    int threads = count_threads();
    for (int i = 0; i < 50; i++)
        lookup_cancel(lookup_start(loop, i % 2 ? &name : &number, on_found, &answers));
    RUN_UNTIL(count_threads() <= threads);
    run_for(0);
    ck_assert_int_eq(answers, 2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_loop, close_loop);
    tcase_add_test(tests, good_addresses_are_read);
    tcase_add_test(tests, bad_addresses_are_explained);
    tcase_add_test(tests, a_host_may_be_as_long_as_the_limit);
    tcase_add_test(tests, spelling_does_not_make_another_address);
    tcase_add_test(tests, a_list_is_taken_whole_or_not_at_all);
    tcase_add_test(tests, resolving_adds_each_address_once);
    tcase_add_test(tests, a_lookup_answers_on_the_loop_unless_cancelled);
}
