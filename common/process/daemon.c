#include "common/process/daemon.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/process/signal_fd.h"

void fill_standard_descriptors(int mode)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", mode) < 0)
            return;
    }
}

int daemon_take_signals(struct error *error)
{
    signal_survive_failed_writes();
    return signal_fd_open((const int[]){SIGTERM, SIGINT, SIGHUP, 0}, error);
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
