/*
 * A backup: everything in a store at one instant, in a versioned format that any kind of store can
 * take in, and that shows when it is cut short or damaged.
 */
#pragma once

#include "head/store/store.h"

struct backup;

/* These three run on the store's read lane. Commits go on meanwhile, and are not in the backup. */
struct backup *backup_begin(struct store *store, struct error *error);
/*
 * Appends at most `limit` more bytes of the backup, and sets `*done` with the last of them. Fails
 * once commits have written LIMIT_BACKUP_LAG since it began. After a failure, only end it.
 */
bool backup_read(struct backup *backup, size_t limit, struct buf *out, bool *done,
                 struct error *error);
/* Takes NULL too. */
void backup_end(struct backup *backup);

/*
 * Makes a new SQLite store at `path` from the backup in `file`, passing each record through `edit`,
 * which may change its value, or be NULL. Refuses if a store is there; a failure leaves nothing
 * behind. A file that is no sound backup is ERROR_INVALID, and `edit` sees none of it.
 */
bool backup_restore_sqlite(const char *file, const char *path,
                           bool (*edit)(struct change *record, struct error *error),
                           struct error *error);
