/* Writing the head's backup to a file, which is replaced only once the new one is whole. */
#include "client/api/objects.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/text.h"

struct muster_download {
    muster_call *call;
    char *path;
    char *partial; /* the file's name until it is whole */
    int fd;
    bool named; /* it has had that name from the start */
    bool over;
    struct error outcome;
};

/* False at the end too, with ERROR_NONE. */
static bool next_page(muster_call *call, millis deadline, struct buf *data, bool *again,
                      struct error *error)
{
    pthread_mutex_lock(&call->client->lock);
    struct parcel *parcel = call_next_parcel(call, deadline, error);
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

/* Whether all has come. */
static bool receive(muster_download *download, millis deadline, struct error *error)
{
    int fd = download->fd;
    do {
        AUTO_BUF struct buf data = {0};
        bool again;
        if (!next_page(download->call, deadline, &data, &again, error))
            return error->code == ERROR_NONE;
        if ((again && (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0)) ||
            !write_all(fd, data.data, data.size))
            return FAIL_ERRNO(error, "cannot write %s", download->path);
    } while (clock_now() < deadline);

    /* Pages may be waiting, and an event loop must hear of them again. */
    pthread_mutex_lock(&download->call->client->lock);
    client_announce(download->call->client);
    pthread_mutex_unlock(&download->call->client->lock);
    return FAIL(error, ERROR_TIMED_OUT, "the backup is not whole yet");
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

static bool open_file(muster_download *download, struct error *error)
{
    const char *path = download->path;
    struct stat old;
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return FAIL(error, ERROR_INVALID, "%s is not a regular file: name a file for the backup",
                    path);
    char token[TOKEN_SIZE];
    token_new(token);
    download->partial = xasprintf("%s.partial-%.8s", path, token);
    download->fd = open_unnamed(path);
    download->named = download->fd < 0;
    if (download->named)
        download->fd = open(download->partial, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    return download->fd >= 0 || FAIL_ERRNO(error, "cannot write %s", path);
}

static bool put_in_place(const muster_download *download, struct error *error)
{
    return (fsync(download->fd) == 0 &&
            (download->named || give_name(download->fd, download->partial)) &&
            rename(download->partial, download->path) == 0 && sync_parent(download->path)) ||
           FAIL_ERRNO(error, "cannot write %s", download->path);
}

muster_download *muster_download_open(muster_client *client, const char *path, muster_error **error)
{
    struct error why;
    if (!check_not_forked(&why))
        return give_error(error, &why);
    muster_download *download = NEW(muster_download);
    *download = (muster_download){.path = xstrdup(or_empty(path)), .fd = -1};
    if (open_file(download, &why))
        download->call = call_start(client, &(muster_request){{.op = OP_BACKUP}, NEVER}, &why);
    if (download->call)
        return download;
    muster_download_close(download);
    return give_error(error, &why);
}

bool muster_download_wait(muster_download *download, int64_t timeout, muster_error **error)
{
    struct error *outcome = &download->outcome;
    if (check_not_forked(outcome) && !download->over) {
        if (receive(download, after(clock_now(), duration_given(timeout)), outcome))
            put_in_place(download, outcome);
        download->over = outcome->code != ERROR_TIMED_OUT;
    }
    return outcome->code == ERROR_NONE || give_error(error, outcome);
}

void muster_download_close(muster_download *download)
{
    if (!download || is_forked())
        return;
    muster_call_free(download->call);
    if (download->fd >= 0) {
        close(download->fd);
        unlink(download->partial);
    }
    free(download->partial);
    free(download->path);
    free(download);
}

bool muster_backup(muster_client *client, const char *path, muster_error **error)
{
    muster_download *download = muster_download_open(client, path, error);
    bool done = download && muster_download_wait(download, MUSTER_NEVER, error);
    muster_download_close(download);
    return done;
}
