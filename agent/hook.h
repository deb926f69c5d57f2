/* Runs an operator's shell command about an event, one run at a time, and logs what goes wrong. */
#pragma once

#include "common/net/loop.h"
#include "common/process/children.h"
#include "common/wire/event.h"

struct hook;

enum hook_outcome {
    HOOK_SUCCEEDED,
    HOOK_FAILED, /* also if it ran out of time */
    HOOK_INTERRUPTED,
};

struct hook_run {
    const char *command;
    millis timeout;
    const struct event *event; /* which has a node */
    enum reason reason;
    const char *message; /* may be NULL */
};

/* Never called from inside one of these functions. The hook is idle by then. */
typedef void hook_done(void *context, enum hook_outcome outcome);

/* `name` ("--on-death") is for the log, and must outlive the hook. */
struct hook *hook_new(struct loop *loop, struct children *children, const char *name,
                      hook_done *done, void *context);
/* It must be idle. */
void hook_free(struct hook *hook);

/* Copies `run`. The hook must be idle. A shortage of processes or memory is waited out. */
void hook_start(struct hook *hook, const struct hook_run *run);
bool hook_busy(const struct hook *hook);
/* Ends the run, if there is one, with its whole process group. `done` follows within 2 s. */
void hook_interrupt(struct hook *hook);
