/* What the decoder skips, and what it refuses. */
#include "common/base/text.h"
#include "common/limits.h"
#include "tests/unit/wire/fixture.h"

#define BYTES(literal) (literal), sizeof(literal) - 1
#define NOT_WHOLE "not one whole msgpack value"
/* Each goes before a value. */
#define UNKNOWN_FIELD "\x92\244beat\x81\xa1x"
#define ERROR_TEXT "\x92\245error\x81\xa7message"

static struct message message;
static struct error error;

static bool decode_bytes(const void *data, size_t size)
{
    message_clear(&message);
    /* In a block of its own size, so that a sanitizer sees any read past the end. */
    AUTO_FREE char *copy = memcpy(xcalloc(size, 1), data, size);
    return message_decode(copy, size, &message, &error);
}

static bool decode(const char *json)
{
    AUTO_BUF struct buf bytes = packed(json);
    return decode_bytes(bytes.data, bytes.size);
}

static void assert_refused(bool decoded, const char *why)
{
    ck_assert_msg(!decoded, "expected \"%s\"", why);
    ck_assert_int_eq(error.code, ERROR_INVALID);
    assert_contains(error.message, why);
}

START_TEST(what_a_later_version_adds_is_skipped)
{
    ck_assert(decode("['later', {'id': 'anything'}]"));
    ck_assert_int_eq(message.type, MESSAGE_UNKNOWN);
    ck_assert(decode("['', {}]"));

    ck_assert(decode("['page', {'new': [1.5, -1, {'id': null}], 'id': 7, 'events': [{'seq': 3, "
                     "'type': 'later', 'node': {'id': '$a', 'new': {}, 'name': 'n', 'state': "
                     "'later', 'death': {'reason': 'later', 'expected': true}}}]}]"));
    ck_assert_int_eq(message.page.id, 7);
    const struct event *event = message.page.events.items[0];
    ck_assert(event->seq == 3 && event->type == EVENT_NONE);
    ck_assert_str_eq(event->node->name, "n");
    ck_assert_int_eq(event->node->state, STATE_NONE);
    ck_assert(event->node->death->reason == REASON_NONE && event->node->death->expected);
}

START_TEST(nil_and_zero_are_the_same_as_missing)
{
    ck_assert(decode("['request', {'id': 1, 'selector': null, 'all': false, 'count': 0}]"));
    AUTO_BUF struct buf bytes = {0}, plain = packed("['request', {'id': 1}]");
    message_encode(&message, &bytes);
    ck_assert(same_bytes(&bytes, &plain));
}

static const struct {
    const char *json, *why;
} bad_messages[] = {
    {"{}", "not an array of a type and a map"},
    {"['beat']", "not an array of a type and a map"},
    {"['beat', {}, {}]", "not an array of a type and a map"},
    {"[1, {}]", "not an array of a type and a map"},
    {"['beat', []]", "beat: a map is expected"},
    {"['beat', {'at': -1}]", "beat: at: it has the wrong type"},
    {"['beat', {'at': 1.0}]", "at: it has the wrong type"},
    {"['page', {'last': 1}]", "last: it has the wrong type"},
    {"['page', {'data': 'text'}]", "data: it has the wrong type"},
    {"['page', {'nodes': {}}]", "nodes: it has the wrong type"},
    {"['page', {'nodes': [null]}]", "nodes: a map is expected"},
    {"['page', {'nodes': [{'id': '$a'}]}]", "page: nodes: name is missing"},
    {"['page', {'deaths': [{'seq': 1}]}]", "deaths: node is missing"},
    {"['page', {'epoch': '$A'}]", "epoch: it must be 32 lower-case hex digits"},
    {"['page', {'epoch': '$aa'}]", "32 lower-case hex digits"},
    {"['page', {'epoch': ''}]", "32 lower-case hex digits"},
    {"['more', {'id': null}]", "id is missing"},
    {"['error', {'message': 'a\\u0000b'}]", "message: it has the wrong type"},
    {"['page', {'events': [{'before': {'a': 1}}]}]", "keys and values must be text"},
    {"['page', {'events': [{'before': {'a b': 'c'}}]}]", "before: "},
    {"['noted', {'node': {'resources': {'cpu': 0.5}}}]", "whole thousandths"},
    {"['noted', {'node': {'resources': {'cpu': 4611686018427387905}}}]", "resources: "},
};

START_TEST(bad_message_is_refused_with_the_place)
{
    assert_refused(decode(bad_messages[_i].json), bad_messages[_i].why);
}

static const struct {
    const char *data;
    size_t size;
    const char *why; /* NULL if it is fine */
} raw_messages[] = {
    {BYTES(""), NOT_WHOLE},
    {BYTES(UNKNOWN_FIELD "\x01\x01"), NOT_WHOLE},
    {BYTES(UNKNOWN_FIELD "\xc1"), "not msgpack"},
    /* Lengths that are announced and not there. */
    {BYTES("\xdd\xff\xff\xff\xff"), NOT_WHOLE},
    {BYTES(UNKNOWN_FIELD "\xdf\xff\xff\xff\xff"), NOT_WHOLE},
    {BYTES(UNKNOWN_FIELD "\xdf\x80\x00\x00\x00"), NOT_WHOLE},
    {BYTES(UNKNOWN_FIELD "\xdb\xff\xff\xff\xff"), NOT_WHOLE},
    {BYTES(UNKNOWN_FIELD "\xc6\xff\xff\xff\xff"), NOT_WHOLE},
    {BYTES(UNKNOWN_FIELD "\xc9\xff\xff\xff\xff\x01"), NOT_WHOLE},
    {BYTES(UNKNOWN_FIELD "\xdc\x00"), NOT_WHOLE},
    /* Kinds that no message uses yet, and longer forms than need be. */
    {BYTES(UNKNOWN_FIELD "\x93\xd4\x01x\xc7\x02\x01xy\xca\x00\x00\x00\x00"), NULL},
    {BYTES("\xdc\x00\x02\xd9\004beat\xde\x00\x02\x07\x07\242at\xd1\x00\x05"), NULL},
    {BYTES("\x92\244beat\x81\242at\xcf\x7f\xff\xff\xff\xff\xff\xff\xff"), NULL},
    {BYTES("\x92\244beat\x81\242at\xcf\x80\x00\x00\x00\x00\x00\x00\x00"), "wrong type"},
    {BYTES("\x92\244beat\x82\242at\x01\242at\x01"), "at is given twice"},
    {BYTES("\x92\xa4page\x81\246events\x91\x81\246before\x82\xa1k\xa1x\xa1k\xa1y"), "twice"},
    /* A stray byte, half a character, an overlong form, a surrogate, and past U+10FFFF. */
    {BYTES(ERROR_TEXT "\xa1\x80"), "wrong type"},
    {BYTES(ERROR_TEXT "\xa2\xe2\x82"), "wrong type"},
    {BYTES(ERROR_TEXT "\xa2\xc0\xaf"), "wrong type"},
    {BYTES(ERROR_TEXT "\xa3\xed\xa0\x80"), "wrong type"},
    {BYTES(ERROR_TEXT "\xa4\xf4\x90\x80\x80"), "wrong type"},
    {BYTES(ERROR_TEXT "\xa4\xf4\x8f\xbf\xbf"), NULL},
};

START_TEST(bytes_are_checked)
{
    bool decoded = decode_bytes(raw_messages[_i].data, raw_messages[_i].size);
    if (raw_messages[_i].why)
        assert_refused(decoded, raw_messages[_i].why);
    else
        ck_assert_msg(decoded && message.type != MESSAGE_UNKNOWN, "%s", error.message);
}

/* The message's array, its map and the innermost value each count as a level. */
static bool decode_levels(int levels)
{
    AUTO_BUF struct buf bytes = {0};
    buf_puts(&bytes, UNKNOWN_FIELD);
    for (int level = 3; level < levels; level++)
        buf_puts(&bytes, "\x91");
    buf_puts(&bytes, "\x01");
    return decode_bytes(bytes.data, bytes.size);
}

START_TEST(depth_is_limited)
{
    ck_assert(decode_levels(LIMIT_FRAME_DEPTH));
    assert_refused(decode_levels(LIMIT_FRAME_DEPTH + 1), "at most 16 levels");
    assert_refused(decode_levels(LIMIT_FRAME), "at most 16 levels");
}

/* The last character has four bytes, and `_i` of them are over the limit. */
START_TEST(long_message_is_cut_between_characters)
{
    int spaces = LIMIT_MESSAGE - 4 + _i;
    AUTO_FREE char *json = xasprintf("{'message': '%*s😀'}", spaces, "");
    struct goodbye *goodbye = object_from(&goodbye_shape, json);
    ck_assert_uint_eq(strlen(goodbye->message), _i ? spaces : LIMIT_MESSAGE);
    shape_free(&goodbye_shape, goodbye);
}

static void clear_message(void)
{
    message_clear(&message);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, clear_message);
    tcase_add_test(tests, what_a_later_version_adds_is_skipped);
    tcase_add_test(tests, nil_and_zero_are_the_same_as_missing);
    tcase_add_loop_test(tests, bad_message_is_refused_with_the_place, 0, COUNT(bad_messages));
    tcase_add_loop_test(tests, bytes_are_checked, 0, COUNT(raw_messages));
    tcase_add_test(tests, depth_is_limited);
    tcase_add_loop_test(tests, long_message_is_cut_between_characters, 0, 5);
}
