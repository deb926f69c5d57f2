#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/exit_report.h"
#include "agent/labelling.h"
#include "agent/signals.h"
#include "common/base/log.h"
#include "common/net/notify.h"
#include "common/wire/json.h"

/* Otherwise a state file could become standard error, and have the log written into it. */
static void fill_standard_descriptors(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static bool flush_output(struct error *error)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           FAIL_ERRNO(error, "cannot write to standard output");
}

static bool check(const struct agent_settings *settings, struct error *error)
{
    struct labelling *labelling = labelling_load(settings, error);
    if (!labelling)
        return false;
    AUTO_JSON json_t *json = labelling_check_json(labelling, settings);
    labelling_free(labelling);
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    return flush_output(error);
}

static bool run(const struct agent_settings *settings, int argc, char *argv[], int *status,
                struct error *error)
{
    if (settings->options.answer) {
        fputs(settings->options.answer, stdout);
        return flush_output(error);
    }
    if (!settings->options.check && !settings->report_exit)
        return agent_run(settings, argc, argv, status, error);
    signals_release();
    return settings->options.check ? check(settings, error) : exit_report_send(settings, error);
}

int main(int argc, char *argv[])
{
    signals_hold();
    fill_standard_descriptors();
    notify_open();
    log_open();

    struct error error;
    struct agent_settings *settings = agent_settings_load(argc, argv, &error);
    int status = 0;
    bool ok = settings && run(settings, argc, argv, &status, &error);
    if (!ok)
        log_error("%s", error.message);
    agent_settings_free(settings);
    log_close();
    return ok ? status : error_exit_status(error.code);
}
