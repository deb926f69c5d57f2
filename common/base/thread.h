/* Threads that take no signals, since libmuster runs inside other people's programs. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/error.h"

bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument,
                  struct error *error);
/* Whether it ended in that time. If not it is detached, and what it uses must not be freed. */
bool thread_join_within(pthread_t thread, millis time);
/* That long from now on that clock, as pthread's timed waits want it. */
struct timespec timespec_after(clockid_t clock, millis time);

/* Threads started between these two calls inherit a mask that blocks every signal. */
sigset_t signals_block(void);
void signals_restore(const sigset_t *before);
