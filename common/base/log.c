#include "common/base/log.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/base/thread.h"
#include "common/base/times.h"
#include "common/limits.h"

enum {
    /* Room for a line about each of 10,000 nodes that die at once. */
    BACKLOG_MAX = 2 * MIB,
    CLOSE_SECONDS = 1,
};

static const struct {
    const char *prefix;
    int priority;
} levels[] = {
    [LEVEL_ERROR] = {"error: ", LOG_ERR},
    [LEVEL_WARNING] = {"warning: ", LOG_WARNING},
    [LEVEL_INFO] = {"", LOG_INFO},
};

/* One for the process, like standard error. The lock is never held during a write. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    enum {
        DIRECT,
        RUNNING,
        CLOSING, /* until the backlog is written, however long log_close() waits */
        FINISHED,
    } state;
    struct buf backlog;
    size_t dropped;
} logger = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static bool under_journal;

/* The variable is inherited, so it counts only if it describes our own standard error. */
static void detect_journal(void)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) != 0)
        return;
    AUTO_FREE char *ours = xasprintf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    under_journal = text_equal(getenv("JOURNAL_STREAM"), ours);
}

static void format_line(struct buf *out, enum log_level level, const char *message)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect_journal);
    if (under_journal)
        buf_printf(out, "<%d>", levels[level].priority);
    else
        buf_printf(out, "%s %s", time_format(clock_wall()).text, levels[level].prefix);
    text_escape(out, message);
    buf_puts(out, "\n");
}

/* Whole lines that a pipe takes in one piece, so that a hook's output never lands inside one. */
static size_t next_piece(const char *data, size_t size)
{
    const char *end = size > PIPE_BUF ? memrchr(data, '\n', PIPE_BUF) : NULL;
    return end ? (size_t)(end - data) + 1 : size;
}

static void write_lines(const struct buf *lines)
{
    for (size_t done = 0; done < lines->size;) {
        const char *rest = lines->data + done;
        ssize_t written = write(STDERR_FILENO, rest, next_piece(rest, lines->size - done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) /* whoever shares the descriptor may have made it non-blocking */
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

/* Swallows the SIGPIPE that a reader who has gone would cause. */
static void write_directly(const struct buf *line)
{
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    errno = 0;
    write_lines(line);
    if (errno == EPIPE)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* Waits for something to write. False once the log is closed and all is written. */
static bool take_backlog(struct buf *lines, size_t *dropped)
{
    pthread_mutex_lock(&logger.lock);
    while (logger.state == RUNNING && !logger.backlog.size && !logger.dropped)
        pthread_cond_wait(&logger.changed, &logger.lock);
    *lines = logger.backlog;
    *dropped = logger.dropped;
    logger.backlog = (struct buf){0};
    logger.dropped = 0;
    bool more = lines->size || *dropped;
    if (!more) {
        logger.state = FINISHED;
        pthread_cond_broadcast(&logger.changed);
    }
    pthread_mutex_unlock(&logger.lock);
    return more;
}

static void *drain(void *unused)
{
    struct buf lines;
    size_t dropped;
    while (take_backlog(&lines, &dropped)) {
        if (dropped) {
            AUTO_FREE char *notice =
                xasprintf("dropped %zu log line%s: standard error was not read in time", dropped,
                          dropped == 1 ? "" : "s");
            format_line(&lines, LEVEL_WARNING, notice);
        }
        write_lines(&lines);
        buf_free(&lines);
    }
    return unused;
}

static void join_if_finished(void)
{
    if (logger.state == FINISHED) {
        pthread_join(logger.thread, NULL);
        logger.state = DIRECT;
    }
}

void log_open(void)
{
    pthread_mutex_lock(&logger.lock);
    join_if_finished();
    bool running = logger.state != DIRECT || thread_start(&logger.thread, drain, NULL, NULL);
    if (running)
        logger.state = RUNNING;
    pthread_mutex_unlock(&logger.lock);
    if (!running)
        log_warning("cannot start the log's thread; a slow reader of the log will cause delays");
}

void log_close(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += CLOSE_SECONDS;

    pthread_mutex_lock(&logger.lock);
    if (logger.state == RUNNING) {
        logger.state = CLOSING;
        pthread_cond_broadcast(&logger.changed);
    }
    while (logger.state == CLOSING &&
           pthread_cond_clockwait(&logger.changed, &logger.lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    join_if_finished();
    pthread_mutex_unlock(&logger.lock);
}

/* False if there is no thread to hand it to. */
static bool hand_over(const struct buf *line)
{
    pthread_mutex_lock(&logger.lock);
    bool threaded = logger.state == RUNNING || logger.state == CLOSING;
    if (threaded) {
        /* After one line is dropped all are, so that the notice stands where the gap is. */
        if (logger.dropped || logger.backlog.size + line->size >= BACKLOG_MAX)
            logger.dropped++;
        else
            buf_append(&logger.backlog, line->data, line->size);
        pthread_cond_broadcast(&logger.changed);
    }
    pthread_mutex_unlock(&logger.lock);
    return threaded;
}

void log_line(enum log_level level, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = xvasprintf(format, arguments);
    va_end(arguments);

    AUTO_BUF struct buf line = {0};
    format_line(&line, level, message);
    if (!hand_over(&line))
        write_directly(&line);
    errno = cause;
}
