#include <pthread.h>

#include "common/base/buf.h"
#include "common/label/labels.h"
#include "common/limits.h"
#include "tests/unit/unit.h"

static struct error error;

static struct labels *parsed(const char *text)
{
    struct labels *labels = labels_parse(text, &error);
    ck_assert_msg(labels, "%s", error.message);
    return labels;
}

/* Takes `labels`. */
static void assert_labels(struct labels *labels, const char *expected)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < labels_count(labels); i++) {
        struct label label = labels_at(labels, i);
        ck_assert_pstr_eq(labels_get(labels, label.key), label.value);
        buf_printf(&text, "%s%s=%s", i ? " " : "", label.key, label.value);
    }
    ck_assert_str_eq(buf_text(&text), expected);
    labels_unref(labels);
}

static const struct {
    const char *text;
    const char *labels;
} accepted[] = {
    {"a=1,b=2", "a=1 b=2"},
    {" a = 1 , b = 2 ", "a=1 b=2"},
    {"a=1,b=2,", "a=1 b=2"},
    {"b=2,,\n\ta=1\n", "a=1 b=2"},
    {"{\"a\":\"1\",\"b\":\"2\"}", "a=1 b=2"},
    {"{\"a\":1,\"b\":2}", "a=1 b=2"},
    {" {\n \"b\" : 2 ,\n \"a\" : \"1\" }\n", "a=1 b=2"},
    {"", ""},
    {"{}", ""},
    {"a=", "a="},
    {"a=1,a=1", "a=1"},
    {"a=1,A=2", "A=2 a=1"},
    {"{\"cuda\":12.10,\"n\":1E3,\"on\":true,\"x\":false}", "cuda=12.10 n=1E3 on=true x=false"},
    {"{\"a\":99999999999999999999,\"b\":12e999}", "a=99999999999999999999 b=12e999"},
    {"{\"x.io\\/a\":\"\\u0041\"}", "x.io/a=A"},
    {"muster/zone=eu,x-1.io/A_b.c=V-1_2.3", "muster/zone=eu x-1.io/A_b.c=V-1_2.3"},
};

START_TEST(labels_are_read_as_typed)
{
    assert_labels(parsed(accepted[_i].text), accepted[_i].labels);
}

static const struct {
    const char *text;
    const char *fault;
    const char *rule;
} refused[] = {
    {"a=1,a=2", "a is given twice", "\"1\" and as \"2\""},
    {"{\"a\":1,\"a\":2}", "a is given twice", "keep one"},
    {"a", "\"a\"", "key=value"},
    {"=1", "\"=1\"", "key=value"},
    {"a=b=c", "\"a=b=c\"", "key=value"},
    {"a=x,y", "\"y\"", "key=value"},
    {"a:1", "\"a:1\"", "key=value"},
    {"gpu=NVIDIA A100", "\"NVIDIA A100\": the space", "letters, digits, '-', '_' and '.'"},
    {"site=zürich", "\"ü\" is not allowed", "letters, digits, '-', '_' and '.'"},
    {"a=\x1b[2J", "\"\\x1b[2J\"", "not allowed"},
    {"a=z\xfc", "\"\\xfc\"", "not allowed"},
    {"a=-1", "label a", "must start with a letter or digit"},
    {"a.=1", "key \"a.\"", "must end with a letter or digit"},
    {"Example.com/a=1", "\"E\"", "lower-case"},
    {"a_b/c=1", "\"_\"", "prefix"},
    {"a..b/c=1", "prefix", "a dot needs"},
    {"a-.b/c=1", "prefix", "a dot needs"},
    {"a.-b/c=1", "prefix", "a dot needs"},
    {"/a=1", "prefix", "empty"},
    {"a/=1", "name", "empty"},
    {"a/b/c=1", "\"/\"", "not allowed"},
    {"muster/id=x", "muster/id", "set by Muster"},
    {"muster/name=x", "muster/name", "set by Muster"},
    {"{\"muster/id\":\"x\"}", "muster/id", "set by Muster"},
    {"{\"a\":{\"b\":\"c\"}}", "column 6 of the JSON", "a string"},
    {"{\"a\":[1]}", "column 6 of the JSON", "a string"},
    {"{\"a\":null}", "column 6 of the JSON", "a string"},
    {"{\"a\":007}", "column 6 of the JSON", "double quotes"},
    {"{\"a\":", "column 6 of the JSON", "the end"},
    {"{\"a\":\"1\"", "column 9 of the JSON", "\"}\""},
    {"{\"a\":\"1", "column 6 of the JSON", "string"},
    {"{\"a\":\"x\\u0000y\"}", "column 6 of the JSON", "string"},
    {"{\"a\"=1}", "column 5 of the JSON", "\":\""},
    {"{\"a\":1,}", "column 8 of the JSON", "a key"},
    {"{'a':'1'}", "column 2 of the JSON", "double quotes"},
    {"{}{}", "column 3 of the JSON", "nothing after"},
};

START_TEST(errors_name_the_fault_and_the_rule)
{
    ck_assert_ptr_null(labels_parse(refused[_i].text, &error));
    ck_assert_int_eq(error.code, ERROR_INVALID);
    assert_contains(error.message, refused[_i].fault);
    assert_contains(error.message, refused[_i].rule);
    if (refused[_i].text[0] == '{')
        ck_assert_ptr_null(strstr(error.message, "key=value"));
}

START_TEST(a_later_source_wins)
{
    struct labels *first = parsed("a=1,c=3,d=4"), *second = parsed("a=2,b=,d=");
    assert_labels(labels_merge(first, second, &error), "a=2 b= c=3 d=");
    assert_labels(labels_merge(first, NULL, &error), "a=1 c=3 d=4");
    assert_labels(labels_merge(NULL, second, &error), "a=2 b= d=");
    labels_unref(first);
    labels_unref(second);
}

START_TEST(equality_ignores_only_order)
{
    const char *const texts[] = {"", "a=", "a=1", "a=2", "b=1", "a=bc", "ab=c", "a=1,b=2"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        struct labels *a = parsed(texts[i]);
        ck_assert_int_eq(labels_equal(a, NULL), i == 0);
        for (size_t j = 0; j < COUNT(texts); j++) {
            struct labels *b = parsed(j == COUNT(texts) - 1 ? "b=2,a=1" : texts[j]);
            ck_assert_int_eq(labels_equal(a, b), i == j);
            labels_unref(b);
        }
        labels_unref(a);
    }
}

START_TEST(lengths_stop_at_their_limits)
{
    AUTO_FREE char *name = xasprintf("%0*d", LIMIT_LABEL_NAME + 1, 0);
    bool (*const checks[])(const char *, struct error *) = {label_key_check, label_value_check,
                                                            node_name_check};
    for (size_t i = 0; i < COUNT(checks); i++) {
        ck_assert(checks[i](name + 1, &error));
        ck_assert(!checks[i](name, &error));
        assert_contains(error.message, "64 characters, and the limit is 63");
    }
    AUTO_FREE char *key = xasprintf("%0*d/%s", LIMIT_LABEL_PREFIX + 1, 0, name + 1);
    ck_assert(label_key_check(key + 1, &error));
    ck_assert(!label_key_check(key, &error));
    assert_contains(error.message, "254 characters, and the limit is 253");
    ck_assert(!label_key_check("", &error));
    ck_assert(!node_name_check("", &error));
}

/* Each is as long as a label can be. */
static char *longest_labels(int count)
{
    struct buf text = {0};
    for (int i = 0; i < count; i++)
        buf_printf(&text, "%0*d/%0*d=%0*d,", LIMIT_LABEL_PREFIX, i, LIMIT_LABEL_NAME, i,
                   LIMIT_LABEL_NAME, i);
    return buf_take(&text);
}

START_TEST(the_count_stops_at_its_limit_but_for_our_own_keys)
{
    AUTO_FREE char *too_many = longest_labels(LIMIT_LABELS + 1);
    ck_assert_ptr_null(labels_parse(too_many, &error));
    assert_contains(error.message, "257 labels, and the limit is 256");

    const struct label ours[] = {
        {LABEL_ID, "1"},
        {LABEL_NAME, "n"},
        {"muster/os", ""},
        {"muster/arch", ""},
        {"muster/accelerator", ""},
        {"muster/region", ""},
        {"muster/zone", ""},
        {"muster/instance-type", ""},
        {"muster/market", ""},
        {"muster/group", ""},
    };
    AUTO_FREE char *most = longest_labels(LIMIT_LABELS);
    struct labels *given = parsed(most), *own = labels_new(ours, COUNT(ours), &error);
    struct labels *all = labels_merge(given, own, &error), *extra = parsed("muster/other=1");
    ck_assert_uint_eq(labels_count(all), LIMIT_LABELS + 10);
    ck_assert_pstr_eq(labels_get(all, LABEL_NAME), "n");
    ck_assert_ptr_null(labels_merge(all, extra, &error));
    assert_contains(error.message, "257 labels");
    labels_unref(given);
    labels_unref(own);
    labels_unref(all);
    labels_unref(extra);
}

START_TEST(pairs_from_a_program_are_checked_too)
{
    ck_assert_ptr_null(labels_new(&(struct label){"a b", "1"}, 1, &error));
    ck_assert_ptr_null(labels_new(&(struct label){"a", "1,2"}, 1, &error));
    ck_assert_ptr_null(labels_get(NULL, "a"));
}

static void *share(void *labels)
{
    for (int i = 0; i < 100000; i++)
        labels_unref(labels_ref(labels));
    return NULL;
}

START_TEST(threads_can_share_a_set)
{
    struct labels *labels = parsed("a=1");
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, share, labels), 0);
    share(labels);
    pthread_join(thread, NULL);
    assert_labels(labels, "a=1");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, labels_are_read_as_typed, 0, COUNT(accepted));
    tcase_add_loop_test(tests, errors_name_the_fault_and_the_rule, 0, COUNT(refused));
    tcase_add_test(tests, a_later_source_wins);
    tcase_add_test(tests, equality_ignores_only_order);
    tcase_add_test(tests, lengths_stop_at_their_limits);
    tcase_add_test(tests, the_count_stops_at_its_limit_but_for_our_own_keys);
    tcase_add_test(tests, pairs_from_a_program_are_checked_too);
    tcase_add_test(tests, threads_can_share_a_set);
}
