#include <jansson.h>

#include "common/base/buf.h"
#include "common/label/index.h"
#include "common/limits.h"
#include "tests/unit/unit.h"

enum {
    SETS = 16
};

static struct error error;
static json_t *cases;
static struct labels *sets[SETS];
static struct label_index *indexed;

static void load_cases(void)
{
    cases = json_load_file(SOURCE_ROOT "/tests/cases/selectors.json", 0, NULL);
    json_t *all = json_object_get(cases, "labels");
    ck_assert_uint_eq(json_array_size(all), SETS);
    indexed = label_index_new();
    for (size_t i = 0; i < SETS; i++) {
        AUTO_FREE char *text = json_dumps(json_array_get(all, i), 0);
        sets[i] = labels_parse(text, &error);
        ck_assert_msg(sets[i], "%s", error.message);
        label_index_add(indexed, sets[i], &sets[i]);
    }
}

static void free_cases(void)
{
    label_index_free(indexed);
    for (size_t i = 0; i < SETS; i++)
        labels_unref(sets[i]);
    json_decref(cases);
}

static void note_match(void *item, void *bits)
{
    *(int *)bits += 1 << ((struct labels **)item - sets);
}

/* A bit for each set that matches, or -1 if the selector is refused. */
static int answer(const char *text)
{
    struct selector *selector = selector_parse(text, &error);
    if (!selector) {
        ck_assert_int_eq(error.code, ERROR_INVALID);
        return -1;
    }
    int scanned = 0, selected = 0;
    for (int i = 0; i < SETS; i++)
        scanned |= selector_matches(selector, sets[i]) << i;
    label_index_select(indexed, selector, note_match, &selected);
    ck_assert_msg(selected == scanned, "the index disagrees on %s", text);
    selector_free(selector);
    return scanned;
}

START_TEST(answers_are_those_of_kubernetes)
{
    json_t *all = json_object_get(cases, "cases");
    ck_assert_uint_gt(json_array_size(all), 0);
    for (size_t i = 0; i < json_array_size(all); i++) {
        const char *text = json_string_value(json_object_get(json_array_get(all, i), "selector"));
        json_t *matches = json_object_get(json_array_get(all, i), "matches");
        int expected = json_is_null(matches) ? -1 : 0;
        for (size_t j = 0; j < json_array_size(matches); j++)
            expected |= 1 << json_integer_value(json_array_get(matches, j));
        ck_assert_msg(answer(text) == expected, "wrong answer to \"%s\"", text);
    }
}

static const char *const synonyms[][2] = {
    {"gpu in (l4,,)", "gpu in (l4,)"},
    {"gpu in (,,,)", "gpu="},
    {"\tgpu\r\n=\nl4", "gpu=l4"},
    {"mem>007", "mem>7"},
    {"mem<9223372036854775807", "mem>0"},
    {"{}", ""},
    {"{\"gpu\":\"h100\"}", "gpu=h100"},
    {"{\"gpu\":\"!h100\"}", "gpu!=h100"},
    {"{\"gpu\":\"\"}", "gpu="},
    {"{\"gpu\":\"in(l4,a100)\"}", "gpu in (a100,l4)"},
    {"{\"gpu\":\"!IN( l4, a100 )\"}", "gpu notin (a100,l4)"},
    {"{\"gpu\":\"exists()\"}", "gpu"},
    {"{\"gpu\":\"!exists()\"}", "!gpu"},
    {"{\"in\":\"in\"}", "in=in"},
    {"{\"example.com/tier\":1.10}", "example.com/tier=1.10"},
    {" { \"spot\": true, \"zone\": \"!eu-2\" } ", "spot=true,zone!=eu-2"},
};

START_TEST(other_spellings_and_rays_form_mean_the_same)
{
    int expected = answer(synonyms[_i][1]);
    ck_assert_int_gt(expected, 0);
    ck_assert_int_eq(answer(synonyms[_i][0]), expected);
}

static const char *const refused[][2] = {
    {"zone=eu-1,", "column 11: expected a key, but found the end"},
    {"zone=eu-1 gpu", "column 11: expected a comma between terms, but found \"gpu\""},
    {"zone IN (a)", "column 6: expected one of =, ==, !=, in, notin, > and <"},
    {"zone in a", "column 9: expected values in parentheses"},
    {"zone in (a b)", "column 12: expected \",\" or \")\""},
    {"zone===a", "column 7: expected a value"},
    {"!zone=a", "column 6: expected a comma after \"!key\""},
    {"a,-b", "column 3: the key \"-b\": it must start"},
    {"a in (b,ü)", "column 9: the value \"ü\""},
    {"a=\x1b", "selector \"a=\\x1b\""},
    {"mem>=8", "column 5: expected a whole number"},
    {"mem>", "column 5: expected a whole number"},
    {"mem>-1", "column 5: expected a whole number"},
    {"mem>+1", "column 5: expected a whole number"},
    {"mem>9223372036854775808", "column 5: expected a whole number"},
    {"mem>0000000000000000000000000000000000000000000000000000000000000001", "the limit is 63"},
    {"{\"gpu\":\"a\"", "column 11 of the JSON"},
    {"{\"gpu\":[\"a\"]}", "column 8 of the JSON"},
    {"{\"g u\":\"a\"}", "column 2: the key"},
    {"{\"gpu\":\"a b\"}", "column 8: the value"},
    {"{\"gpu\":\"in(a\"}", "column 8: the list must end"},
    {"{\"gpu\":\"in(a)b\"}", "column 8: the list must end"},
    {"{\"gpu\":\"in()\"}", "column 8: a value is missing"},
    {"{\"gpu\":\"notin(a)\"}", "column 8: \"notin(a)\" is none of v, !v, in(a,b)"},
    {"{\"gpu\":\"!!a\"}", "column 8: \"!!a\" is none of"},
};

START_TEST(errors_give_the_column_and_the_rule)
{
    ck_assert_int_eq(answer(refused[_i][0]), -1);
    assert_contains(error.message, refused[_i][1]);
}

START_TEST(values_are_sorted_and_distinct)
{
    struct selector *selector = selector_parse("a in (c,b,c,,b)", &error);
    ck_assert_uint_eq(selector->terms[0].value_count, 3);
    ck_assert_str_eq(selector->terms[0].values[0], "");
    ck_assert_str_eq(selector->terms[0].values[1], "b");
    ck_assert_str_eq(selector->terms[0].values[2], "c");
    selector_free(selector);
}

START_TEST(a_value_too_large_for_a_number_is_none)
{
    const struct term positive = {.op = TERM_GREATER};
    ck_assert(term_matches(&positive, "9223372036854775807"));
    ck_assert(!term_matches(&positive, "9223372036854775808"));
    ck_assert(!term_matches(&(struct term){.op = TERM_LESS, .number = 1}, ""));
}

static int answer_repeated(const char *start, const char *term, int count, const char *end)
{
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, start);
    for (int i = 0; i < count; i++)
        buf_printf(&text, "%s%s", i ? "," : "", term);
    buf_puts(&text, end);
    return answer(text.data);
}

START_TEST(terms_and_size_stop_at_their_limits)
{
    const char *ray = "\"gpu\":\"exists()\"";
    ck_assert_int_eq(answer_repeated("", "gpu", LIMIT_SELECTOR_TERMS, ""), answer("gpu"));
    ck_assert_int_eq(answer_repeated("{", ray, LIMIT_SELECTOR_TERMS, "}"), answer("gpu"));
    ck_assert_int_eq(answer_repeated("", "gpu", LIMIT_SELECTOR_TERMS + 1, ""), -1);
    assert_contains(error.message, "more terms than the limit of 256");
    ck_assert_int_eq(answer_repeated("{", ray, LIMIT_SELECTOR_TERMS + 1, "}"), -1);

    int values = (int)(LIMIT_SELECTOR_SIZE - strlen("mem in (")) / 2;
    ck_assert_int_eq(answer_repeated("mem in (", "8", values, ")"), answer("mem=8"));
    ck_assert_int_eq(answer_repeated("mem in (", "8", values, ") "), -1);
    assert_contains(error.message, "65537 bytes, and the limit is 64 KiB");
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, load_cases, free_cases);
    tcase_add_test(tests, answers_are_those_of_kubernetes);
    tcase_add_loop_test(tests, other_spellings_and_rays_form_mean_the_same, 0, COUNT(synonyms));
    tcase_add_loop_test(tests, errors_give_the_column_and_the_rule, 0, COUNT(refused));
    tcase_add_test(tests, values_are_sorted_and_distinct);
    tcase_add_test(tests, a_value_too_large_for_a_number_is_none);
    tcase_add_test(tests, terms_and_size_stop_at_their_limits);
}
