/* The folder in which a head or an agent keeps its state. */
#pragma once

#include "common/base/error.h"

/* /var/lib/muster for root and the services, else $XDG_STATE_HOME/muster. The caller frees it. */
char *state_dir_base(void);
/* The defaults: BASE/head and BASE/agents/NAME. The caller frees them. */
char *state_dir_of_head(void);
char *state_dir_of_agent(const char *name);

/*
 * Makes the folder if need be and locks it. Returns a descriptor that holds the lock until closed,
 * or -1: ERROR_REFUSED if another process has it, ERROR_FAILED if it cannot be written. `holder`
 * is "head" or "agent", for the sentence.
 */
int state_dir_lock(const char *path, const char *holder, struct error *error);
/* Whether a process holds the lock. Never gets in the way of one that is taking it. */
bool state_dir_in_use(const char *path);
