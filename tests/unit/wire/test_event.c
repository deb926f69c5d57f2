/* Cursors, filters, and the sentences that logs show. */
#include "common/base/text.h"
#include "tests/unit/wire/fixture.h"

START_TEST(cursor_survives_its_text)
{
    static const int64_t seqs[] = {0, 812, INT64_C(999999999999999999)};
    AUTO_FREE char *text = cursor_format(TOKEN_A, seqs[_i]);
    struct cursor cursor;
    ck_assert(cursor_parse(text, &cursor, NULL));
    ck_assert_str_eq(cursor.epoch, TOKEN_A);
    ck_assert_int_eq(cursor.seq, seqs[_i]);
}

static const char *const bad_cursors[] = {
    "",
    "812",
    "abc-1",
    TOKEN_A,
    TOKEN_A "-",
    TOKEN_A "--1",
    TOKEN_A "-1\n",
    TOKEN_A "a-1",
    TOKEN_A "-9999999999999999999",
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA-1",
    "\xff",
    "x€€€€€€€€€€€€€€€€€€€€€€€€€€€€€€",
};

START_TEST(bad_cursor_is_refused_in_words_that_can_be_sent)
{
    struct error error;
    ck_assert(!cursor_parse(bad_cursors[_i], &(struct cursor){0}, &error));
    ck_assert_int_eq(error.code, ERROR_INVALID);
    assert_contains(error.message, "is not a cursor");
    ck_assert(text_valid(error.message, strlen(error.message)));
}

static bool matches(const char *json, const char *text)
{
    struct event *event = object_from(&event_shape, json);
    struct selector *selector = selector_parse(text, NULL);
    bool result = event_matches(event, selector);
    selector_free(selector);
    event_unref(event);
    return result;
}

START_TEST(event_matches_before_or_after_its_change)
{
    const char *moved = "{'node': {'id': '$a', 'name': 'n', 'labels': {'zone': 'b'}}, "
                        "'before': {'zone': 'a'}}";
    ck_assert(matches(moved, "zone=a"));
    ck_assert(matches(moved, "zone=b"));
    ck_assert(!matches(moved, "zone=c"));
    ck_assert(!matches("{'node': {'id': '$a', 'name': 'n', 'labels': {'zone': 'b'}}}", "!zone"));
    ck_assert(matches("{'type': 'hold'}", "zone=c"));
}

#define NODE "'node': {'id': '$a', 'name': 'n'"

static const char *const sentences[][2] = {
    {"{'type': 'joined', " NODE "}}", "node n joined"},
    {"{'type': 'suspect', 'message': 'why', " NODE "}}", "node n is suspect: why"},
    {"{'type': 'hold', 'message': 'why'}", "hold: why"},
    {"{'type': 'died', " NODE ", 'death': {'reason': 'preempted', 'expected': true, "
     "'message': 'why'}}}",
     "node n was preempted (expected): why"},
    {"{'type': 'amended', " NODE ", 'death': {'reason': 'later'}}}",
     "amended: node n died (unexpected)"},
};

START_TEST(event_reads_as_a_sentence)
{
    struct event *event = object_from(&event_shape, sentences[_i][0]);
    AUTO_BUF struct buf line = {0};
    event_describe(event, &line);
    ck_assert_str_eq(line.data, sentences[_i][1]);
    event_unref(event);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, cursor_survives_its_text, 0, 3);
    tcase_add_loop_test(tests, bad_cursor_is_refused_in_words_that_can_be_sent, 0,
                        COUNT(bad_cursors));
    tcase_add_test(tests, event_matches_before_or_after_its_change);
    tcase_add_loop_test(tests, event_reads_as_a_sentence, 0, COUNT(sentences));
}
