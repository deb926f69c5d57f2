#include "client/cli/ask.h"
#include "client/cli/flags.h"
#include "client/cli/show/event_table.h"

struct settings {
    char *selector;
    char *after;
    bool unexpected;
};

static bool check_cursor(const char *text, struct error *error)
{
    return cursor_parse(text, &(struct cursor){0}, error);
}

static const struct option_spec options[] = {
    SELECTOR_OPTION(struct settings),
    {"after", OPTION_INTO(TEXT, struct settings, after), .value = "CURSOR", .check = check_cursor,
     .help = "start after the event with this cursor, which --json shows"},
    {"unexpected", OPTION_INTO(FLAG, struct settings, unexpected),
     .help = "only unexpected deaths, their amendments, and holds"},
    {0},
};

struct watcher {
    struct run *run;
    muster_client *client;
    muster_watch *watch;
    struct table *table;
    bool has_view;
    bool stale;
};

static bool is_alarming(const struct event *event)
{
    switch (event->type) {
    case EVENT_DIED:
        return event->node && event->node->death && !event->node->death->expected;
    case EVENT_AMENDED: /* also to an expected reason, which takes an alarm back */
    case EVENT_HOLD:
    case EVENT_HOLD_LIFTED:
    case EVENT_READY:
    case EVENT_RESET:
        return true;
    default:
        return false;
    }
}

static void note_ready(struct watcher *watcher)
{
    if (!watcher->has_view && !watcher->run->common.json)
        note("watching for events; Ctrl-C stops");
    watcher->has_view = true;
}

/* No "ready" marks the return of a head that was only silent, so this follows the link. */
static void note_staleness(struct watcher *watcher)
{
    bool stale = watcher->has_view && muster_stale(watcher->client) >= 0;
    if (stale && !watcher->stale)
        note("the view is stale until the head is back, and will then catch up");
    else if (!stale && watcher->stale)
        note("the view follows the head again");
    watcher->stale = stale;
}

static bool show_event(struct watcher *watcher, const muster_event *event, struct error *error)
{
    const struct settings *settings = watcher->run->settings;
    struct output *output = &watcher->run->output;
    if (settings->unexpected && !is_alarming(event_of(event)))
        return true;
    bool ready = event_of(event)->type == EVENT_READY;
    if (ready)
        note_ready(watcher);
    if (watcher->run->common.json) {
        output_json_line(output, muster_event_json(event));
    } else if (!ready) {
        event_table_add(watcher->table, output_screen(output), event_of(event));
        table_print(watcher->table, output);
    }
    return output_flush(output, error);
}

static bool show_what_has_come(struct watcher *watcher, struct error *error)
{
    muster_error *failure = NULL;
    for (muster_event *event; (event = muster_watch_next(watcher->watch, 0, &failure));) {
        bool shown = show_event(watcher, event, error);
        muster_event_free(event);
        if (!shown)
            return false;
    }
    error_take(failure, error);
    return error->code == ERROR_TIMED_OUT;
}

/* Only a failure ends it. It polls, so that `muster watch | grep -m1 died` ends with the grep. */
static void follow(struct watcher *watcher, struct error *error)
{
    do {
        muster_fd_clear(watcher->client);
        if (!show_what_has_come(watcher, error))
            return;
        note_staleness(watcher);
    } while (output_await(&watcher->run->output, muster_fd(watcher->client), error));
}

static bool watch_events(struct run *run, struct error *error)
{
    const struct settings *settings = run->settings;
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_WATCH);
    muster_request_set_selector(request, settings->selector);
    muster_request_set_cursor(request, settings->after);
    muster_watch *watch = ask_for_events(run, request, error);
    if (!watch)
        return false;

    AUTO_TABLE struct table *table = event_table_new();
    follow(&(struct watcher){run, ask_client(run, error), watch, table}, error);
    AUTO_FREE char *cursor = muster_watch_cursor(watch);
    if (cursor && error->code == ERROR_UNREACHABLE)
        note("to go on from here, add --after %s", cursor);
    muster_watch_close(watch);
    return false;
}

static const struct usage usage = {
    .name = "muster watch",
    .summary = "Shows events as they happen. It misses none and repeats none, also when the head "
               "restarts. With --json it prints one event a line.",
    .example = "muster watch -l gpu\n"
               "muster watch --unexpected --json | ./page-someone",
};

const struct command watch_command = {
    .name = "watch",
    .brief = "show events as they happen",
    .usage = &usage,
    .options = options,
    .settings_size = sizeof(struct settings),
    .role = ROLE_VIEWER,
    .reconnect_timeout = "never",
    .lasting = true,
    .run = watch_events,
};
