/* Tidying up waits for threads, and a hung disk can hold one for ever. */
#pragma once

#include "common/base/error.h"

/* Ends the process, with the status for `code`, unless it has ended within LIMIT_EXIT_MS. */
void exit_limit_start(enum error_code code);
