/* Writing the head's backup to a file, which is replaced only once the new one is whole. */
#include "client/api/objects.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"

/* False at the end too, with ERROR_NONE. */
static bool next_page(muster_call *call, struct buf *data, bool *again, struct error *error)
{
    pthread_mutex_lock(&call->client->lock);
    struct parcel *parcel = call_next_parcel(call, NEVER, error);
    bool found = parcel != NULL;
    if (found) {
        *data = parcel->page.data;
        *again = parcel->page.reset;
        parcel->page.data = (struct buf){0};
        call_finish_parcel(call);
    }
    pthread_mutex_unlock(&call->client->lock);
    return found;
}

static bool receive(muster_client *client, int fd, const char *path, struct error *error)
{
    muster_call *call =
        call_start(client, &(muster_request){{.op = OP_BACKUP}, NEVER}, true, error);
    struct buf data;
    bool again;
    bool written = call != NULL;
    while (written && next_page(call, &data, &again, error)) {
        written = ((!again || (ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0)) &&
                   write_all(fd, data.data, data.size)) ||
                  FAIL_ERRNO(error, "cannot write %s", path);
        buf_free(&data);
    }
    muster_call_free(call);
    return written && error->code == ERROR_NONE;
}

/*
 * A file with no name goes with the process, so Ctrl-C leaves no part of the secrets lying about.
 * Naming it later takes /proc, and a file system that has such files.
 */
static int open_unnamed(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    return access("/proc/self/fd", X_OK) == 0
               ? open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)
               : -1;
}

static bool give_name(int fd, const char *path)
{
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static bool back_up(muster_client *client, const char *path, struct error *error)
{
    struct stat old;
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return FAIL(error, ERROR_INVALID, "%s is not a regular file: name a file for the backup",
                    path);
    char token[TOKEN_SIZE];
    token_new(token);
    AUTO_FREE char *partial = xasprintf("%s.partial-%.8s", path, token);
    int fd = open_unnamed(path);
    bool named = fd < 0;
    if (named)
        fd = open(partial, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL_ERRNO(error, "cannot write %s", path);

    bool done =
        receive(client, fd, path, error) && ((fsync(fd) == 0 && (named || give_name(fd, partial)) &&
                                              rename(partial, path) == 0 && sync_parent(path)) ||
                                             FAIL_ERRNO(error, "cannot write %s", path));
    close(fd);
    if (!done)
        unlink(partial);
    return done;
}

bool muster_backup(muster_client *client, const char *path, muster_error **error)
{
    struct error why = {0};
    return back_up(client, path, &why) || give_error(error, &why);
}
