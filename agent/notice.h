/*
 * A notice: the machine's own knowledge that it is about to be preempted. It drains the node at
 * once, even with the head away, and is sent to the head until the head has it, for each life.
 * These belong to the thread of the agent's loop, and return at once.
 */
#pragma once

#include "common/base/clock.h"

/* The agent's `drains`. */
struct drains;

/*
 * Copies `message`. `deadline` is on clock_now(), or NEVER; the agent leaves then. While a notice
 * stands, another only moves the deadline, and only if it is clearly earlier: a poller may repeat
 * itself.
 */
void notice_give(struct drains *drains, const char *message, millis deadline);
/* Also lifts one that an earlier process gave. `message` says why, for the `undrained` event. */
void notice_withdraw(struct drains *drains, const char *message);
