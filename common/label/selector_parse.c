/*
 * Kubernetes' grammar, where a word is whatever stands between blanks and marks:
 *
 *     selector = [ term { "," term } ]
 *     term     = [ "!" ] key | key ( "=" | "==" | "!=" ) [ value ] | key ( ">" | "<" ) number
 *              | key ( "in" | "notin" ) "(" [ value ] { "," [ value ] } ")"
 *
 * and Ray's, which is a JSON object with one term for each member.
 */
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/label/pairs.h"
#include "common/label/selector.h"
#include "common/limits.h"

#define MARKS "=!(),<>"

struct parser {
    const char *text;
    size_t at;   /* where the current token starts; errors point here */
    size_t size; /* of the current token; 0 at the end */
    struct selector *selector;
    struct error *error;
};

static const struct comparison {
    const char *token;
    enum term_operator op;
    bool list;
} comparisons[] = {
    {"=", TERM_IN},   {"==", TERM_IN},       {"!=", TERM_NOT_IN},          {">", TERM_GREATER},
    {"<", TERM_LESS}, {"in", TERM_IN, true}, {"notin", TERM_NOT_IN, true},
};

static struct term *add_term(struct parser *parser)
{
    struct selector *selector = parser->selector;
    if (selector->count == LIMIT_SELECTOR_TERMS) {
        error_set(parser->error, ERROR_INVALID,
                  "there are more terms than the limit of %d; \"key in (a,b)\" is one term",
                  LIMIT_SELECTOR_TERMS);
        return NULL;
    }
    APPEND(selector->terms, selector->count, (struct term){0});
    return &selector->terms[selector->count - 1];
}

/* Takes `value`. */
static bool add_value(struct term *term, char *value, struct error *error)
{
    APPEND(term->values, term->value_count, value);
    return label_value_check(value, error);
}

static int compare_values(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void settle_values(struct term *term)
{
    if (term->value_count < 2)
        return;
    qsort(term->values, term->value_count, sizeof *term->values, compare_values);
    size_t kept = 1;
    for (size_t i = 1; i < term->value_count; i++) {
        if (strcmp(term->values[kept - 1], term->values[i]) == 0)
            free(term->values[i]);
        else
            term->values[kept++] = term->values[i];
    }
    term->value_count = kept;
}

static void advance(struct parser *parser)
{
    parser->at += parser->size;
    parser->at += strspn(parser->text + parser->at, TEXT_BLANKS);
    const char *token = parser->text + parser->at;
    parser->size = strcspn(token, MARKS TEXT_BLANKS);
    if (parser->size == 0 && *token)
        parser->size = (*token == '=' || *token == '!') && token[1] == '=' ? 2 : 1;
}

static bool sees(const struct parser *parser, const char *token)
{
    return strlen(token) == parser->size &&
           memcmp(parser->text + parser->at, token, parser->size) == 0;
}

static bool sees_word(const struct parser *parser)
{
    return parser->size > 0 && !strchr(MARKS, parser->text[parser->at]);
}

static bool sees_end_of_term(const struct parser *parser)
{
    return parser->size == 0 || sees(parser, ",");
}

static bool take(struct parser *parser, const char *token)
{
    if (!sees(parser, token))
        return false;
    advance(parser);
    return true;
}

static char *copy_token(const struct parser *parser)
{
    return xstrndup(parser->text + parser->at, parser->size);
}

static bool fail_expected(const struct parser *parser, const char *expected)
{
    AUTO_FREE char *token = copy_token(parser);
    return FAIL(parser->error, ERROR_INVALID, "expected %s, but found %s", expected,
                *token ? text_quote(token).text : "the end");
}

/* Where no word stands, the value is empty. */
static bool parse_value(struct parser *parser, struct term *term)
{
    if (!sees_word(parser))
        return add_value(term, xstrdup(""), parser->error);
    if (!add_value(term, copy_token(parser), parser->error))
        return false;
    advance(parser);
    return true;
}

static bool parse_number(struct parser *parser, struct term *term)
{
    AUTO_FREE char *word = copy_token(parser);
    if (!label_number(word, &term->number))
        return fail_expected(parser, "a whole number from 0 to 2^63-1 right after > or <");
    if (!label_value_check(word, parser->error))
        return false;
    advance(parser);
    return true;
}

static bool parse_list(struct parser *parser, struct term *term)
{
    if (!take(parser, "("))
        return fail_expected(parser, "values in parentheses, as in \"key in (a,b)\"");
    do {
        if (!parse_value(parser, term))
            return false;
    } while (take(parser, ","));
    return take(parser, ")") || fail_expected(parser, "\",\" or \")\"");
}

static bool parse_comparison(struct parser *parser, struct term *term)
{
    for (size_t i = 0; i < COUNT(comparisons); i++) {
        if (!take(parser, comparisons[i].token))
            continue;
        term->op = comparisons[i].op;
        if (comparisons[i].list)
            return parse_list(parser, term);
        if (term->op == TERM_GREATER || term->op == TERM_LESS)
            return parse_number(parser, term);
        if (!sees_word(parser) && !sees_end_of_term(parser))
            return fail_expected(parser, "a value");
        return parse_value(parser, term);
    }
    return fail_expected(parser, "one of =, ==, !=, in, notin, > and <, or a comma");
}

static bool parse_term(struct parser *parser)
{
    struct term *term = add_term(parser);
    if (!term)
        return false;
    term->op = take(parser, "!") ? TERM_ABSENT : TERM_EXISTS;
    if (!sees_word(parser))
        return fail_expected(parser, "a key");
    term->key = copy_token(parser);
    if (!label_key_check(term->key, parser->error))
        return false;
    advance(parser);
    if (sees_end_of_term(parser))
        return true;
    if (term->op == TERM_ABSENT)
        return fail_expected(parser, "a comma after \"!key\" (to exclude a value: key!=value)");
    return parse_comparison(parser, term);
}

static bool parse_kubernetes(struct parser *parser)
{
    advance(parser);
    if (parser->size == 0)
        return true;
    do {
        if (!parse_term(parser))
            return false;
    } while (take(parser, ","));
    return parser->size == 0 || fail_expected(parser, "a comma between terms");
}

/* `list` is what follows "in(". */
static bool parse_ray_list(const char *list, struct term *term, struct error *error)
{
    do {
        size_t size = strcspn(list, ",)");
        char *value = text_trim(list, size);
        if (!add_value(term, value, error))
            return false;
        if (!*value)
            return FAIL(error, ERROR_INVALID, "a value is missing in the list; write in(a,b)");
        list += size;
    } while (*list++ == ',');
    return strcmp(list - 1, ")") == 0 ||
           FAIL(error, ERROR_INVALID, "the list must end with \")\"; write in(a,b)");
}

static bool parse_ray_condition(const char *text, struct term *term, struct error *error)
{
    bool negated = *text == '!';
    text += negated;
    if (strcasecmp(text, "exists()") == 0) {
        term->op = negated ? TERM_ABSENT : TERM_EXISTS;
        return true;
    }
    term->op = negated ? TERM_NOT_IN : TERM_IN;
    if (strncasecmp(text, "in(", strlen("in(")) == 0)
        return parse_ray_list(text + strlen("in("), term, error);
    if (strpbrk(text, MARKS))
        return FAIL(error, ERROR_INVALID,
                    "%s is none of v, !v, in(a,b), !in(a,b), exists() and !exists()",
                    text_quote(text - negated).text);
    return add_value(term, xstrdup(text), error);
}

static bool parse_ray(struct parser *parser, const struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = &pairs->items[i];
        parser->at = pair->key_offset;
        struct term *term = add_term(parser);
        if (!term || !label_key_check(pair->key, parser->error))
            return false;
        term->key = xstrdup(pair->key);
        parser->at = pair->value_offset;
        if (!parse_ray_condition(pair->value, term, parser->error))
            return false;
    }
    return true;
}

static bool parse(const char *text, struct selector *selector, struct error *error)
{
    if (strlen(text) > LIMIT_SELECTOR_SIZE)
        return FAIL(error, ERROR_INVALID, "the selector has %zu bytes, and the limit is %d KiB",
                    strlen(text), LIMIT_SELECTOR_SIZE / KIB);
    bool ray = pairs_are_json(text);
    AUTO_PAIRS struct pairs pairs = {0};
    if (ray && !pairs_parse(text, NULL, &pairs, error))
        return FAIL_AT(error, "selector %s", text_quote(text).text);
    struct parser parser = {.text = text, .selector = selector, .error = error};
    return (ray ? parse_ray(&parser, &pairs) : parse_kubernetes(&parser)) ||
           FAIL_AT(error, "selector %s: column %zu", text_quote(text).text, parser.at + 1);
}

struct selector *selector_parse(const char *text, struct error *error)
{
    struct selector *selector = NEW(struct selector);
    if (!parse(text, selector, error)) {
        selector_free(selector);
        return NULL;
    }
    for (size_t i = 0; i < selector->count; i++)
        settle_values(&selector->terms[i]);
    return selector;
}
