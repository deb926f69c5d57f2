#include "common/limits.h"
#include "tests/unit/config/sample_options.h"

static bool parse_file(const char *text)
{
    put_file("etc/c.yaml", text);
    return parse(WORDS("--config", "etc/c.yaml"));
}

static const struct {
    const char *text, *name, *json;
} accepted[] = {
    {"", "count", "1"},
    {"count:\nname: ~\nhead: []", "head", "null"},
    {"Reconnect_TIMEOUT: 90", "reconnect-timeout", "\"1m30s\""},
    {"name: 007", "name", "\"007\""},
    {"name: 'null'", "name", "\"null\""},
    {"json: Yes", "json", "true"},
    {"tls: off", "tls", "\"off\""},
    {"tls: true", "tls", "\"on\""},
    {"mirror: true", "mirror", "\"\""},
    {"mirror: false", "mirror", "null"},
    {"mirror: 'on'", "mirror", "\"on\""},
    {"head: a:1,b:2", "head", "\"a:1,b:2\""},
    {"head:\n- a:1\n- '[::1]:2'", "head", "\"a:1,[::1]:2\""},
    {"prefer: a", "prefer", "[\"a\"]"},
    {"prefer: [a, b]", "prefer", "[\"a\", \"b\"]"},
    {"folder: ../state", "folder", "\"etc/../state\""},
    {"file: [a, /b]", "file", "[\"etc/a\", \"/b\"]"},
    {"labels: {Zone_A: NO, spot: }", "labels", "{\"Zone_A\": \"NO\", \"spot\": \"\"}"},
    {"labels: a=1,b=2", "labels", "{\"a\": \"1\", \"b\": \"2\"}"},
    {"labels: '{\"a\": 1}'", "labels", "{\"a\": \"1\"}"},
    {"labels: [a=1, {b: 2}]", "labels", "{\"a\": \"1\", \"b\": \"2\"}"},
    {"site: &s {a: 1}\nlabels: {<<: *s}", "labels", "{\"a\": \"1\"}"},
    {"resources: {cpu: 500m, memory: 1Ki}", "resources", "{\"cpu\": 0.5, \"memory\": 1024}"},
    {"resources: gpu=2", "resources", "{\"gpu\": 2}"},
};

START_TEST(reads)
{
    ck_assert_msg(parse_file(accepted[_i].text), "%s", error.message);
    assert_setting(accepted[_i].name, accepted[_i].json);
}

static const char *const refused[][2] = {
    {"name: x\nlables: {}", "etc/c.yaml:2: unknown key \"lables\"; did you mean labels?"},
    {"reconnectTimeout: 1", "did you mean reconnect-timeout?"},
    {"--name: x", "did you mean name?"},
    {"zebra: 1",
     "etc/c.yaml:1: unknown key \"zebra\"; the keys are the options in muster try --help"},
    {"config: other.yaml", "etc/c.yaml:1: --config works only as a flag"},
    {"name: x\n\nNAME: y", "etc/c.yaml:3: name is given twice, on lines 1 and 3"},
    {"\ncount: 0", "etc/c.yaml:2: count: \"0\" is too small"},
    {"name: a b", "etc/c.yaml:1: name: the node name"},
    {"name: [a]", "etc/c.yaml:1: name must be a single value, not a list"},
    {"head: [[::1]]", "etc/c.yaml:1: "},
    {"prefer:\n- a\n- b: c", "etc/c.yaml:3: prefer must be a single value"},
    {"labels:\n  a: 1\n  b: x y", "etc/c.yaml:3: label b"},
    {"labels:\n  zone:eu-1", "etc/c.yaml:2: a space is missing"},
    {"labels:\n\xc2\xa0\xc2\xa0zone: eu-1", "no-break space"},
    {"resources:\n  cpu: 1\n  gpu: many", "etc/c.yaml:3: resources: "},
    {"resources:\n  gpu: [1]", "etc/c.yaml:2: a resource's amount must be a single value"},
    {"resources: 8", "etc/c.yaml:1: resources must be a map"},
    {"name=x", "etc/c.yaml:1: \"name=x\" is not YAML"},
    {"- name: x", "the configuration must be a map"},
};

START_TEST(refuses)
{
    ck_assert(!parse_file(refused[_i][0]));
    assert_invalid(error, refused[_i][1]);
}

START_TEST(flags_win_wherever_they_stand)
{
    put_file("c.yaml", "name: file\ncount: 7\njson: true\nprefer: a\nbeat:\n"
                       "labels: {a: 1, b: 1}\nresources: {cpu: 1, gpu: 1}");
    assert_parses("--name=flag", "--prefer=b", "--labels=a=2", "--config", "c.yaml", "--json=no",
                  "--resources=gpu=2");
    ck_assert_str_eq(own.name, "flag");
    ck_assert(own.count == 7 && !shared.json);
    ck_assert(options_given(&options, "count") && !options_given(&options, "beat"));
    assert_setting("prefer", "[\"a\", \"b\"]");
    assert_setting("resources", "{\"cpu\": 1, \"gpu\": 2}");
    assert_labels(own.labels.in_file, "a=1,b=1");
    assert_labels(own.labels.in_flags, "a=2");
}

START_TEST(a_second_parse_keeps_nothing_of_the_first)
{
    ck_assert(parse_file("count: 7\nprefer: a"));
    ck_assert(parse_file("prefer: b"));
    ck_assert_int_eq(own.count, 1);
    assert_setting("prefer", "[\"b\"]");
}

START_TEST(a_pipe_survives_a_reload_and_has_no_folder)
{
    AUTO_FREE char *path = put_pipe("folder: state");
    for (int i = 0; i < 2; i++) {
        assert_parses("--config", path);
        ck_assert_str_eq(own.folder, "state");
    }
}

START_TEST(a_missing_file_is_bad_input)
{
    ck_assert(!parse(WORDS("--config", "absent.yaml")));
    assert_invalid(error, "--config: cannot read absent.yaml");
}

START_TEST(the_json_reads_back_as_a_file)
{
    assert_parses("-anx", "--folder=/f", "--mirror", "--beat=250ms", "--reconnect-timeout=never",
                  "--tls=off", "--prefer=!a", "--labels=a=", "--resources=gpu=0.1,memory=64Gi");
    AUTO_FREE char *first = json_into_text(options_json(&options));
    ck_assert_msg(parse_file(first), "%s", error.message);
    AUTO_FREE char *second = json_into_text(options_json(&options));
    ck_assert_str_eq(second, first);
}

START_TEST(resource_limit)
{
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "resources:\n");
    append_numbered(&text, LIMIT_RESOURCES, "  r%d: 1\n");
    ck_assert(parse_file(text.data));
    buf_puts(&text, "  more: 1\n");
    ck_assert(!parse_file(text.data));
    assert_invalid(error, "etc/c.yaml:66: resources: there are 65 resources, and the limit is 64");
}

void add_tests(TCase *tests)
{
    use_scratch(tests);
    add_table_test(tests, reads, accepted);
    add_table_test(tests, refuses, refused);
    tcase_add_test(tests, flags_win_wherever_they_stand);
    tcase_add_test(tests, a_second_parse_keeps_nothing_of_the_first);
    tcase_add_test(tests, a_pipe_survives_a_reload_and_has_no_folder);
    tcase_add_test(tests, a_missing_file_is_bad_input);
    tcase_add_test(tests, the_json_reads_back_as_a_file);
    tcase_add_test(tests, resource_limit);
}
