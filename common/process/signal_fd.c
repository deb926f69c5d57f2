#include "common/process/signal_fd.h"

#include <signal.h>
#include <stddef.h>
#include <sys/signalfd.h>

int signal_fd_open(const int numbers[])
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    for (const int *number = numbers; *number; number++) {
        struct sigaction old;
        sigaction(*number, NULL, &old);
        if (old.sa_handler != SIG_IGN || *number != SIGHUP)
            sigaddset(&signals, *number);
    }
    /* If it were left ignored, the kernel would discard the children's statuses. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}
