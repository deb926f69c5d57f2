/* A program with an option of every kind, in two tables. */
#pragma once

#include "common/config/options.h"
#include "common/wire/json.h"
#include "tests/unit/config/fixture.h"

static struct shared {
    bool json, all;
    millis timeout;
} shared;

static struct own {
    char *name, *folder, *head, *mirror;
    millis beat;
    int64_t count;
    int tls;
    struct text_list prefer, files;
    struct given_labels labels;
    struct resources *resources;
} own;

static const struct option_spec shared_table[] = {
    {"json", OPTION_INTO(FLAG, struct shared, json), .letter = 'j', .help = "print JSON"},
    {"all", OPTION_INTO(FLAG, struct shared, all), .letter = 'a', .help = "leave nothing out"},
    {"reconnect-timeout", OPTION_INTO(TIMEOUT, struct shared, timeout), .initial = "5s",
     .help = "how long to wait for the other side before giving up on it altogether"},
    {0},
};

static const char *const tls_modes[] = {"auto", "on", "off", NULL};

static const struct option_spec own_table[] = {
    {"name", OPTION_INTO(TEXT, struct own, name), .letter = 'n', .check = node_name_check,
     .help = "a name"},
    {"folder", OPTION_INTO(PATH, struct own, folder), .value = "DIR", .help = "a folder"},
    {"head", OPTION_INTO(COMMAS, struct own, head), .help = "addresses"},
    {"mirror", OPTION_INTO(OPTIONAL, struct own, mirror), .value = "SEL", .help = "keep a view"},
    {"beat", OPTION_INTO(DURATION, struct own, beat), .help = "how often"},
    {"count", OPTION_INTO(COUNT, struct own, count), .initial = "1", .least = 1, .most = 100,
     .help = "how many"},
    {"tls", OPTION_INTO(CHOICE, struct own, tls), .choices = tls_modes, .initial = "auto",
     .help = "encryption"},
    {"prefer", OPTION_INTO(TEXTS, struct own, prefer), .help = "a wish"},
    {"file", OPTION_INTO(PATHS, struct own, files), .help = "an input"},
    {"labels", OPTION_INTO(LABELS, struct own, labels), .help = "labels"},
    {"resources", OPTION_INTO(RESOURCES, struct own, resources), .help = "amounts"},
    {0},
};

static struct usage usage = {
    .name = "muster try",
    .synopsis = "[options] [A [B]]",
    .summary = "Tries things.\nNothing more.",
    .example = "muster try -n x\nmuster try --all",
    .most_arguments = 2,
    .is_daemon = true,
};

static struct options options;
static struct error error;

/* Forgets the last parse. */
static inline bool parse(const char *const words[])
{
    options_clear(&options);
    options_init(&options, &usage);
    options_add(&options, shared_table, &shared);
    options_add(&options, own_table, &own);
    return options_parse(&options, count_words(words), (char *const *)words, &error);
}

#define assert_parses(...) ck_assert_msg(parse(WORDS(__VA_ARGS__)), "%s", error.message)

/* `expected` is the option's value as JSON. */
static inline void assert_setting(const char *name, const char *expected)
{
    AUTO_JSON json_t *all = options_json(&options);
    AUTO_FREE char *text = json_into_text(json_incref(json_object_get(all, name)));
    ck_assert_str_eq(text, expected);
}
