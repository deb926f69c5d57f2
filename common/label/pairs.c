#include "common/label/pairs.h"

#include <jansson.h>
#include <string.h>

#include "common/base/text.h"

static struct pair *add_pair(struct pairs *pairs)
{
    APPEND(pairs->items, pairs->count, (struct pair){0});
    return &pairs->items[pairs->count - 1];
}

void pairs_clear(struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        free(pairs->items[i].key);
        free(pairs->items[i].value);
    }
    free(pairs->items);
    *pairs = (struct pairs){0};
}

static bool parse_list(const char *text, const char *form, struct pairs *pairs, struct error *error)
{
    const char *at = text;
    while (*(at += strspn(at, "," TEXT_BLANKS))) {
        size_t size = strcspn(at, ",");
        const char *equals = memchr(at, '=', size);
        if (!equals || equals == at || equals != memrchr(at, '=', size)) {
            AUTO_FREE char *item = text_trim(at, size);
            return FAIL(error, ERROR_INVALID, "%s is not of the form %s; commas separate pairs",
                        text_quote(item).text, form);
        }
        *add_pair(pairs) = (struct pair){
            .key = text_trim(at, (size_t)(equals - at)),
            .value = text_trim(equals + 1, (size_t)(at + size - equals - 1)),
        };
        at += size;
    }
    return true;
}

/* jansson turns 12.10 into a double, so it reads only the scalars and we walk the object. */
struct json_reader {
    const char *text;
    size_t size;
    size_t at;
    struct error *error;
};

static char peek(struct json_reader *reader)
{
    reader->at += strspn(reader->text + reader->at, TEXT_BLANKS);
    return reader->text[reader->at];
}

static bool take(struct json_reader *reader, char mark)
{
    bool found = peek(reader) == mark;
    reader->at += found;
    return found;
}

static bool fail_expected(const struct json_reader *reader, const char *expected)
{
    const char *rest = reader->text + reader->at;
    return FAIL(reader->error, ERROR_INVALID, "column %zu of the JSON: expected %s, but found %s",
                reader->at + 1, expected, *rest ? text_quote(rest).text : "the end");
}

static bool read_scalar(struct json_reader *reader, const char *expected, char **scalar,
                        size_t *offset)
{
    /* Neither a nested value nor null. */
    if (strchr("{[n", peek(reader)))
        return fail_expected(reader, expected);
    const char *start = reader->text + reader->at;
    json_error_t status;
    json_t *value =
        json_loadb(start, reader->size - reader->at,
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &status);
    /* A number is kept as text, so it need not fit in a double. */
    if (!value && json_error_code(&status) != json_error_numeric_overflow)
        return fail_expected(reader, *start == '"' ? "a well-formed string" : expected);
    size_t size = (size_t)status.position;
    *scalar = json_is_string(value) ? xstrdup(json_string_value(value)) : xstrndup(start, size);
    *offset = reader->at;
    reader->at += size;
    json_decref(value);
    return true;
}

static bool read_member(struct json_reader *reader, struct pair *pair)
{
    const char *key = "a key in double quotes";
    if (peek(reader) != '"')
        return fail_expected(reader, key);
    if (!read_scalar(reader, key, &pair->key, &pair->key_offset))
        return false;
    if (!take(reader, ':'))
        return fail_expected(reader, "\":\"");
    return read_scalar(reader, "a string in double quotes, a number, true or false", &pair->value,
                       &pair->value_offset);
}

static bool parse_json(const char *text, struct pairs *pairs, struct error *error)
{
    struct json_reader reader = {.text = text, .size = strlen(text), .error = error};
    take(&reader, '{');
    if (!take(&reader, '}')) {
        do {
            if (!read_member(&reader, add_pair(pairs)))
                return false;
        } while (take(&reader, ','));
        if (!take(&reader, '}'))
            return fail_expected(&reader, "\",\" or \"}\"");
    }
    return !peek(&reader) || fail_expected(&reader, "nothing after the object");
}

bool pairs_are_json(const char *text)
{
    return text[strspn(text, TEXT_BLANKS)] == '{';
}

bool pairs_parse(const char *text, const char *form, struct pairs *pairs, struct error *error)
{
    return pairs_are_json(text) ? parse_json(text, pairs, error)
                                : parse_list(text, form, pairs, error);
}
