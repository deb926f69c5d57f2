/*
 * The kernel kills the program itself when its parent goes. Its descendants are left to a guard: a
 * process in its group that waits for the end of a pipe from the agent.
 *
 * posix_spawn() can arrange neither, and nng aborts in a child of fork(), so these use _Fork(),
 * which runs no handlers. The children keep to calls that are safe in a signal handler.
 */
#include "agent/tether.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    REPORT_FD = STDERR_FILENO + 1
};

static bool has_terminal(void)
{
    int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void become_program(char *const argv[], bool own_group, pid_t agent, int report)
{
    if (own_group)
        setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(report, REPORT_FD);
    fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC);
    closefrom(REPORT_FD + 1);
    reset_signals();
    if (getppid() == agent)
        execvp(argv[0], argv);
    int cause = errno;
    _exit(write(REPORT_FD, &cause, sizeof cause) == sizeof cause ? 1 : 2);
}

/* Being in the group, it also keeps the group's number from passing to strangers. */
static _Noreturn void become_guard(pid_t group, int line)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "muster-guard");
    dup2(line, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    char byte;
    if (setpgid(0, group) == 0 && read(STDIN_FILENO, &byte, 1) == 0)
        kill(0, SIGKILL);
    _exit(0);
}

static int start_guard(struct tether *tether)
{
    int line[2];
    if (pipe2(line, O_CLOEXEC) != 0)
        return errno;
    pid_t guard = _Fork();
    if (guard == 0)
        become_guard(tether->pid, line[0]);
    int cause = guard < 0 ? errno : 0;
    /* Here too, since the program may be reaped before the guard has run. */
    if (guard > 0)
        setpgid(guard, tether->pid);
    close(line[0]);
    tether->line = line[1];
    return cause;
}

static int start_program(struct tether *tether, char *const argv[])
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    pid_t agent = getpid();
    tether->pid = _Fork();
    if (tether->pid == 0)
        become_program(argv, tether->own_group, agent, report[1]);
    int cause = tether->pid < 0 ? errno : 0;
    close(report[1]);
    if (!cause && read(report[0], &cause, sizeof cause) != sizeof cause)
        cause = 0;
    close(report[0]);
    return cause;
}

int tether_start(struct tether *tether, char *const argv[])
{
    *tether = (struct tether){.own_group = !has_terminal(), .line = -1};
    int cause = start_program(tether, argv);
    if (cause || !tether->own_group)
        return cause;
    cause = start_guard(tether);
    if (cause)
        tether_signal_all(tether, SIGKILL);
    return cause;
}

void tether_signal_all(const struct tether *tether, int signal)
{
    if (tether->own_group)
        kill(-tether->pid, signal);
    if (!tether->own_group || getpgid(tether->pid) != tether->pid)
        kill(tether->pid, signal);
}

void tether_cut(struct tether *tether)
{
    if (tether->line >= 0)
        close(tether->line);
    tether->line = -1;
}
