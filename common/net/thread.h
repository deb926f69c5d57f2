/* Threads that take no signals, since libmuster runs inside other people's programs. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "common/base/error.h"

bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument,
                  struct error *error);

/* Threads started between these two calls inherit a mask that blocks every signal. */
sigset_t signals_block(void);
void signals_restore(const sigset_t *before);
