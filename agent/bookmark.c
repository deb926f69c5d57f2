#include "agent/bookmark.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/limits.h"
#include "common/net/worker.h"
#include "common/wire/event.h"

struct bookmark {
    struct loop *loop;
    char *path;
    const struct bookmark_format *format;
    struct worker *worker; /* NULL until there is something to write */
    char *wanted;
    bool busy;
    bool failing;

    /* The worker's, while busy. */
    struct job job;
    char *written;
    struct error error;
};

static void write_file(struct job *job)
{
    struct bookmark *bookmark = CONTAINER_OF(job, struct bookmark, job);
    bookmark->error.code = ERROR_NONE;
    if (bookmark->written) {
        AUTO_FREE char *text = xasprintf("%s%s\n", bookmark->format->first_line, bookmark->written);
        file_replace(bookmark->path, text, strlen(text), 0600, &bookmark->error);
    } else if (unlink(bookmark->path) != 0 && errno != ENOENT) {
        error_set_errno(&bookmark->error, "cannot remove %s", bookmark->path);
    }
}

static void note_result(struct bookmark *bookmark)
{
    bool failed = bookmark->error.code != ERROR_NONE;
    if (failed && !bookmark->failing)
        log_warning("%s; hooks still run, but a restart may repeat or skip some",
                    bookmark->error.message);
    if (!failed && bookmark->failing)
        log_info("%s can be written again", bookmark->path);
    bookmark->failing = failed;
}

static void start_writing(struct bookmark *bookmark)
{
    if (!bookmark->worker)
        bookmark->worker = worker_new(bookmark->loop, &bookmark->error);
    if (!bookmark->worker) {
        note_result(bookmark);
        return;
    }
    replace_text(&bookmark->written, bookmark->wanted);
    bookmark->busy = true;
    worker_submit(bookmark->worker, &bookmark->job);
}

static void catch_up(struct bookmark *bookmark)
{
    if (!bookmark->busy && !text_equal(bookmark->wanted, bookmark->written))
        start_writing(bookmark);
}

static void on_written(struct job *job)
{
    struct bookmark *bookmark = CONTAINER_OF(job, struct bookmark, job);
    bookmark->busy = false;
    note_result(bookmark);
    catch_up(bookmark);
}

static bool is_cursor(const char *text)
{
    return cursor_parse(text, &(struct cursor){0}, NULL);
}

struct bookmark *bookmark_new(struct loop *loop, const char *path)
{
    static const struct bookmark_format format = {
        .first_line = "muster cursor 1\n",
        .is_valid = is_cursor,
        .if_lost = "no hook will run for what happened before this start",
    };
    return bookmark_new_of(loop, path, &format);
}

struct bookmark *bookmark_new_of(struct loop *loop, const char *path,
                                 const struct bookmark_format *format)
{
    struct bookmark *bookmark = NEW(struct bookmark);
    bookmark->loop = loop;
    bookmark->format = format;
    bookmark->path = xstrdup(path);
    bookmark->job = (struct job){.work = write_file, .done = on_written};
    return bookmark;
}

void bookmark_free(struct bookmark *bookmark)
{
    if (bookmark->failing && !bookmark->busy)
        start_writing(bookmark);
    worker_free(bookmark->worker);
    free(bookmark->path);
    free(bookmark->wanted);
    free(bookmark->written);
    free(bookmark);
}

/* Without its last newline a cursor may have lost digits, and would still be a valid one. */
static char *parse(const struct bookmark_format *format, const struct buf *text)
{
    size_t start = strlen(format->first_line);
    if (text->size <= start || memcmp(text->data, format->first_line, start) != 0 ||
        text->data[text->size - 1] != '\n' || !text_valid(text->data, text->size))
        return NULL;
    AUTO_FREE char *cursor = xstrndup(text->data + start, text->size - start - 1);
    return !format->is_valid || format->is_valid(cursor) ? xstrdup(cursor) : NULL;
}

char *bookmark_load(struct bookmark *bookmark)
{
    AUTO_BUF struct buf text = {0};
    struct error error;
    if (file_read(bookmark->path, LIMIT_MESSAGE + KIB, &text, &error)) {
        bookmark->written = parse(bookmark->format, &text);
        error_set(&error, ERROR_INVALID, "%s is damaged, or from a later version", bookmark->path);
    }
    if (!bookmark->written && error.code != ERROR_NOT_FOUND)
        log_warning("%s; %s", error.message, bookmark->format->if_lost);
    bookmark->wanted = xstrdup(bookmark->written);
    return xstrdup(bookmark->written);
}

void bookmark_set(struct bookmark *bookmark, const char *cursor)
{
    replace_text(&bookmark->wanted, cursor);
    catch_up(bookmark);
}
