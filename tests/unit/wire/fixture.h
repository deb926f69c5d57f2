/* What the tests of the wire share. Their JSON has ' in place of ". */
#pragma once

#include "common/wire/message.h"
#include "tests/unit/unit.h"
#include "tests/unit/wire/pack.h"

/* What "$a" and "$b" stand for. */
#define TOKEN_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define TOKEN_B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

/* The caller frees it. */
static inline char *with_quotes(const char *text)
{
    char *json = xstrdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json;
}

static inline struct buf packed(const char *text)
{
    AUTO_FREE char *json = with_quotes(text);
    struct buf bytes = {0};
    ck_assert_msg(pack_json(json, strlen(json), &bytes), "not JSON: %s", json);
    return bytes;
}

/* The caller frees it with the shape. */
static inline void *object_from(const struct shape *shape, const char *text)
{
    AUTO_BUF struct buf bytes = packed(text);
    struct error error;
    void *object = shape_decode(shape, bytes.data, bytes.size, &error);
    ck_assert_msg(object, "%s", error.message);
    return object;
}

static inline bool same_bytes(const struct buf *a, const struct buf *b)
{
    return a->size == b->size && memcmp(buf_text(a), buf_text(b), a->size) == 0;
}
