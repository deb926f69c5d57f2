/* drain and undrain, which choose their nodes and show them alike. */
#include <poll.h>

#include "client/local.h"
#include "common/base/text.h"
#include "common/config/state_dir.h"
#include "common/model/drain.h"
#include "common/wire/json.h"
#include "tools/cli/ask.h"
#include "tools/cli/show/words.h"
#include "tools/cli/targets.h"

/* How long the agent waits for the head before it answers. */
#define RELAY_WAIT (3 * SECOND)
/* Time for the head to answer, however short a wait is asked for. */
#define LEAST_WAIT (SECOND / 2)
#define ASK_INTERVAL 200
/* So many ids fit in a selector with room to spare. */
#define IDS_AT_ONCE 1000

struct settings {
    struct targets targets;
    char *tag;
    bool all_tags;
    char *reason;
    char *message;
    char *deadline;
    bool leave;
    millis wait;
};

static bool check_deadline(const char *text, struct error *error)
{
    return duration_parse(text, &(millis){0}, error);
}

#define INTO(KIND, member) OPTION_INTO(KIND, struct settings, member)

static const struct option_spec drain_options[] = {
    SELECTOR_OPTION(struct targets),
    SELF_OPTIONS(struct targets),
    GUARD_OPTIONS,
    {"tag", INTO(TEXT, tag), .value = "TAG", .check = drain_tag_check,
     .help = "name this drain, so that it stands beside those with other tags"},
    {"reason", INTO(TEXT, reason), .value = "REASON", .check = drain_reason_name_check,
     .help = "maintenance (the default), preempted or idle"},
    {"message", INTO(TEXT, message), .help = "a few words for the hook and the death's record"},
    {"deadline", INTO(TEXT, deadline), .value = "DURATION", .check = check_deadline,
     .help = "the agent leaves this long from now, whatever still runs"},
    {"leave", INTO(FLAG, leave),
     .help = "the agent leaves once its hook has succeeded and no lease is left"},
    {"wait", INTO(TIMEOUT, wait),
     .help = "wait up to this long for the nodes' leases to end; status 3 if they have not"},
    {0},
};

static const struct option_spec undrain_options[] = {
    SELECTOR_OPTION(struct targets),
    SELF_OPTIONS(struct targets),
    GUARD_OPTIONS,
    {"tag", INTO(TEXT, tag), .value = "TAG", .check = drain_tag_check,
     .help = "lift the drain with this tag, and not the one that has none"},
    {"all-tags", INTO(FLAG, all_tags), .help = "lift every drain"},
    {"message", INTO(TEXT, message), .help = "a few words for the event"},
    {0},
};

/* The nodes that a command was about. */
struct outcome {
    json_t *before; /* as targets_choose() gives them */
    json_t *living; /* afterwards; NULL after a dry run */
    struct text_list away;
};

static void outcome_clear(struct outcome *outcome)
{
    json_decref(outcome->before);
    json_decref(outcome->living);
    text_list_clear(&outcome->away);
}

/* NULL past the end. An agent's account of itself has only the strongest. */
static const json_t *drain_at(const json_t *node, size_t index)
{
    const json_t *all = json_object_get(node, "drains"), *one = json_object_get(node, "drain");
    return all ? json_array_get(all, index) : index == 0 && json_is_object(one) ? one : NULL;
}

static bool is_meant(const struct settings *settings, const json_t *drain)
{
    return settings->all_tags || text_equal(field_text(drain, "tag"), or_empty(settings->tag));
}

/* The first of the node's drains that the options mean, or that they do not; or NULL. */
static const json_t *find_drain(const struct settings *settings, const json_t *node, bool meant)
{
    const json_t *drain;
    for (size_t i = 0; (drain = drain_at(node, i)) && is_meant(settings, drain) != meant;)
        i++;
    return drain;
}

static bool ask_agent(struct run *run, const muster_request *request, struct outcome *outcome,
                      struct error *error)
{
    const struct settings *settings = run->settings;
    AUTO_FREE char *folder = local_find(run->common.state_dir, settings->targets.name, error);
    char *text = folder ? local_ask_self(folder, run->common.reconnect_timeout, error) : NULL;
    json_t *self = text ? answer_parse(text, error) : NULL;
    if (!self)
        return false;
    outcome->before = json_pack("[o]", self);
    /* An agent of 0.1.0, which has no health, would pass over the tag and change another drain. */
    if ((settings->tag || settings->all_tags) && !json_object_get(self, "health"))
        return FAIL(error, ERROR_INVALID, "this agent, version %s, knows no tags: upgrade it",
                    field_text(self, "version"));
    AUTO_FREE char *answer =
        local_ask(folder, request, after(RELAY_WAIT, run->common.reconnect_timeout), error);
    outcome->living = answer ? json_loads(answer, 0, NULL) : NULL;
    if (answer && !outcome->living)
        error_set(error, ERROR_FAILED, "the answer is not JSON; check the programs' versions");
    return outcome->living;
}

static bool send_order(struct run *run, muster_request *request, struct outcome *outcome,
                       struct error *error)
{
    const struct settings *settings = run->settings;
    muster_request_set_message(request, settings->message);
    muster_request_set_tag(request, settings->tag);
    if (!targets_choose(run, request, run->arguments, run->command->name, &outcome->before, error))
        return false;
    if (settings->targets.self)
        return ask_agent(run, request, outcome, error);
    if (settings->targets.dry_run)
        return true;
    AUTO_RESULT muster_result *result = ask_head(run, request, error);
    if (result) {
        outcome->living = targets_living(result);
        outcome->away = targets_away(result);
    }
    return result;
}

static void remark_on(json_t *remarks, const json_t *node, const char *what, const json_t *drain)
{
    const char *tag = field_text(drain, "tag"), *message = field_text(drain, "message");
    remarks_add(remarks, field_text(node, "name"), "%s the drain %s%s (%s, by %s)%s%s", what,
                tag[0] ? "tagged " : "with no tag", tag, field_text(drain, "reason"),
                field_text(drain, "by"), message[0] ? ": " : "", message);
}

/* Whether a drain of these settings takes the place of the old one, and says something else. */
static bool replaces(const struct settings *settings, const json_t *old)
{
    const char *reason = settings->reason ? settings->reason : "maintenance";
    if (!text_equal(field_text(old, "reason"), reason))
        return !text_equal(field_text(old, "reason"), "preempted");
    return !text_equal(field_text(old, "message"), or_empty(settings->message)) ||
           json_is_true(json_object_get(old, "leave")) != settings->leave ||
           field_time(old, "deadline") || settings->deadline;
}

/* The drain without a tag, if it is an operator's and so beyond the reach of --self; or NULL. */
static const json_t *operators_drain(const struct settings *settings, const json_t *now)
{
    if (!settings->targets.self || settings->tag)
        return NULL;
    bool stood_aside = find_drain(&(struct settings){.tag = (char *)DRAIN_TAG_SELF}, now, true);
    return stood_aside ? find_drain(&(struct settings){0}, now, true) : NULL;
}

/* Whoever gives no tag may not know that others have drained the same nodes. */
static void tell_of_other_drains(const struct run *run, const struct outcome *outcome, bool lifts)
{
    static const char *const verbs[2][2] = {{"replaced", "would replace"},
                                            {"lifted", "would lift"}};
    const struct settings *settings = run->settings;
    bool dry = settings->targets.dry_run, met = false;
    AUTO_JSON json_t *remarks = json_object();
    AUTO_JSON json_t *living = targets_by_name(outcome->living);
    for (size_t i = 0; i < json_array_size(outcome->before); i++) {
        const json_t *node = json_array_get(outcome->before, i), *drain;
        const json_t *now = json_object_get(living, field_text(node, "name"));
        met |= find_drain(settings, node, true) != NULL;
        const json_t *kept = operators_drain(settings, now);
        if (kept) {
            remark_on(remarks, node, "left in place", kept);
            continue;
        }
        for (size_t at = 0; !settings->tag && (drain = drain_at(node, at)); at++) {
            if (is_meant(settings, drain) && (lifts || replaces(settings, drain)))
                remark_on(remarks, node, verbs[lifts][dry], drain);
        }
        for (size_t at = 0; (lifts || !settings->tag) && (drain = drain_at(now ? now : node, at));
             at++) {
            if (!is_meant(settings, drain))
                remark_on(remarks, node, dry ? "would leave in place" : "left in place", drain);
        }
    }
    if (lifts && settings->tag && !met && !settings->targets.self)
        note("none of these nodes has a drain tagged %s", settings->tag);
    remarks_print(remarks);
}

static void show_outcome(struct run *run, const struct outcome *outcome, bool lifts)
{
    if (run->common.json)
        output_json(&run->output, json_incref(outcome->living));
    for (size_t i = 0; !run->common.json && i < json_array_size(outcome->living); i++) {
        const json_t *node = json_array_get(outcome->living, i);
        AUTO_BUF struct buf drain = {0};
        words_drain_json(&drain, json_object_get(node, "drain"));
        output_line(&run->output, "%s is %s%s", field_text(node, "name"),
                    drain.size ? "draining: " : "not draining", buf_text(&drain));
    }
    AUTO_JSON json_t *before = targets_by_name(outcome->before);
    for (size_t i = 0; i < outcome->away.count; i++) {
        const char *name = outcome->away.items[i];
        bool kept = find_drain(run->settings, json_object_get(before, name), false);
        targets_tell_away(run, name, "will %sstart drained",
                          !lifts ? ""
                          : kept ? "still "
                                 : "not ");
    }
}

static bool still_leased(const struct settings *settings, struct error *error)
{
    return FAIL(error, ERROR_TIMED_OUT,
                "the drain stands, but a lease is still held after %s; `muster leases` shows it",
                duration_format(settings->wait).text);
}

static bool await_selected(struct run *run, const char *selector, millis deadline,
                           struct error *error)
{
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_WAIT);
    muster_request_set_selector(request, selector);
    muster_request_set_vacant(request, true);
    muster_request_set_timeout(
        request, deadline == NEVER ? NEVER : millis_max(deadline - clock_now(), LEAST_WAIT));
    AUTO_RESULT muster_result *result = ask_head(run, request, error);
    if (!result && error->code == ERROR_TIMED_OUT)
        return still_leased(run->settings, error);
    return result;
}

/* By id, so that a node which dies and comes back is not waited for again. */
static bool await_vacancy(struct run *run, const json_t *nodes, struct error *error)
{
    const struct settings *settings = run->settings;
    millis deadline = after(clock_now(), settings->wait);
    for (size_t first = 0; first < json_array_size(nodes); first += IDS_AT_ONCE) {
        AUTO_BUF struct buf selector = {0};
        for (size_t i = first; i < json_array_size(nodes) && i < first + IDS_AT_ONCE; i++)
            buf_printf(&selector, "%s%s", i > first ? "," : LABEL_ID " in (",
                       field_text(json_array_get(nodes, i), "id"));
        buf_puts(&selector, ")");
        if (!await_selected(run, selector.data, deadline, error))
            return false;
    }
    return true;
}

/* The agent role may not ask the head about leases, so the agent is asked until it has none. */
static bool await_own_vacancy(struct run *run, struct error *error)
{
    const struct settings *settings = run->settings;
    millis deadline = after(clock_now(), settings->wait);
    AUTO_FREE char *folder = local_find(run->common.state_dir, settings->targets.name, NULL);
    while (folder && state_dir_in_use(folder)) {
        char *text = local_ask_self(folder, RELAY_WAIT, NULL);
        AUTO_JSON json_t *self = text ? answer_parse(text, NULL) : NULL;
        if (self && !json_is_true(json_object_get(json_object_get(self, "drain"), "leased")))
            break;
        if (clock_now() >= deadline)
            return still_leased(settings, error);
        poll(NULL, 0, ASK_INTERVAL);
    }
    return true;
}

static bool drain(struct run *run, struct error *error)
{
    const struct settings *settings = run->settings;
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_DRAIN);
    muster_request_set_reason(request, settings->reason);
    muster_request_set_leave(request, settings->leave);
    millis deadline;
    if (settings->deadline && duration_parse(settings->deadline, &deadline, NULL))
        muster_request_set_deadline(request, deadline);
    CLEANUP(outcome_clear) struct outcome outcome = {0};
    if (!send_order(run, request, &outcome, error))
        return false;
    tell_of_other_drains(run, &outcome, false);
    if (settings->targets.dry_run)
        return true;
    /* With --json only one value is printed, so it comes after the wait. */
    if (!run->common.json)
        show_outcome(run, &outcome, false);
    /* An answer that is repeated after a restart of the head may list none. */
    const json_t *nodes = json_array_size(outcome.living) ? outcome.living : outcome.before;
    if (options_given(run->options, "wait") &&
        !(output_flush(&run->output, error) &&
          (settings->targets.self ? await_own_vacancy(run, error)
                                  : await_vacancy(run, nodes, error))))
        return false;
    if (run->common.json)
        show_outcome(run, &outcome, false);
    return true;
}

static bool undrain(struct run *run, struct error *error)
{
    const struct settings *settings = run->settings;
    if (settings->tag && settings->all_tags)
        return FAIL(error, ERROR_INVALID, "give either --tag or --all-tags");
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_UNDRAIN);
    muster_request_set_all_tags(request, settings->all_tags);
    CLEANUP(outcome_clear) struct outcome outcome = {0};
    if (!send_order(run, request, &outcome, error))
        return false;
    const json_t *first = json_array_get(outcome.living, 0);
    const json_t *left = find_drain(settings, first, true);
    if (left)
        return FAIL(error, ERROR_REFUSED,
                    "the node is still drained, by %s: lift that with `muster undrain %s%s%s`",
                    field_text(left, "by"), field_text(first, "name"),
                    field_text(left, "tag")[0] ? " --tag " : "", field_text(left, "tag"));
    tell_of_other_drains(run, &outcome, true);
    if (!settings->targets.dry_run)
        show_outcome(run, &outcome, true);
    return true;
}

static const struct usage drain_usage = {
    .name = "muster drain",
    .synopsis = "NODE... | -l SEL | --self [options]",
    .summary = "Keeps new work off nodes and runs their --on-drain hooks. A node that then says "
               "goodbye has the drain's reason and message. After a maintenance drain, the machine "
               "comes back drained until `muster undrain`, and one that is away can be given one. "
               "A drain replaces only the one with the same tag. Except with --self, this needs "
               "the admin role.\n\n" TARGETS_HELP,
    .example = "muster drain -l rack=7 --tag kernel --message 'new kernel'\n"
               "muster drain 'gpu[025-028]' --tag rma --message 'do not use'\n"
               "muster drain --self --reason preempted --deadline 2m",
    .most_arguments = SIZE_MAX,
};

static const struct usage undrain_usage = {
    .name = "muster undrain",
    .synopsis = "NODE... | -l SEL | --self [options]",
    .summary = "Lifts the drain that has no tag, or the one that --tag names, also from machines "
               "that are away. With --self it lifts only a drain that the machine asked for; "
               "otherwise it needs the admin role.\n\n" TARGETS_HELP,
    .example = "muster undrain -l rack=7 --tag kernel",
    .most_arguments = SIZE_MAX,
};

const struct command drain_command = {
    .name = "drain",
    .brief = "keep work off nodes, and say why they are about to go",
    .usage = &drain_usage,
    .options = drain_options,
    .settings_size = sizeof(struct settings),
    .role = ROLE_ADMIN,
    .run = drain,
};

const struct command undrain_command = {
    .name = "undrain",
    .brief = "lift a drain",
    .usage = &undrain_usage,
    .options = undrain_options,
    .settings_size = sizeof(struct settings),
    .role = ROLE_ADMIN,
    .run = undrain,
};
