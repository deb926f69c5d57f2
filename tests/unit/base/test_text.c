#include "common/base/text.h"
#include "tests/unit/unit.h"

#define REPLACEMENT "\xef\xbf\xbd"

static const struct {
    const char *text;
    bool valid;
} encodings[] = {
    {"", true},
    {"zürich 東京 🙂", true},
    {"\xc2\x80", true},
    {"\xed\x9f\xbf", true},
    {"\xf4\x8f\xbf\xbf", true},
    {"z\xfcrich", false},        /* Latin-1 */
    {"\x80", false},             /* no lead */
    {"\xe6\x9d", false},         /* cut short */
    {"\xc1\xbf", false},         /* overlong */
    {"\xe0\x9f\xbf", false},     /* overlong */
    {"\xf0\x8f\xbf\xbf", false}, /* overlong */
    {"\xed\xa0\x80", false},     /* a surrogate */
    {"\xf4\x90\x80\x80", false}, /* past U+10FFFF */
};

START_TEST(only_utf8_is_valid_and_cleaning_makes_it_so)
{
    const char *text = encodings[_i].text;
    ck_assert_int_eq(text_valid(text, strlen(text)), encodings[_i].valid);
    AUTO_FREE char *clean = text_clean(text, 100);
    ck_assert(text_valid(clean, strlen(clean)));
    ck_assert_int_eq(text_equal(clean, text), encodings[_i].valid);
}

START_TEST(validity_covers_exactly_the_given_bytes)
{
    ck_assert(!text_valid("a\0b", 3));
    ck_assert(!text_valid("ü", 1));
    ck_assert(text_valid("a\xff", 1));
}

static const struct {
    const char *text;
    size_t limit;
    const char *clean;
} cuts[] = {
    {"abc", 3, "abc"},
    {"abcd", 3, "abc"},
    {"abc", 0, ""},
    {"a🙂", 4, "a"},
    {"a🙂", 5, "a🙂"},
    {"a\xff", 3, "a"},
    {"a\xffz", 5, "a" REPLACEMENT "z"},
};

START_TEST(cleaning_cuts_between_characters)
{
    AUTO_FREE char *clean = text_clean(cuts[_i].text, cuts[_i].limit);
    ck_assert_str_eq(clean, cuts[_i].clean);
}

START_TEST(controls_are_escaped_and_letters_are_not)
{
    /* A right-to-left override, kept out of a literal for the sake of whoever reads this file. */
    const unsigned char override[] = {0xe2, 0x80, 0xae, 0};
    AUTO_BUF struct buf out = {0};
    text_escape(&out, "ü\n\r\t\x1b[2J\x7f\xc2\x9b\xff東");
    text_escape(&out, (const char *) override);
    ck_assert_str_eq(buf_text(&out), "ü\\n\\r\\t\\x1b[2J\\x7f\\u009b\\xff東\\u202e");
}

START_TEST(a_quote_is_short_whole_and_harmless)
{
    ck_assert_str_eq(text_quote("a\nb").text, "\"a\\nb\"");
    ck_assert_str_eq(text_quote("").text, "\"\"");
    for (int shift = 0; shift < 6; shift++) {
        AUTO_BUF struct buf text = {0};
        buf_printf(&text, "%*s", shift, "");
        for (int i = 0; i < 100; i++)
            buf_puts(&text, "\xc2\x9b");
        assert_contains(text_quote(text.data).text, "\\u009b...\"");
    }
}

START_TEST(trimming_keeps_inner_blanks)
{
    AUTO_FREE char *inner = text_trim(" \ta b\r\n,c", 7);
    AUTO_FREE char *blank = text_trim("  ", 2);
    ck_assert_str_eq(inner, "a b");
    ck_assert_str_eq(blank, "");
}

static const char *const words[] = {"labels", "labels-file", "listen", "name", "gpu", "a", NULL};
static const struct {
    const char *word;
    const char *nearest;
} slips[] = {
    {"label", "labels"}, {"lables", "labels"}, {"LISTEN", "listen"}, {"labels_fle", "labels-file"},
    {"nmae", "name"},    {"gpus", "gpu"},      {"A", "a"},           {"b", NULL},
    {"", NULL},          {"heartbeat", NULL},
};

START_TEST(a_slip_finds_its_word)
{
    ck_assert_pstr_eq(text_nearest(words, slips[_i].word), slips[_i].nearest);
}

START_TEST(a_huge_word_is_near_nothing)
{
    AUTO_FREE char *huge = xasprintf("%05000d", 0);
    ck_assert_ptr_null(text_nearest((const char *[]){huge, NULL}, huge + 1));
    ck_assert_ptr_null(text_nearest((const char *[]){huge, NULL}, "00"));
}

START_TEST(finding_and_comparing_are_exact)
{
    ck_assert_int_eq(text_find(words, "listen"), 2);
    ck_assert_int_eq(text_find(words, "Listen"), -1);
    ck_assert(text_equal(NULL, NULL));
    ck_assert(!text_equal(NULL, ""));
    ck_assert(!text_equal("", NULL));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_utf8_is_valid_and_cleaning_makes_it_so, 0, COUNT(encodings));
    tcase_add_test(tests, validity_covers_exactly_the_given_bytes);
    tcase_add_loop_test(tests, cleaning_cuts_between_characters, 0, COUNT(cuts));
    tcase_add_test(tests, controls_are_escaped_and_letters_are_not);
    tcase_add_test(tests, a_quote_is_short_whole_and_harmless);
    tcase_add_test(tests, trimming_keeps_inner_blanks);
    tcase_add_loop_test(tests, a_slip_finds_its_word, 0, COUNT(slips));
    tcase_add_test(tests, a_huge_word_is_near_nothing);
    tcase_add_test(tests, finding_and_comparing_are_exact);
}
