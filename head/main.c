/* muster-head: keeps the roll of a cluster. */
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/times.h"
#include "common/net/net.h"
#include "head/server.h"

#define SHORT_TIMEOUT (2 * SECOND)

struct stopper {
    struct reader reader;
    struct loop *loop;
};

static void on_signal(struct reader *reader)
{
    struct signalfd_siginfo signal;
    if (read(reader->fd, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGHUP) {
        log_info("SIGHUP changes nothing: restart the head for new settings, which costs no node "
                 "its life");
        return;
    }
    log_info("stopping; nodes will wait for the head to return");
    loop_stop(CONTAINER_OF(reader, struct stopper, reader)->loop);
}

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

static bool serve(const struct head_settings *settings, int signals, struct error *error)
{
    struct home home;
    struct loop *loop = home_open(&home, settings, error) ? loop_new(error) : NULL;
    struct server *server = loop ? server_start(loop, settings, &home, error) : NULL;
    bool started = server != NULL;
    if (started) {
        struct stopper stopper = {{on_signal, signals}, loop};
        loop_add_reader(loop, &stopper.reader);
        loop_run(loop);
        loop_remove_reader(loop, &stopper.reader);
    }
    server_stop(server);
    home_close(&home);
    loop_free(loop);
    net_shutdown();
    return started;
}

static bool run(const struct head_settings *settings, struct error *error)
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
    net_prepare_server();
    log_open();
    bool served = serve(settings, signals, error);
    log_close();
    close(signals);
    return served;
}

int main(int argc, char *argv[])
{
    struct error error = {0};
    struct head_settings settings = {0};
    bool done = head_settings_parse(&settings, argc, argv, &error) && run(&settings, &error);
    head_settings_clear(&settings);
    if (done)
        return EXIT_SUCCESS;
    log_error("%s", error.message);
    return error.code == ERROR_INVALID ? error_exit_status(error.code) : EXIT_FAILURE;
}
