#include "tests/unit/config/sample_options.h"

START_TEST(defaults_are_set_but_not_given)
{
    assert_parses("--count", "1");
    ck_assert_int_eq(shared.timeout, 5 * SECOND);
    ck_assert(!own.name && !own.mirror && !shared.json && !options.check && !options.answer);
    ck_assert(options_given(&options, "count") && !options_given(&options, "reconnect-timeout"));
}

static const struct {
    const char *words[6];
    const char *name, *json;
} accepted[] = {
    {{"p", "--json"}, "json", "true"},
    {{"p", "--json", "--json=false"}, "json", "false"},
    {{"p", "-aj"}, "json", "true"},
    {{"p", "--name", "x"}, "name", "\"x\""},
    {{"p", "--name=x", "--name=y"}, "name", "\"y\""},
    {{"p", "-n", "x"}, "name", "\"x\""},
    {{"p", "-anx"}, "name", "\"x\""},
    {{"p", "-n=x"}, "name", "\"x\""},
    {{"p", "--folder", "z\xfc"}, "folder", "\"z\xef\xbf\xbd\""},
    {{"p", "--mirror", "argument"}, "mirror", "\"\""},
    {{"p", "--mirror=a=b"}, "mirror", "\"a=b\""},
    {{"p", "--beat", "1.5m"}, "beat", "\"1m30s\""},
    {{"p", "--reconnect-timeout", "forever"}, "reconnect-timeout", "\"never\""},
    {{"p", "--count", "100"}, "count", "100"},
    {{"p", "--count", "010"}, "count", "10"},
    {{"p", "--tls", "OFF"}, "tls", "\"off\""},
    {{"p", "--prefer", "-a", "--prefer=--b", "--prefer="}, "prefer", "[\"-a\", \"--b\", \"\"]"},
    {{"p", "--labels", "a=1,b=1", "--labels", "{\"a\":2}"},
     "labels",
     "{\"a\": \"2\", \"b\": \"1\"}"},
    {{"p", "--resources", "a=1,b=2", "--resources", "a=0.1"},
     "resources",
     "{\"a\": 0.1, \"b\": 2}"},
};

START_TEST(reads)
{
    ck_assert_msg(parse(accepted[_i].words), "%s", error.message);
    assert_setting(accepted[_i].name, accepted[_i].json);
    ck_assert(options_given(&options, accepted[_i].name));
}

static const struct {
    const char *words[5];
    const char *message;
} refused[] = {
    {{"p", "--lables=a=1"}, "unknown option \"--lables\"; did you mean --labels?"},
    {{"p", "--reconnect", "1s"}, "did you mean --reconnect-timeout?"},
    {{"p", "--timeout", "1s"}, "did you mean --reconnect-timeout?"},
    {{"p", "-name", "x"}, "unknown option \"-name\"; did you mean --name?"},
    {{"p", "--zebra", "--yak"}, "unknown option \"--zebra\"; see muster try --help"},
    {{"p", "-hz"}, "unknown option \"-hz\""},
    {{"p", "--\x1b[2J"}, "\"--\\x1b[2J\""},
    {{"p", "--name"}, "--name needs a value"},
    {{"p", "--tls", "--json"}, "--tls needs a value, as in --tls=auto|on|off"},
    {{"p", "--name", "a b", "--count=0"}, "--name: the node name \"a b\""},
    {{"p", "--json=maybe"}, "--json: \"maybe\" is neither true nor false"},
    {{"p", "--folder="}, "--folder: the path is empty"},
    {{"p", "--beat", "never"}, "--beat: this cannot be never"},
    {{"p", "--beat", "soon"}, "--beat: "},
    {{"p", "--count", "0"}, "the least is 1"},
    {{"p", "--count", "-1"}, "the least is 1"},
    {{"p", "--count", "101"}, "the most is 100"},
    {{"p", "--count", "99999999999999999999"}, "too large"},
    {{"p", "--count", "1e3"}, "not a whole number"},
    {{"p", "--count="}, "not a whole number"},
    {{"p", "--tls", "perhaps"}, "--tls: \"perhaps\" is not one of auto, on, off"},
    {{"p", "--labels", "a"}, "--labels: "},
    {{"p", "--resources", "cpu=many"}, "--resources: "},
    {{"p", "a", "b", "c"}, "unexpected argument \"c\""},
};

START_TEST(refuses)
{
    ck_assert(!parse(refused[_i].words));
    assert_invalid(error, refused[_i].message);
}

START_TEST(flags_may_stand_between_arguments)
{
    assert_parses("-", "--count", "3", "--", "--json");
    ck_assert(own.count == 3 && !shared.json && !options.command);
    ck_assert_uint_eq(options.arguments.count, 2);
    ck_assert_str_eq(options.arguments.items[0], "-");
    ck_assert_str_eq(options.arguments.items[1], "--json");
}

START_TEST(a_command_is_left_alone)
{
    usage.takes_command = true;
    const char *const *words = WORDS("a", "--", "ls", "--help", "--");
    ck_assert(parse(words));
    ck_assert_ptr_eq(options.command, words + 3);
    ck_assert(!options.answer && options.arguments.count == 1);
    assert_parses("--");
    ck_assert(!options.command);
    ck_assert(!parse(WORDS("a", "b", "ls")));
    assert_invalid(error, "a command goes after --");
}

START_TEST(a_missing_argument_shows_the_synopsis)
{
    usage.least_arguments = 1;
    ck_assert(!parse(WORDS("--all")));
    assert_invalid(error, "muster try [options] [A [B]]");
}

START_TEST(json_is_known_even_after_an_error)
{
    ck_assert(!parse(WORDS("--zebra", "--count=0", "--json")));
    ck_assert(shared.json);
}

START_TEST(only_daemons_have_config_and_check)
{
    assert_parses("--check");
    AUTO_JSON json_t *settings = options_json(&options);
    ck_assert(options.check && !json_object_get(settings, "check"));
    usage.is_daemon = false;
    ck_assert(!parse(WORDS("--check")));
}

START_TEST(help_and_version_win_over_errors)
{
    assert_parses("--zebra", "--config", "absent", "--version");
    ck_assert_str_eq(options.answer, "muster " MUSTER_VERSION "\n");
    assert_parses("--count=0", "-h");
    assert_contains(options.answer, "Usage: ");
}

START_TEST(help_is_laid_out)
{
    assert_parses("--help");
    const char *const parts[] = {
        "Usage: muster try [options] [A [B]]\n\nTries things.\nNothing more.\n\nOptions:\n",
        "\n  -j, --json                print JSON\n",
        ("\n      --reconnect-timeout DURATION|never\n"
         "                            how long to wait for the other side before giving up\n"
         "                            on it altogether (default: 5s)\n"),
        "\n      --mirror[=SEL]        keep a view\n",
        "\n      --tls auto|on|off     encryption (default: auto)\n",
        "\n      --file PATH           an input (repeatable)\n",
        "\n\nExample:\n  muster try -n x\n  muster try --all\n",
    };
    for (size_t i = 0; i < COUNT(parts); i++)
        assert_contains(options.answer, parts[i]);
}

START_TEST(clearing_frees_what_the_caller_put_in)
{
    assert_parses("--prefer", "a", "--labels", "a=1", "--resources", "a=1");
    own.name = xstrdup("computed");
    assert_setting("name", "\"computed\"");
    options_clear(&options);
    ck_assert(!own.name && !own.prefer.count && !own.labels.in_flags && !own.resources);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, defaults_are_set_but_not_given);
    add_table_test(tests, reads, accepted);
    add_table_test(tests, refuses, refused);
    tcase_add_test(tests, flags_may_stand_between_arguments);
    tcase_add_test(tests, a_command_is_left_alone);
    tcase_add_test(tests, a_missing_argument_shows_the_synopsis);
    tcase_add_test(tests, json_is_known_even_after_an_error);
    tcase_add_test(tests, only_daemons_have_config_and_check);
    tcase_add_test(tests, help_and_version_win_over_errors);
    tcase_add_test(tests, help_is_laid_out);
    tcase_add_test(tests, clearing_frees_what_the_caller_put_in);
}
