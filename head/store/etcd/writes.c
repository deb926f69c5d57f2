#include "head/store/etcd/writes.h"

#include <string.h>
#include <uthash.h>

#include "head/store/etcd/keys.h"

/* etcd's limits are 128 and 1.5 MiB. These leave room for the guard's own operations. */
enum {
    SLICE_OPERATIONS = 120,
    SLICE_BYTES = MIB,
};

struct write {
    char *key;
    char *end; /* of a range to delete */
    bool deletes;
    struct buf value;
    UT_hash_handle hh;
};

static void drop(struct writes *writes, struct write *write)
{
    HASH_DEL(writes->by_key, write); // NOLINT(clang-analyzer-core.NullDereference): it is there
    free(write->key);
    free(write->end);
    buf_free(&write->value);
    free(write);
}

/* Takes the key. */
static struct write *replace(struct writes *writes, char *key)
{
    struct write *write;
    HASH_FIND_STR(writes->by_key, key, write);
    if (write)
        drop(writes, write);
    write = NEW(struct write);
    write->key = key;
    HASH_ADD_KEYPTR(hh, writes->by_key, key, strlen(key), write);
    return write;
}

void writes_set(struct writes *writes, const char *key, const struct buf *value, bool was_long)
{
    for (size_t part = 0; part < MOST_PARTS; part++) {
        size_t start = part * PART_BYTES;
        bool exists = value && (part == 0 || start < value->size);
        if (part > 0 && !exists && !was_long)
            break;
        struct write *write =
            replace(writes, part ? xasprintf("%s%c%zu", key, PART_MARK, part) : xstrdup(key));
        write->deletes = !exists;
        if (exists) {
            size_t left = value->size - start;
            buf_append(&write->value, buf_text(value) + start,
                       left < PART_BYTES ? left : PART_BYTES);
        }
    }
}

void writes_trim(struct writes *writes, const char *folder, const char *end)
{
    struct write *write, *next;
    HASH_ITER (hh, writes->by_key, write, next) {
        if (strcmp(write->key, folder) >= 0 && strcmp(write->key, end) < 0)
            drop(writes, write);
    }
    write = replace(writes, xstrdup(folder));
    write->deletes = true;
    write->end = xstrdup(end);
}

json_t *writes_into_slices(struct writes *writes, const struct etcd *etcd)
{
    json_t *slices = json_array(), *slice = NULL;
    size_t bytes = 0;
    for (const struct write *write = writes->by_key; write; write = write->hh.next) {
        size_t size = 2 * (strlen(etcd_prefix(etcd)) + strlen(write->key)) + write->value.size;
        if (!slice || json_array_size(slice) == SLICE_OPERATIONS || bytes + size > SLICE_BYTES) {
            json_array_append_new(slices, slice = json_array());
            bytes = 0;
        }
        bytes += size;
        json_array_append_new(
            slice, write->deletes
                       ? kv_delete(etcd, write->key, write->end)
                       : kv_put(etcd, write->key, buf_text(&write->value), write->value.size, 0));
    }
    writes_clear(writes);
    return slices;
}

void writes_clear(struct writes *writes)
{
    while (writes->by_key)
        drop(writes, writes->by_key);
}
