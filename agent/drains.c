#include "agent/drains.h"

#include "agent/bookmark.h"
#include "agent/detect.h"
#include "agent/event_hook.h"
#include "agent/notice.h"
#include "agent/own_drain.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/wire/json.h"

enum progress {
    WAITING, /* for the hook of an earlier drain to go */
    RUNNING,
    SUCCEEDED,
    FAILED,
    NO_HOOK,
};

static const char *const progress_names[] = {"waiting", "running", "succeeded", "failed", "none"};

struct drains {
    struct loop *loop;
    muster_member *member;
    struct drains_owner owner;
    char *name;
    char *boot;
    char *command; /* or NULL */
    millis hook_timeout;
    struct hook *hook;
    struct own_drain own;
    struct timer again;
    bool stopping;

    char *key; /* tells the present drain from any other; NULL if there is none */
    enum progress progress;
    struct bookmark *bookmark;
    char *finished; /* the record of the last hook to finish, or NULL */
};

/* The drain to act on. */
struct present {
    struct member_status status;
    const struct drain *drain; /* or NULL */
    millis deadline;
};

static void present_clear(struct present *present)
{
    member_status_clear(&present->status);
}

static struct present present_drain(const struct drains *drains)
{
    struct present present = {.drain = drains->own.notice, .deadline = drains->own.deadline};
    member_status(drains->member, &present.status);
    if (present.drain)
        return present;
    const struct drain *drain = present.status.drain ? present.status.drain->node->drain : NULL;
    if (drain && !drain->inherited && !own_drain_is_withdrawn(&drains->own, drain))
        present.drain = drain;
    present.deadline = present.drain ? present.status.deadline : NEVER;
    return present;
}

/* A notice has no cursor at first, and then a new one for each life that tells the head of it. */
static char *key_of(const struct drains *drains, const struct present *present)
{
    const struct drain *drain = present->drain;
    if (drain && drain->own && drain->reason == REASON_PREEMPTED)
        return xasprintf("notice %s %s", or_empty(drains->boot), or_empty(drain->message));
    return drain ? xstrdup(or_empty(present->status.drain->cursor)) : NULL;
}

static char *record_of(const struct drains *drains, enum progress progress)
{
    return xasprintf("%s %s", progress_names[progress], drains->key);
}

static void set_finished(struct drains *drains, const char *record)
{
    replace_text(&drains->finished, record);
    bookmark_set(drains->bookmark, record);
}

static enum progress progress_so_far(const struct drains *drains)
{
    for (enum progress progress = SUCCEEDED; progress <= FAILED; progress++) {
        AUTO_FREE char *record = record_of(drains, progress);
        if (text_equal(record, drains->finished))
            return progress;
    }
    return drains->command ? WAITING : NO_HOOK;
}

static void log_drain(const struct present *present)
{
    const struct drain *drain = present->drain;
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "draining as %s", name_of(reason_names, drain->reason));
    if (present->deadline != NEVER)
        buf_printf(&line, ", with %s left",
                   duration_round(millis_max(present->deadline - clock_now(), 0)).text);
    if (or_empty(drain->message)[0])
        buf_printf(&line, ": %s", drain->message);
    log_info("%s", line.data);
}

static void take_change(struct drains *drains, const struct present *present)
{
    AUTO_FREE char *key = key_of(drains, present);
    if (text_equal(key, drains->key))
        return;
    hook_interrupt(drains->hook);
    if (drains->key)
        set_finished(drains, NULL);
    replace_text(&drains->key, key);
    drains->progress = key ? progress_so_far(drains) : NO_HOOK;
    if (key)
        log_drain(present);
    else
        log_info("the drain is over");
}

/* The event that the head will make of the notice, but for its place in the log. */
static struct event *event_of_notice(const struct drains *drains, const struct node *known)
{
    struct node *node = known ? node_copy(known) : shape_new(&node_shape);
    replace_text(&node->name, drains->name);
    shape_free(&drain_shape, node->drain);
    node->drain = shape_copy(&drain_shape, drains->own.notice);

    struct event *event = shape_new(&event_shape);
    event->type = EVENT_DRAINING;
    event->time = node->drain->time;
    event->message = xstrdup(node->drain->message);
    event->node = node;
    return event;
}

static void start_hook(struct drains *drains, const struct present *present)
{
    drains->progress = drains->command ? RUNNING : NO_HOOK;
    if (!drains->command)
        return;
    struct event *event = drains->own.notice ? event_of_notice(drains, present->status.node)
                                             : event_ref(present->status.drain);
    event_hook_start(drains->hook, &(struct event_run){
                                       .flag = "--on-drain",
                                       .command = drains->command,
                                       .timeout = drains->hook_timeout,
                                       .event = event,
                                       .reason = present->drain->reason,
                                       .message = present->drain->message,
                                   });
    event_unref(event);
}

/* Whether nothing keeps a node that was told to leave once it is ready. */
static bool work_is_finished(const struct drains *drains, const struct present *present)
{
    return (drains->progress == SUCCEEDED || drains->progress == NO_HOOK) &&
           !present->status.leased;
}

static bool ends_life(const struct drains *drains, const struct present *present)
{
    return clock_now() >= present->deadline ||
           (present->drain->reason == REASON_IDLE && drains->progress > RUNNING) ||
           (present->drain->leave && work_is_finished(drains, present));
}

void drains_poll(struct drains *drains)
{
    own_drain_poll(&drains->own);
    if (drains->stopping)
        return;
    CLEANUP(present_clear) struct present present = present_drain(drains);
    take_change(drains, &present);
    loop_set_timer(drains->loop, &drains->again, present.deadline);
    const struct drain *drain = present.drain;
    if (drain && ends_life(drains, &present))
        drains->owner.leave(drains->owner.context,
                            &(struct goodbye){drain->reason, true, drain->message});
    else if (drain && drains->progress == WAITING && !hook_busy(drains->hook))
        start_hook(drains, &present);
}

static void on_again(struct timer *timer)
{
    drains_poll(CONTAINER_OF(timer, struct drains, again));
}

static void on_hook_done(void *context, enum hook_outcome outcome)
{
    struct drains *drains = context;
    if (outcome == HOOK_INTERRUPTED || drains->progress != RUNNING) {
        log_info("the --on-drain hook was interrupted");
    } else {
        drains->progress = outcome == HOOK_SUCCEEDED ? SUCCEEDED : FAILED;
        AUTO_FREE char *record = record_of(drains, drains->progress);
        set_finished(drains, record);
        log_info("the --on-drain hook has %s", progress_names[drains->progress]);
    }
    if (drains->stopping)
        loop_post(drains->loop, drains->owner.stopped);
    drains_poll(drains);
}

/* An empty command is how a flag undoes the configuration file's. */
void drains_configure(struct drains *drains, const struct agent_settings *settings)
{
    replace_text(&drains->command, text_equal(settings->on_drain, "") ? NULL : settings->on_drain);
    drains->hook_timeout = settings->hook_timeout;
}

struct drains *drains_new(struct loop *loop, struct children *children, muster_member *member,
                          const struct agent_settings *settings, struct drains_owner owner)
{
    static const struct bookmark_format format = {"muster drain 1\n"};
    AUTO_FREE char *path = xasprintf("%s/on-drain.done", settings->state_dir);
    struct drains *drains = NEW(struct drains);
    *drains = (struct drains){
        .loop = loop,
        .member = member,
        .owner = owner,
        .name = xstrdup(settings->name),
        .boot = detect_boot_id(settings->sysroot),
        .hook = event_hook_new(loop, children, on_hook_done, drains),
        .own = {.loop = loop, .member = member},
        .again.fire = on_again,
        .bookmark = bookmark_new_of(loop, path, &format, "the --on-drain hook may run again"),
    };
    drains->finished = bookmark_load(drains->bookmark);
    drains_configure(drains, settings);
    return drains;
}

void drains_close(struct drains *drains)
{
    loop_set_timer(drains->loop, &drains->again, NEVER);
    own_drain_clear(&drains->own);
    hook_free(drains->hook);
    bookmark_free(drains->bookmark);
    free(drains->name);
    free(drains->boot);
    free(drains->command);
    free(drains->key);
    free(drains->finished);
    free(drains);
}

bool drains_stop(struct drains *drains)
{
    drains->stopping = true;
    hook_interrupt(drains->hook);
    return !hook_busy(drains->hook);
}

void notice_give(struct drains *drains, const char *message, millis deadline)
{
    own_drain_give(&drains->own, message, deadline);
    loop_set_timer(drains->loop, &drains->again, clock_now());
}

void notice_withdraw(struct drains *drains, const char *message)
{
    own_drain_withdraw(&drains->own, message);
    loop_set_timer(drains->loop, &drains->again, clock_now());
}

/* The head may not have heard of the notice, so the goodbye must say it all. */
struct goodbye drains_explain(const struct drains *drains, const struct goodbye *goodbye)
{
    const struct drain *notice = drains->own.notice;
    if (!notice || goodbye->chosen || goodbye->reason == REASON_OUT_OF_MEMORY)
        return *goodbye;
    return (struct goodbye){notice->reason, true, notice->message};
}

muster_call *drains_relay(struct drains *drains, const struct request *order, struct error *error)
{
    return own_drain_order(&drains->own, order, error);
}

json_t *drains_json(const struct drains *drains)
{
    CLEANUP(present_clear) struct present present = present_drain(drains);
    const struct node *node = present.status.node;
    bool inherited = !present.drain && node && node->drain && node->drain->inherited;
    json_t *json = json_of_drain(inherited ? node->drain : present.drain);
    if (json_is_object(json)) {
        json_object_set_new(json, "hook",
                            json_string(progress_names[inherited ? NO_HOOK : drains->progress]));
        json_object_set_new(json, "leased", json_boolean(present.status.leased));
    }
    return json;
}
