/* Messages written as JSON, which is easier to read and to mutate than msgpack. */
#pragma once

#include <msgpack.h>
#include <string.h>

#include "common/wire/json.h"

static inline int pack_append(void *out, const char *data, size_t size)
{
    buf_append(out, data, size);
    return 0;
}

/* A "$" and a digit at the start stand for the token that is that digit 32 times. */
static inline void pack_text(msgpack_packer *packer, const char *text, size_t size)
{
    char token[TOKEN_SIZE - 1];
    bool has_token = size >= 2 && text[0] == '$';
    size_t rest = has_token ? size - 2 : size;
    msgpack_pack_str(packer, has_token ? sizeof token + rest : rest);
    if (has_token)
        msgpack_pack_str_body(packer, memset(token, text[1], sizeof token), sizeof token);
    msgpack_pack_str_body(packer, text + size - rest, rest);
}

static inline void pack_value(msgpack_packer *packer, json_t *value)
{
    const char *key;
    json_t *item;
    if (json_is_object(value)) {
        msgpack_pack_map(packer, json_object_size(value));
        json_object_foreach (value, key, item) {
            pack_text(packer, key, strlen(key));
            pack_value(packer, item);
        }
    } else if (json_is_array(value)) {
        msgpack_pack_array(packer, json_array_size(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            pack_value(packer, json_array_get(value, i));
    } else if (json_is_string(value)) {
        pack_text(packer, json_string_value(value), json_string_length(value));
    } else if (json_is_integer(value)) {
        msgpack_pack_int64(packer, json_integer_value(value));
    } else if (json_is_real(value)) {
        msgpack_pack_double(packer, json_real_value(value));
    } else if (json_is_boolean(value)) {
        (json_is_true(value) ? msgpack_pack_true : msgpack_pack_false)(packer);
    } else {
        msgpack_pack_nil(packer);
    }
}

/* Appends the JSON as msgpack. False if it is no JSON. */
static inline bool pack_json(const char *text, size_t size, struct buf *out)
{
    AUTO_JSON json_t *value = json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, pack_append);
    if (value)
        pack_value(&packer, value);
    return value != NULL;
}
