#include "head/store/backup.h"

#include <openssl/evp.h>
#include <string.h>

#include "head/store/backend.h"
#include "head/store/backup_format.h"

enum {
    /* Rows are encoded this many bytes ahead, and one row more. */
    CHUNK_SIZE = 64 * KIB,
};

struct backup {
    struct store *store;
    struct snapshot *snapshot; /* NULL once the trailer is in `chunk` */
    EVP_MD_CTX *hash;
    struct buf chunk;
    size_t taken; /* of `chunk` */
};

static void put_number(struct buf *out, uint64_t number, size_t size)
{
    unsigned char bytes[sizeof number];
    for (size_t i = size; i-- > 0; number >>= 8)
        bytes[i] = number & 0xff;
    buf_append(out, bytes, size);
}

static void put_bytes(struct buf *out, const char *data, size_t size)
{
    put_number(out, size, BACKUP_LENGTH_SIZE);
    buf_append(out, data, size);
}

static void put_text(struct buf *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

static bool put_row(void *context, const struct change *row)
{
    struct buf *out = context;
    if (row->type == CHANGE_PUT) {
        put_number(out, BACKUP_RECORD, 1);
        put_text(out, row->kind);
        put_text(out, row->key);
    } else {
        put_number(out, row->type == CHANGE_EVENT ? BACKUP_EVENT : BACKUP_DEATH, 1);
        put_number(out, (uint64_t)row->seq, BACKUP_NUMBER_SIZE);
        put_number(out, (uint64_t)row->time, BACKUP_NUMBER_SIZE);
        put_number(out, row->flag, 1);
    }
    if (row->type == CHANGE_DEATH) {
        put_text(out, row->key);
        put_text(out, row->name);
    }
    put_bytes(out, row->value.data, row->value.size);
    return out->size < CHUNK_SIZE;
}

static bool hashed(bool ok, struct error *error)
{
    return ok || FAIL(error, ERROR_FAILED, BACKUP_NO_SHA256);
}

static bool hash_chunk(struct backup *backup, struct error *error)
{
    return hashed(EVP_DigestUpdate(backup->hash, backup->chunk.data, backup->chunk.size), error);
}

static bool start(struct backup *backup, struct error *error)
{
    backup->snapshot = backup->store->ops->snapshot_begin(backup->store, error);
    if (!backup->snapshot)
        return false;
    buf_puts(&backup->chunk, BACKUP_MAGIC);
    put_number(&backup->chunk, BACKUP_VERSION, BACKUP_VERSION_SIZE);
    put_number(&backup->chunk, (uint64_t)backup->snapshot->trimmed_seq, BACKUP_NUMBER_SIZE);
    backup->hash = EVP_MD_CTX_new();
    return hashed(backup->hash && EVP_DigestInit(backup->hash, EVP_sha256()), error) &&
           hash_chunk(backup, error);
}

struct backup *backup_begin(struct store *store, struct error *error)
{
    struct backup *backup = NEW(struct backup);
    backup->store = store;
    if (start(backup, error))
        return backup;
    backup_end(backup);
    return NULL;
}

static bool finish(struct backup *backup, struct error *error)
{
    backup->store->ops->snapshot_end(backup->snapshot);
    backup->snapshot = NULL;
    buf_puts(&backup->chunk, BACKUP_END);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!hash_chunk(backup, error) || !hashed(EVP_DigestFinal(backup->hash, digest, NULL), error))
        return false;
    buf_append(&backup->chunk, digest, sizeof digest);
    return true;
}

static bool next_chunk(struct backup *backup, struct error *error)
{
    buf_truncate(&backup->chunk, 0);
    backup->taken = 0;
    bool last;
    if (!backup->store->ops->snapshot_read(backup->snapshot, put_row, &backup->chunk, &last, error))
        return false;
    return last ? finish(backup, error) : hash_chunk(backup, error);
}

bool backup_read(struct backup *backup, size_t limit, struct buf *out, bool *done,
                 struct error *error)
{
    for (;;) {
        size_t left = backup->chunk.size - backup->taken;
        size_t size = left < limit ? left : limit;
        buf_append(out, backup->chunk.data + backup->taken, size);
        backup->taken += size;
        limit -= size;
        *done = !backup->snapshot && size == left;
        if (*done || limit == 0)
            return true;
        if (!next_chunk(backup, error))
            return false;
    }
}

void backup_end(struct backup *backup)
{
    if (!backup)
        return;
    if (backup->snapshot)
        backup->store->ops->snapshot_end(backup->snapshot);
    EVP_MD_CTX_free(backup->hash);
    buf_free(&backup->chunk);
    free(backup);
}
