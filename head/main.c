/* muster-head: keeps the roll of a cluster. */
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/times.h"
#include "common/net/net.h"
#include "common/net/notify.h"
#include "head/serve.h"

#define SHORT_TIMEOUT (2 * SECOND)

static int take_signals(void)
{
    /* A closed log and a file that may not grow are errors to handle, not reasons to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool run(const struct head_settings *settings, int argc, char *argv[], struct error *error)
{
    if (settings->options.answer)
        return (fputs(settings->options.answer, stdout) >= 0 && fflush(stdout) == 0) ||
               FAIL_ERRNO(error, "cannot write");
    if (settings->timeout < SHORT_TIMEOUT)
        log_warning("with a reconnect timeout of %s, a brief stall will kill a healthy node; use "
                    "2s or more",
                    duration_format(settings->timeout).text);
    if (settings->options.check) {
        json_auto_t *json = options_json(&settings->options);
        return (json_dumpf(json, stdout, JSON_INDENT(2)) == 0 && puts("") >= 0 &&
                fflush(stdout) == 0) ||
               FAIL_ERRNO(error, "cannot write");
    }

    int signals = take_signals();
    if (signals < 0)
        return FAIL_ERRNO(error, "cannot wait for signals");
    notify_open();
    net_prepare_server();
    log_open();
    bool served = serve(settings, argc, argv, signals, error);
    net_shutdown();
    log_close();
    close(signals);
    return served;
}

int main(int argc, char *argv[])
{
    struct error error = {0};
    struct head_settings settings = {0};
    bool done =
        head_settings_parse(&settings, argc, argv, &error) && run(&settings, argc, argv, &error);
    head_settings_clear(&settings);
    if (done)
        return EXIT_SUCCESS;
    log_error("%s", error.message);
    return error.code == ERROR_INVALID ? error_exit_status(error.code) : EXIT_FAILURE;
}
