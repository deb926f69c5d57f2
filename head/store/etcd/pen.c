/*
 * A commit too large for one transaction is first staged in FOLDER_PENDING. It has happened once
 * the last piece is there: whoever takes up the pen next finishes it, and doing so twice is
 * harmless.
 */
#include "head/store/etcd/pen.h"

#include <string.h>

#include "common/base/text.h"
#include "head/store/etcd/keys.h"
#include "head/store/etcd/reads.h"

#define LAST_PIECE FOLDER_PENDING "last"

enum {
    PIECE_BYTES = MIB
};

static bool judge_refusal(struct pen *pen, const json_t *answer, const char *mark,
                          struct error *error)
{
    const json_t *written = kv_first(answer, 0);
    AUTO_BUF struct buf value = {0};
    /* A twin that went to another member was first. */
    if (kv_bytes_in(written, "value", &value) && text_equal(value.data, mark)) {
        pen->revision = kv_number_in(written, "mod_revision");
        return true;
    }
    if (kv_number_in(kv_first(answer, 1), "mod_revision") != pen->guard_revision)
        return FAIL(error, ERROR_REFUSED, "this head no longer leads, so %s refuses its writes",
                    etcd_name(etcd_of(pen->line)));
    return FAIL(error, ERROR_FAILED, "%s took a late write ahead of this one",
                etcd_name(etcd_of(pen->line)));
}

static int64_t cost_of(const json_t *operations)
{
    size_t cost = 0;
    for (size_t i = 0; i < json_array_size(operations); i++) {
        const json_t *put = json_object_get(json_array_get(operations, i), "request_put");
        size_t base64 = json_string_length(json_object_get(put, "key")) +
                        json_string_length(json_object_get(put, "value"));
        cost += base64 / 4 * 3 + KEY_COST;
    }
    return (int64_t)cost;
}

bool pen_write(struct pen *pen, json_t *operations, struct error *error)
{
    const struct etcd *etcd = etcd_of(pen->line);
    AUTO_FREE char *mark = xasprintf("%" PRId64 ".%" PRId64, pen->guard_revision, ++pen->count);
    json_array_append_new(operations, kv_put(etcd, KEY_WRITE, mark, strlen(mark), 0));
    pen->written += cost_of(operations);
    json_t *conditions = json_pack("[oo]", kv_changed_at(etcd, pen->guard, pen->guard_revision),
                                   kv_changed_at(etcd, KEY_WRITE, pen->revision));
    json_t *evidence = json_pack("[oo]", kv_get(etcd, KEY_WRITE), kv_get(etcd, pen->guard));
    AUTO_JSON json_t *answer = kv_transact(pen->line, conditions, operations, evidence, error);
    if (!answer)
        return false;
    if (!kv_succeeded(answer))
        return judge_refusal(pen, answer, mark, error);
    pen->revision = kv_revision(answer);
    return true;
}

static bool stage(struct pen *pen, json_t *slices, struct error *error)
{
    const struct etcd *etcd = etcd_of(pen->line);
    AUTO_FREE char *text = json_dumps(slices, JSON_COMPACT);
    size_t size = strlen(text);
    for (size_t at = 0; at < size; at += PIECE_BYTES) {
        bool last = size - at <= PIECE_BYTES;
        struct key_text numbered = key_in(FOLDER_PENDING, (int64_t)at);
        json_t *put = kv_put(etcd, last ? LAST_PIECE : numbered.text, text + at,
                             last ? size - at : PIECE_BYTES, 0);
        if (!pen_write(pen, json_pack("[o]", put), error))
            return false;
    }
    return true;
}

static json_t *delete_pending(const struct pen *pen)
{
    AUTO_FREE char *end = kv_folder_end(FOLDER_PENDING);
    return kv_delete(etcd_of(pen->line), FOLDER_PENDING, end);
}

static bool apply_staged(struct pen *pen, json_t *slices, struct error *error)
{
    size_t count = json_array_size(slices);
    json_array_append_new(json_array_get(slices, count - 1), delete_pending(pen));
    for (size_t i = 0; i < count; i++) {
        if (!pen_write(pen, json_incref(json_array_get(slices, i)), error))
            return false;
    }
    return true;
}

bool pen_commit(struct pen *pen, struct writes *writes, struct error *error)
{
    AUTO_JSON json_t *slices = writes_into_slices(writes, etcd_of(pen->line));
    if (json_array_size(slices) == 1)
        return pen_write(pen, json_incref(json_array_get(slices, 0)), error);
    return stage(pen, slices, error) && apply_staged(pen, slices, error);
}

struct pending {
    struct buf text;
    bool whole;
};

static bool take_piece(void *context, const char *key, struct buf *value)
{
    struct pending *pending = context;
    buf_append(&pending->text, buf_text(value), value->size);
    pending->whole = text_equal(key, LAST_PIECE);
    return true;
}

static bool finish_pending(struct pen *pen, struct error *error)
{
    struct pending pending = {0};
    bool done =
        read_folder((struct source){pen->line}, FOLDER_PENDING, NULL, take_piece, &pending, error);
    if (done && pending.whole) {
        AUTO_JSON json_t *slices = json_loadb(pending.text.data, pending.text.size, 0, NULL);
        done = json_is_array(json_array_get(slices, 0))
                   ? apply_staged(pen, slices, error)
                   : fail_damaged(etcd_of(pen->line), LAST_PIECE, error);
    } else if (done && pending.text.size) {
        done = pen_write(pen, json_pack("[o]", delete_pending(pen)), error);
    }
    buf_free(&pending.text);
    return done;
}

bool pen_take_up(struct pen *pen, struct error *error)
{
    json_t *read = json_pack("[o]", kv_get(etcd_of(pen->line), KEY_WRITE));
    AUTO_JSON json_t *answer = kv_transact(pen->line, NULL, read, NULL, error);
    if (!answer)
        return false;
    pen->revision = kv_number_in(kv_first(answer, 0), "mod_revision");
    return pen_write(pen, json_array(), error) && finish_pending(pen, error);
}
