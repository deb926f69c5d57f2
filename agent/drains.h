/*
 * This node's drain, from the head or from a notice: runs the --on-drain hook once for it, and says
 * when it ends the life. None of that needs the head, once the drain is known.
 */
#pragma once

#include "agent/settings.h"
#include "client/inside.h"
#include "common/net/loop.h"
#include "common/process/children.h"

struct drains;

struct drains_owner {
    /* The drain has ended the life. */
    void (*leave)(void *context, const struct goodbye *goodbye);
    void *context;
    /* Posted when a hook that drains_stop() interrupted has gone. */
    struct task *stopped;
};

struct drains *drains_new(struct loop *loop, struct children *children, muster_member *member,
                          const struct agent_settings *settings, struct drains_owner owner);
/* It must have stopped. Waits until what the hook has done is saved. */
void drains_close(struct drains *drains);

/* Takes the hook and its timeout from reloaded settings, from the next drain on. */
void drains_configure(struct drains *drains, const struct agent_settings *settings);
/* For when the client's descriptor has turned readable. */
void drains_poll(struct drains *drains);
/* Acts on no more drains, and ends a running hook. Returns whether it has stopped. */
bool drains_stop(struct drains *drains);

/* The goodbye to say in place of this one, given any notice. It borrows from both arguments. */
struct goodbye drains_explain(const struct drains *drains, const struct goodbye *goodbye);
/* Passes a local drain or undrain to the head, as the node's own. */
muster_call *drains_relay(struct drains *drains, const struct request *order, struct error *error);
/* The drain with the state of its hook, or null. A new reference. */
json_t *drains_json(const struct drains *drains);
