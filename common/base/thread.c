#include "common/base/thread.h"

#include <errno.h>

sigset_t signals_block(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

void signals_restore(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument,
                  struct error *error)
{
    sigset_t before = signals_block();
    int cause = pthread_create(thread, NULL, run, argument);
    signals_restore(&before);
    errno = cause;
    return cause == 0 || FAIL_ERRNO(error, "cannot start a thread");
}

struct timespec timespec_after(clockid_t clock, millis time)
{
    struct timespec now;
    clock_gettime(clock, &now);
    int64_t nanoseconds = now.tv_nsec + time % SECOND * 1000000;
    return (struct timespec){now.tv_sec + time / SECOND + nanoseconds / 1000000000,
                             nanoseconds % 1000000000};
}

bool thread_join_within(pthread_t thread, millis time)
{
    struct timespec deadline = timespec_after(CLOCK_REALTIME, time);
    if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
        return true;
    pthread_detach(thread);
    return false;
}
