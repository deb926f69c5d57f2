/* The signals that the agent acts on. They wait, blocked, until its loop reads them. */
#pragma once

#include "common/base/error.h"

/* First of all, before any thread starts. Also makes a failed write an error and not a death. */
void signals_hold(void);
/* For a run that starts no loop: they take their usual effect again. */
void signals_release(void);

/* A descriptor for signal_fd_next(), or -1. With `wrapping`, also of those to pass on. */
int signals_open(bool wrapping, struct error *error);
