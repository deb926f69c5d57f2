#include "client/cli/ask.h"
#include "client/cli/flags.h"
#include "client/cli/show/node_tables.h"
#include "common/base/text.h"

struct settings {
    char *selector;
    char *state;
    bool all;
    bool missing;
};

static bool check_state(const char *text, struct error *error)
{
    return name_parse(state_names, "state", text, &(int){0}, error);
}

static const struct option_spec options[] = {
    SELECTOR_OPTION(struct settings),
    {"state", OPTION_INTO(TEXT, struct settings, state), .value = "STATE", .check = check_state,
     .help = "only those that are alive, suspect or dead"},
    {"all", OPTION_INTO(FLAG, struct settings, all), .help = "dead lives too"},
    {"missing", OPTION_INTO(FLAG, struct settings, missing),
     .help = "machines that died and have not come back, the preempted and idle aside"},
    {0},
};

static void explain_none(const struct settings *settings)
{
    const char *which = settings->selector ? "matching " : "";
    if (settings->missing)
        note("no %smachine is missing", which);
    else if (settings->state)
        note("no %snode is %s", which, settings->state);
    else if (settings->selector)
        note("no node matches %s; `muster status` shows the labels in use",
             text_quote(settings->selector).text);
    else if (settings->all)
        note("no node has joined yet; start one with `muster agent`");
    else
        note("no node is alive; start one with `muster agent`, or see `muster deaths`");
}

static bool list_nodes(struct run *run, struct error *error)
{
    const struct settings *settings = run->settings;
    bool only_dead = settings->missing || text_equal(settings->state, "dead");
    if (settings->missing && settings->state && !text_equal(settings->state, "dead"))
        return FAIL(error, ERROR_INVALID, "a missing machine is never %s; drop --state",
                    settings->state);

    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_NODES);
    muster_request_set_selector(request, settings->selector);
    muster_request_set_state(request, settings->state);
    muster_request_set_all(request, settings->all);
    muster_request_set_missing(request, settings->missing);
    AUTO_RESULT muster_result *result = ask_head(run, request, error);
    if (!result || answer_with_json(run, result))
        return result;
    if (muster_result_count(result) == 0)
        explain_none(settings);
    (only_dead ? show_deaths : show_nodes)(&run->output, result, 0);
    return true;
}

static const struct usage usage = {
    .name = "muster nodes",
    .summary = "Lists the alive and suspect nodes by name.",
    .example = "muster nodes -l 'gpu in (a100,h100),zone!=eu-2'\n"
               "muster nodes --missing",
};

const struct command nodes_command = {
    .name = "nodes",
    .brief = "list the nodes, with their labels",
    .usage = &usage,
    .options = options,
    .settings_size = sizeof(struct settings),
    .role = ROLE_VIEWER,
    .run = list_nodes,
};
