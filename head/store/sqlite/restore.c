/* A backup's way into a new SQLite store. */
#include "head/store/backup.h"
#include "head/store/sqlite/draft.h"

struct restoring {
    struct backup_sink sink;
    const char *path;
    struct draft *draft;
};

static bool begin(struct backup_sink *sink, struct error *error)
{
    struct restoring *restoring = CONTAINER_OF(sink, struct restoring, sink);
    return (restoring->draft = draft_begin(restoring->path, error));
}

static bool add(struct backup_sink *sink, const struct change *row, struct error *error)
{
    return draft_add(CONTAINER_OF(sink, struct restoring, sink)->draft, row, error);
}

static bool finish(struct backup_sink *sink, int64_t trimmed_seq, struct error *error)
{
    return draft_finish(CONTAINER_OF(sink, struct restoring, sink)->draft, trimmed_seq, error);
}

bool backup_restore_sqlite(const char *file, const char *path, record_editor *edit,
                           struct error *error)
{
    struct restoring restoring = {{begin, add, finish}, path};
    bool restored = backup_restore(file, &restoring.sink, edit, error);
    draft_free(restoring.draft);
    return restored;
}
