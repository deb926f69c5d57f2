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

bool thread_join_within(pthread_t thread, millis time)
{
    millis end = clock_wall() + time;
    struct timespec deadline = {end / SECOND, end % SECOND * 1000000};
    if (pthread_timedjoin_np(thread, NULL, &deadline) == 0)
        return true;
    pthread_detach(thread);
    return false;
}
