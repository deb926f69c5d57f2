/* Standard error is a pipe here. A call that blocks on it fails its test by the timeout. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/times.h"
#include "tests/unit/unit.h"

enum {
    /* At about 1 KB each, more than the pipe and the log can hold. */
    FLOOD = 6000,
    THREADS = 4,
    LINES_PER_THREAD = 500,
};

static int real_stderr;
static FILE *reader;
static char line[2048];

static void capture(void)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    real_stderr = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    reader = fdopen(ends[0], "r");
    signal(SIGPIPE, SIG_DFL);
}

static void hang_up(void)
{
    if (reader)
        fclose(reader);
    reader = NULL;
}

static void release(void)
{
    hang_up();
    log_close();
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
}

static char *next_line(void)
{
    ck_assert_ptr_nonnull(fgets(line, sizeof line, reader));
    line[strcspn(line, "\n")] = '\0';
    return line;
}

/* What follows the time. */
static const char *next_message(void)
{
    char *message = next_line();
    millis wall;
    ck_assert(when_parse(strsep(&message, " "), 0, &wall, NULL));
    ck_assert_ptr_nonnull(message);
    return message;
}

static void flood(void)
{
    for (int i = 0; i < FLOOD; i++)
        log_info("%01000d", i);
}

static void claim_journal(int inode_offset)
{
    struct stat status;
    ck_assert_int_eq(fstat(STDERR_FILENO, &status), 0);
    AUTO_FREE char *stream =
        xasprintf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino + inode_offset);
    setenv("JOURNAL_STREAM", stream, 1);
}

START_TEST(lines_keep_their_order_through_opening_and_closing)
{
    log_info("before");
    log_open();
    log_warning("%d open", 1);
    log_close();
    log_error("a\nforged \x1b[2J line");
    log_open();
    log_info("again");
    ck_assert_str_eq(next_message(), "before");
    ck_assert_str_eq(next_message(), "warning: 1 open");
    ck_assert_str_eq(next_message(), "error: a\\nforged \\x1b[2J line");
    ck_assert_str_eq(next_message(), "again");
}

START_TEST(the_journal_gets_priorities_and_no_times)
{
    claim_journal(0);
    log_error("a");
    log_warning("b");
    log_info("c");
    ck_assert_str_eq(next_line(), "<3>a");
    ck_assert_str_eq(next_line(), "<4>b");
    ck_assert_str_eq(next_line(), "<6>c");
}

START_TEST(a_journal_that_is_not_our_stderr_is_ignored)
{
    claim_journal(1);
    log_info("a");
    ck_assert_str_eq(next_message(), "a");
}

/* The second round has a non-blocking pipe. */
START_TEST(a_full_pipe_blocks_nobody_and_each_gap_is_reported)
{
    ck_assert_int_eq(fcntl(STDERR_FILENO, F_SETFL, _i ? O_NONBLOCK : 0), 0);
    log_open();
    flood();

    const char notice[] = "warning: dropped ";
    long dropped = 0;
    long expected = 0;
    while (expected < FLOOD) {
        const char *message = next_message();
        if (strncmp(message, notice, strlen(notice)) == 0) {
            long gap = strtol(message + strlen(notice), NULL, 10);
            dropped += gap;
            expected += gap;
        } else {
            ck_assert_uint_eq(strlen(message), 1000);
            ck_assert_int_eq(strtol(message, NULL, 10), expected++);
        }
    }
    ck_assert_int_eq(expected, FLOOD);
    ck_assert_int_gt(dropped, 0);
    log_info("recovered");
    ck_assert_str_eq(next_message(), "recovered");
}

START_TEST(closing_gives_up_on_a_stuck_reader)
{
    log_open();
    flood();
    millis start = clock_now();
    log_close();
    ck_assert_int_lt(clock_now() - start, 30 * SECOND);
    flood();
    ck_assert_uint_eq(strlen(next_message()), 1000);
}

START_TEST(a_reader_that_has_gone_kills_nobody)
{
    hang_up();
    errno = EDOM;
    log_info("written directly");
    ck_assert_int_eq(errno, EDOM);
    log_open();
    log_info("written by the thread");
    log_close();

    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    ck_assert(!sigismember(&blocked, SIGPIPE));
    ck_assert(!sigismember(&blocked, SIGTERM));
}

/* Were it open to the signal, the thread would take it and the process would die. */
START_TEST(the_thread_takes_no_signals)
{
    log_open();
    log_info("started");
    ck_assert_str_eq(next_message(), "started");
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGUSR1);
    log_info("signalled");
    ck_assert_str_eq(next_message(), "signalled");
    ck_assert_int_eq(sigtimedwait(&wanted, NULL, &(struct timespec){0}), SIGUSR1);
}

static void *log_many(void *name)
{
    for (int i = 0; i < LINES_PER_THREAD; i++)
        log_info("%c%d", *(const char *)name, i);
    return NULL;
}

START_TEST(threads_lose_and_mix_nothing)
{
    char names[THREADS] = {'a', 'b', 'c', 'd'};
    pthread_t threads[THREADS];
    long seen[THREADS] = {0};
    log_open();
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, log_many, &names[i]), 0);
    for (int i = 0; i < THREADS * LINES_PER_THREAD; i++) {
        const char *message = next_message();
        ck_assert_ptr_nonnull(memchr(names, *message, THREADS));
        ck_assert_int_eq(strtol(message + 1, NULL, 10), seen[*message - 'a']++);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, capture, release);
    tcase_add_test(tests, lines_keep_their_order_through_opening_and_closing);
    tcase_add_test(tests, the_journal_gets_priorities_and_no_times);
    tcase_add_test(tests, a_journal_that_is_not_our_stderr_is_ignored);
    tcase_add_loop_test(tests, a_full_pipe_blocks_nobody_and_each_gap_is_reported, 0, 2);
    tcase_add_test(tests, closing_gives_up_on_a_stuck_reader);
    tcase_add_test(tests, a_reader_that_has_gone_kills_nobody);
    tcase_add_test(tests, the_thread_takes_no_signals);
    tcase_add_test(tests, threads_lose_and_mix_nothing);
}
