#include "common/config/yaml_tree.h"

#include "common/limits.h"
#include "tests/unit/config/fixture.h"

static struct error error;

static void show(const struct yaml_value *value, struct buf *out)
{
    if (value->text) {
        buf_puts(out, value->text);
        return;
    }
    buf_puts(out, value->kind == YAML_MAP ? "{" : "[");
    for (size_t i = 0; i < value->count; i++) {
        buf_puts(out, i ? " " : "");
        if (value->entries[i].key)
            buf_printf(out, "%s=", value->entries[i].key->text);
        show(value->entries[i].value, out);
    }
    buf_puts(out, value->kind == YAML_MAP ? "}" : "]");
}

static const struct sample {
    const char *data;
    size_t size;
    const char *expected;
} accepted[] = {
    {BYTES("a: [007, NO, 1e3, ~]\nb: {c: 12.10}"), "{a=[007 NO 1e3 ~] b={c=12.10}}"},
    {BYTES(""), ""},
    {BYTES("---\n---\na: 1\n...\n---\n# end\n"), "{a=1}"},
    {BYTES("%YAML 1.1\n---\na: !!str 1"), "{a=1}"},
    {BYTES("a: 1\nb: 2\na: '1'"), "{a=1 b=2}"},
    {BYTES("a: &x [1]\nb: *x\nc: &x 2\nd: *x"), "{a=[1] b=[1] c=2 d=2}"},
    {BYTES("&k a: 1\nb: {*k : 2}"), "{a=1 b={a=2}}"},
    {BYTES("- &x {a: 1, b: 1}\n- {<<: *x, a: 2}"), "[{a=1 b=1} {a=2 b=1}]"},
    {BYTES("<<: [{a: 1}, {a: 2, b: 2, <<: {c: 3}}]"), "{a=1 b=2 c=3}"},
    {BYTES("'<<': 1"), "{<<=1}"},
    {BYTES("a: 1\n\t\n\t# note\nb:\t2\t# note"), "{a=1 b=2}"},
    {BYTES("{\n\t\"a\": \"\\u00e9\\/\",\n\t\"b\":[1,2,]\n}"), "{a=\xc3\xa9/ b=[1 2]}"},
    {BYTES("a: |\r\n  x\r\n  y\rb: 1"), "{a=x\ny\n b=1}"},
    {BYTES("\xef\xbb\xbfx: 1\n\xef\xbb\xbfy: 2\n"), "{x=1 y=2}"},
    {BYTES("\xff\xfex\0\xe9\0\xac\x20\x3d\xd8\x00\xde"), "x\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"},
    {BYTES("\xfe\xff\0x\0\xe9\x20\xac\xd8\x3d\xde\x00"), "x\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"},
};

START_TEST(reads)
{
    AUTO_YAML struct yaml_value *root =
        yaml_tree_parse("f", accepted[_i].data, accepted[_i].size, &error);
    ck_assert_msg(root, "%s", error.message);
    AUTO_BUF struct buf shown = {0};
    show(root, &shown);
    ck_assert_str_eq(buf_text(&shown), accepted[_i].expected);
}

static const struct sample refused[] = {
    {BYTES("a: 1\nb: 2\na: 3"), "f:3: \"a\" is given twice, on lines 1 and 3"},
    {BYTES("a: [1]\na: [2]"), "f:2: \"a\" is given twice"},
    {BYTES("a: 1\n---\nb: 2"), "f:3: a second document"},
    {BYTES("a: *.example.com"), "f:1: "},
    {BYTES("a: 1\nb: *x"), "f:2: the alias \"x\""},
    {BYTES("&x [*x]"), "f:1: the alias \"x\""},
    {BYTES("<<: 1"), "f:1: << takes a map"},
    {BYTES("a: 1\nb: {{ zone }}"), "f:2: a key must be text"},
    {BYTES("a: !spot"), "f:1: YAML reads \"!spot\" as a tag"},
    {BYTES("a: !!binary eA=="), "as a tag"},
    {BYTES("%TAG ! x\n---\na: 1"), "f:1: tags are not supported"},
    {BYTES("a: \"x\\0y\""), "f:1: a text cannot hold a NUL"},
    {BYTES("a: 1\nb: \0"), "f:2: a NUL byte"},
    {BYTES("a\0:\0 \0x\0"), "UTF-16 without a byte-order mark"},
    {BYTES("\xff\xfe\0\0a\0\0\0"), "UTF-32"},
    {BYTES("a: 1\r\nb: 2\r# Z\xfcrich"), "f:3: this line is not UTF-8"},
    {BYTES("\xff\xfex\0\n\0\x3d\xd8x\0"), "f:2: this line is not UTF-16"},
    {BYTES("\xff\xfex\0y"), "f:1: this line is not UTF-16"},
    {BYTES("a: \xc3\xa9\xc3\xa9\xc3\xa9\nb: \x1b\nc: 1"),
     "f:2: control characters are not allowed (U+001B)"},
    {BYTES("a:\n\tb: 1"), "f:2: this line is indented with a tab"},
    {BYTES("a:\n  b: 1\n  \tc: 2"), "f:3: this line is indented with a tab"},
    {BYTES("a: 1\nb:2\nc: 3"), "f:2: a space is missing after the colon in \"b:2\""},
    {BYTES("a: 1\nb:2"), "f:2: a space is missing"},
    {BYTES("b:2\n\nc: 3"), "f:1: a space is missing"},
    {BYTES("b:2\n# note\nc: 3"), "f:1: a space is missing"},
    {BYTES("a: 1\nb = 2\n"), "f:2: \"b = 2\" is not YAML"},
    {BYTES("a: 1\nb\nc: 3"), "f:2: could not find expected ':' in \"b\""},
    {BYTES("a: |\n  X=1 run\nb: @c"), "f:3: found character that cannot start any token"},
    {BYTES("a: 1\nb: x: y"), "f:2: mapping values are not allowed in this context in \"b: x: y\""},
    {BYTES("a: 1\nb: 'x\nc: 3\n"), "f:2: found unexpected end of stream"},
    {BYTES("a: 1\nb: [x,\n y\n"), "f:2: did not find expected ',' or ']'"},
    {BYTES("{\n\t\"a\": \"1\"\n\t\"b\": \"2\"\n}"), "f:3: did not find expected ',' or '}'"},
    {BYTES("```yaml\na: 1\n```"), "f:1: ``` is Markdown"},
    {BYTES("// note\n{\n  \"a\": 1\n}"), "f:1: a comment starts with #, not //"},
    {BYTES("{\n  /* note */\n  \"a\": 1\n}"), "f:2: a comment starts with #"},
    {BYTES("a: 1\nb:\xc2\xa0x\n"), "no-break space"},
};

START_TEST(refuses)
{
    ck_assert(!yaml_tree_parse("f", refused[_i].data, refused[_i].size, &error));
    assert_invalid(error, refused[_i].expected);
}

START_TEST(values_know_their_lines_and_quotes)
{
    AUTO_YAML struct yaml_value *root = yaml_tree_parse(
        "f", BYTES("# note\r\na:\r\n\r\n  - x\r\nb: 'null'\r\nc: null\r\n"), &error);
    ck_assert_int_eq(root->entries[0].key->line, 2);
    ck_assert_int_eq(yaml_tree_get(root, "a")->entries[0].value->line, 4);
    ck_assert(!yaml_tree_is_null(yaml_tree_get(root, "b")));
    ck_assert(yaml_tree_is_null(yaml_tree_get(root, "c")));
    ck_assert(!yaml_tree_get(root, "d") && !yaml_tree_get(yaml_tree_get(root, "a"), "x"));

    ck_assert(yaml_tree_expect("f", yaml_tree_get(root, "c"), YAML_MAP, "c", &error));
    ck_assert(!yaml_tree_expect("f", yaml_tree_get(root, "a"), YAML_TEXT, "a", &error));
    assert_invalid(error, "f:4: a must be a single value, not a list");
}

static bool parses(const struct buf *text)
{
    AUTO_YAML struct yaml_value *root = yaml_tree_parse("f", text->data, text->size, &error);
    return root != NULL;
}

static void repeat(struct buf *out, const char *text, int times)
{
    for (int i = 0; i < times; i++)
        buf_puts(out, text);
}

/* Each of these runs at its limit, with _i of 0, and then one over. */
#define assert_limit(text, part) \
    do { \
        ck_assert_msg(parses(text) == !_i, "%s", error.message); \
        if (_i) \
            assert_invalid(error, part); \
    } while (0)

START_TEST(size_limit)
{
    AUTO_BUF struct buf text = {0};
    repeat(&text, "x", LIMIT_YAML_SIZE + _i);
    assert_limit(&text, "limit of 1 MiB");
}

START_TEST(depth_limit)
{
    AUTO_BUF struct buf text = {0};
    repeat(&text, "{a: ", LIMIT_YAML_DEPTH + _i);
    repeat(&text, "}", LIMIT_YAML_DEPTH + _i);
    assert_limit(&text, "limit of 32 levels");
}

START_TEST(depth_limit_through_an_alias)
{
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "- &two [[x]]\n");
    repeat(&text, "- ", LIMIT_YAML_DEPTH - 2 + _i);
    buf_puts(&text, "*two");
    assert_limit(&text, "f:2: nested deeper");
}

START_TEST(value_limit)
{
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "- &three [x, x]\n");
    repeat(&text, "- *three\n", (LIMIT_YAML_VALUES - 4) / 3);
    repeat(&text, "- x\n", (LIMIT_YAML_VALUES - 4) % 3 + _i);
    assert_limit(&text, "limit of 100000 values");
}

START_TEST(text_limit)
{
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "- &long ");
    repeat(&text, "x", KIB);
    repeat(&text, "\n- *long", LIMIT_YAML_TEXT / KIB - 1);
    repeat(&text, "\n- x", _i);
    assert_limit(&text, "limit of 4 MiB of text");
}

START_TEST(aliases_cannot_explode)
{
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "- &a {x: 1}\n");
    repeat(&text, _i ? "- &a {<<: [*a, *a, *a, *a]}\n" : "- &a [*a, *a, *a, *a]\n", 30);
    ck_assert(!parses(&text));
    assert_invalid(error, "with aliases expanded");
}

START_TEST(a_file_of_brackets_stops_at_the_depth_limit)
{
    AUTO_BUF struct buf text = {0};
    repeat(&text, "[", LIMIT_YAML_SIZE);
    ck_assert(!parses(&text));
    assert_invalid(error, "32 levels");
}

void add_tests(TCase *tests)
{
    add_table_test(tests, reads, accepted);
    add_table_test(tests, refuses, refused);
    tcase_add_test(tests, values_know_their_lines_and_quotes);
    tcase_add_loop_test(tests, size_limit, 0, 2);
    tcase_add_loop_test(tests, depth_limit, 0, 2);
    tcase_add_loop_test(tests, depth_limit_through_an_alias, 0, 2);
    tcase_add_loop_test(tests, value_limit, 0, 2);
    tcase_add_loop_test(tests, text_limit, 0, 2);
    tcase_add_loop_test(tests, aliases_cannot_explode, 0, 2);
    tcase_add_test(tests, a_file_of_brackets_stops_at_the_depth_limit);
}
