/* The table of commands, which drives dispatch and usage. */
#include "common/base/text.h"
#include "tools/cli/command.h"

extern const struct command status_command, nodes_command, node_command, deaths_command,
    events_command, watch_command, wait_command, self_command, leave_command, backup_command,
    rotate_command;
extern const struct command inventory_command, incidents_command, report_command;
extern const struct command place_command, leases_command, release_command, groups_command;
extern const struct command drain_command, undrain_command, condition_command, forget_command;
extern const struct command label_command, evict_command, token_command;

static const struct command head_command = {"head", "run the head, which keeps track of the nodes",
                                            .program = "muster-head"};
static const struct command agent_command = {
    "agent", "run an agent, which makes this machine a node", .program = "muster-agent"};
static const struct command health_command = {
    "health", "run the checks that find this machine's faults", .program = "muster-health"};
static const struct command dashboard_command = {
    "dashboard", "run the dashboard, which serves a web page and metrics",
    .program = "muster-dashboard"};
static const struct command autoscaler_command = {
    "autoscaler", "run the autoscaler, which launches and retires machines",
    .program = "muster-autoscaler"};
static const struct command up_command = {"up", "start a whole cluster from cluster.yaml",
                                          .program = "muster-autoscaler", .is_verb = true};
static const struct command down_command = {"down", "stop it, and terminate its machines",
                                            .program = "muster-autoscaler", .is_verb = true};

static const struct row {
    const struct command *command;
    const char *heading; /* starts a group in the usage */
} rows[] = {
    {&status_command, "Look at the cluster"},
    {&nodes_command},
    {&node_command},
    {&deaths_command},
    {&incidents_command},
    {&report_command},
    {&events_command},
    {&watch_command},
    {&wait_command},
    {&inventory_command},
    {&place_command, "Put work on nodes"},
    {&leases_command},
    {&release_command},
    {&groups_command},
    {&drain_command, "Change machines, or take them out of service"},
    {&undrain_command},
    {&condition_command},
    {&label_command},
    {&evict_command},
    {&forget_command},
    {&self_command, "Talk to this machine's agent"},
    {&leave_command},
    {&backup_command, "Look after the head"},
    {&rotate_command},
    {&token_command},
    {&up_command, "Run a whole cluster"},
    {&down_command},
    {&head_command, "Run the daemons"},
    {&agent_command},
    {&health_command},
    {&dashboard_command},
    {&autoscaler_command},
};

const struct command *command_find(const char *name, struct error *error)
{
    const char *names[COUNT(rows) + 2] = {[COUNT(rows)] = "help"};
    for (size_t i = 0; i < COUNT(rows); i++) {
        names[i] = rows[i].command->name;
        if (text_equal(names[i], name))
            return rows[i].command;
    }
    const char *nearest = text_nearest(names, name);
    if (nearest)
        error_set(error, ERROR_INVALID, "unknown command %s; did you mean `muster %s`?",
                  text_quote(name).text, nearest);
    else
        error_set(error, ERROR_INVALID, "unknown command %s; `muster help` lists the commands",
                  text_quote(name).text);
    return NULL;
}

void commands_describe(struct buf *out)
{
    buf_puts(out, "Usage: muster COMMAND [options]\n\n"
                  "Muster tells which machines are alive, why each one died, and which ones match\n"
                  "a set of labels.\n");
    for (const struct row *row = rows; row < rows + COUNT(rows); row++) {
        if (row->heading)
            buf_printf(out, "\n%s:\n", row->heading);
        buf_printf(out, "  %-11s %s\n", row->command->name, row->command->brief);
    }
    buf_puts(out, "\n`muster help COMMAND` shows its options, and `muster --version` the version.\n"
                  "The bridges to schedulers are separate: muster-slurm and muster-kubernetes.\n"
                  "\nExample:\n"
                  "  muster head &\n"
                  "  muster agent --labels zone=eu-1,gpu=h100 &\n"
                  "  muster wait -l gpu && muster nodes\n");
}
