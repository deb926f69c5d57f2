#include "common/process/daemon.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/base/files.h"

void fill_standard_descriptors(int mode)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", mode) < 0)
            return;
    }
}

int daemon_take_signals(struct error *error)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0)
        error_set_errno(error, "cannot wait for signals");
    return fd;
}

bool daemon_print(const char *text, struct error *error)
{
    return write_all(STDOUT_FILENO, text, strlen(text)) ||
           FAIL_ERRNO(error, "cannot write to standard output");
}

bool daemon_print_json(json_t *json, struct error *error)
{
    AUTO_FREE char *text = json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_decref(json);
    return daemon_print(text, error) && daemon_print("\n", error);
}
