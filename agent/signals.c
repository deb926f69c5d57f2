#include "agent/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t handled(void)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR2, SIGCHLD};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

void signals_hold(void)
{
    sigset_t set = handled();
    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* If our parent left this ignored, the kernel would discard the hooks' exit statuses. */
    signal(SIGCHLD, SIG_DFL);
}

void signals_release(void)
{
    sigset_t set = handled();
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

int signals_open(bool wrapping, struct error *error)
{
    static const int passed_on[] = {SIGQUIT, SIGUSR1, SIGWINCH};
    sigset_t set = handled();
    for (size_t i = 0; wrapping && i < COUNT(passed_on); i++)
        sigaddset(&set, passed_on[i]);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        error_set_errno(error, "cannot listen for signals");
    return fd;
}

int signals_next(int fd, bool *from_terminal)
{
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return 0;
    *from_terminal = info.ssi_code == SI_KERNEL;
    return (int)info.ssi_signo;
}
