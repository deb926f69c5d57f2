/* muster down. It takes the autoscaler's place, so it also works when that has died. */
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/wire/json.h"
#include "head/autoscaler/commands.h"
#include "head/autoscaler/daemons.h"
#include "head/autoscaler/dashboard.h"
#include "head/autoscaler/fleet.h"

#define FAREWELL "the cluster is going down"

/* A second drain would move the deadline. A preemption outranks it, and has a deadline of its own.
 */
static bool is_leaving(const struct node *node)
{
    const struct drain *drain = node->drain;
    return drain && !drain->inherited &&
           (text_equal(drain->message, FAREWELL) || drain->reason == REASON_PREEMPTED) &&
           drain->deadline;
}

static void drain(struct fleet *fleet, const struct node *node)
{
    bool is_preempted = node->drain && node->drain->reason == REASON_PREEMPTED;
    muster_request *request = muster_request_new(MUSTER_DRAIN);
    muster_request_set_node(request, node->id);
    muster_request_set_reason(request,
                              reason_names[is_preempted ? REASON_PREEMPTED : REASON_MAINTENANCE]);
    muster_request_set_message(request, FAREWELL);
    muster_request_set_leave(request, true);
    muster_request_set_deadline(request, millis_max(fleet->settings->grace, 1));
    if (!line_tell(fleet->line, request, &(struct error){0}))
        return;
    if (node->leases)
        log_info("draining %s, whose leases have %s to end", node->name,
                 duration_format(fleet->settings->grace).text);
    else
        log_info("draining %s", node->name);
}

static bool step(struct fleet *fleet, char **waits_for, struct error *error)
{
    if (!fleet->settings->force && !fleet_look(fleet, error)) {
        if (error->code == ERROR_TIMED_OUT)
            tell_wait(waits_for, error->message);
        return error->code == ERROR_TIMED_OUT;
    }
    tell_wait(waits_for, NULL);
    machines_review(fleet);
    if (!fleet_commit(fleet, error))
        return false;
    for (size_t i = 0; i < fleet->ledger->machines.count; i++) {
        const struct node *node = fleet->ledger->machines.items[i]->node;
        if (node && !is_leaving(node))
            drain(fleet, node);
    }
    return true;
}

static bool end_machines(struct fleet *fleet, struct error *error)
{
    const struct settings *settings = fleet->settings;
    const struct ledger *ledger = fleet->ledger;
    if (!settings->force && !daemon_reach_head(settings, fleet->line, error))
        return FAIL_AT(error, "cannot drain the machines, which --force terminates without that");
    fleet->closing = true;
    fleet_find_agent_join(fleet, false, error);
    AUTO_FREE char *waits_for = NULL;
    millis deadline = after(clock_now(), settings->timeout);
    while (step(fleet, &waits_for, error)) {
        if (ledger->machines.count == 0)
            return true;
        if (clock_now() >= deadline)
            return FAIL(error, ERROR_TIMED_OUT,
                        "after %s, %zu machines are left, such as %s, which is %s; they stay "
                        "recorded, so run this again, perhaps with --force",
                        duration_format(settings->timeout).text, ledger->machines.count,
                        ledger->machines.items[0]->name,
                        phase_names[ledger->machines.items[0]->phase]);
        if (!line_pause(fleet->line, GLANCE, error))
            break;
    }
    return false;
}

static bool end_fleet(struct settings *settings, struct line *line, size_t *ended,
                      struct error *error)
{
    AUTO_LEDGER struct ledger *ledger = ledger_load(settings->state_dir, error);
    AUTO_JSON json_t *recorded = ledger ? daemon_settings(settings, ledger, error) : NULL;
    if (!recorded || !daemon_stop("autoscaler", settings->state_dir, error))
        return false;
    CLEANUP(fleet_close) struct fleet fleet;
    if (!fleet_open(&fleet, settings, line, true, error))
        return false;
    *ended = fleet.ledger->machines.count;
    if (*ended > 0 && !end_machines(&fleet, error))
        return false;
    provider_tidy(&fleet.provider, NULL);
    ledger_remove(settings->state_dir);
    return dashboard_down(settings, error) &&
           (settings->join || daemon_stop("head", settings->head_dir, error));
}

static void say_kept(struct buf *out, const char *what, const char *folder)
{
    buf_printf(out, "Kept, for %s: ", what);
    text_escape(out, folder);
    buf_puts(out, "\n");
}

bool cluster_down(struct settings *settings, struct line *line, struct buf *out,
                  struct error *error)
{
    size_t ended = 0;
    /* If not, a head in the default folder is somebody else's. */
    bool was_up = access(settings->state_dir, F_OK) == 0;
    if (was_up && !end_fleet(settings, line, &ended, error))
        return false;
    if (settings->json) {
        put_json(out, json_pack("{sI}", "terminated", (json_int_t)ended));
        return true;
    }
    buf_printf(out, "The cluster is down. Machines terminated: %zu\n", ended);
    if (was_up)
        say_kept(out, "the logs", settings->state_dir);
    if (was_up && !settings->join)
        say_kept(out, "the history and the join files", settings->head_dir);
    return true;
}
