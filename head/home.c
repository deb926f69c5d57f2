#include "head/home.h"

#include <string.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/config/state_dir.h"
#include "head/door/certificate.h"
#include "head/store/backup.h"

#define JOIN_FILE_MODE 0600

void make_random_token(void *context, char token[TOKEN_SIZE])
{
    (void)context;
    token_new(token);
}

/* The restored log will part ways with the one that watchers followed, so their cursors must not
 * fit it. */
static bool begin_epoch(struct change *record, struct error *error)
{
    if (!is_identity_record(record))
        return true;
    struct identity *identity = identity_from_record(record, error);
    if (!identity)
        return false;
    token_new(identity->epoch);
    buf_truncate(&record->value, 0);
    shape_encode(&identity_shape, identity, &record->value);
    identity_free(identity);
    return true;
}

static bool keep_record(void *context, const struct change *row)
{
    struct change copy = {CHANGE_PUT, .kind = xstrdup(row->kind), .key = xstrdup(row->key)};
    buf_append(&copy.value, row->value.data, row->value.size);
    batch_add(context, copy);
    return true;
}

static bool found_cluster(struct home *home, struct error *error)
{
    home->identity = identity_new(make_random_token, NULL);
    if (!certificate_make(&home->identity->certificate, &home->identity->key, error))
        return false;
    CLEANUP(batch_clear) struct batch batch = {0};
    batch_add(&batch, identity_to_record(home->identity));
    return store_commit(home->store, &batch, &home->summary, error);
}

static bool find_identity(struct home *home, const char *path, struct error *error)
{
    for (size_t i = 0; i < home->records.count; i++) {
        if (is_identity_record(&home->records.changes[i])) {
            home->identity = identity_from_record(&home->records.changes[i], error);
            return home->identity || FAIL_AT(error, "%s", path);
        }
    }
    if (home->records.count > 0 || home->summary.last_seq > 0)
        return FAIL(error, ERROR_FAILED,
                    "%s is damaged: it has a history and no identity; restore a backup", path);
    return found_cluster(home, error);
}

bool home_open(struct home *home, const struct head_settings *settings, const char *backup,
               struct error *error)
{
    *home = (struct home){.lock = state_dir_lock(settings->state_dir, "head", error)};
    if (home->lock < 0)
        return false;

    AUTO_FREE char *path = xasprintf("%s/store.db", settings->state_dir);
    if (backup) {
        if (!backup_restore_sqlite(backup, path, begin_epoch, error))
            return false;
        log_info("restored %s", backup);
    }
    home->store = store_open_sqlite(
        path, (struct store_limits){settings->keep_events, settings->keep_deaths}, error);
    return home->store &&
           store_load(home->store, keep_record, &home->records, &home->summary, error) &&
           find_identity(home, path, error);
}

void home_close(struct home *home)
{
    batch_clear(&home->records);
    identity_free(home->identity);
    store_close(home->store);
    if (home->lock >= 0)
        close(home->lock);
}

/* Leaving it alone keeps an owner or mode that someone chose, and lets a head start on a full disk.
 */
static bool is_up_to_date(const char *path, const struct buf *text)
{
    AUTO_BUF struct buf old = {0};
    return file_read(path, text->size, &old, NULL) && old.size == text->size &&
           memcmp(buf_text(&old), buf_text(text), text->size) == 0;
}

bool write_join_files(const struct identity *identity, const struct join_target *target,
                      struct error *error)
{
    for (int role = 0; role < ROLE_COUNT; role++) {
        AUTO_BUF struct buf text = {0};
        AUTO_FREE char *path = identity_join_file(identity, target, role, &text);
        if (!is_up_to_date(path, &text) &&
            !file_replace(path, text.data, text.size, JOIN_FILE_MODE, error))
            return false;
    }
    return true;
}
