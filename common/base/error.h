/*
 * The one error convention. A function that can fail takes `struct error *` last and returns false
 * or NULL, having filled it with a code and a sentence that names the cause and, if there is one,
 * the remedy. Sentences start in lower case and have no full stop.
 */
#pragma once

#include <stdbool.h>

#include "common/base/alloc.h"

/* The numbers are those of muster.h; the names travel on the wire and in JSON. */
enum error_code {
    ERROR_NONE,
    ERROR_FAILED,
    ERROR_INVALID,
    ERROR_UNREACHABLE,
    ERROR_TIMED_OUT,
    ERROR_QUEUE_FULL,
    ERROR_REFUSED,
    ERROR_NOT_FOUND,
    ERROR_NO_MATCH,
    ERROR_NODE_DIED,
    ERROR_CANCELLED,
    ERROR_LEASE_ENDED,
    ERROR_FORKED,
};

/* Indexed by code, and ended by NULL. */
extern const char *const error_names[];

struct error {
    enum error_code code;
    char message[1020];
};

/* These fill or change `error`, which may be NULL. */
void error_set(struct error *error, enum error_code code, const char *format, ...) PRINTF(3, 4);
/* ERROR_FAILED, with ": " and errno's text appended. Keeps errno. */
void error_set_errno(struct error *error, const char *format, ...) PRINTF(2, 3);
/* Puts the place, and ": ", before the sentence. */
void error_prefix(struct error *error, const char *format, ...) PRINTF(2, 3);

/* The same as expressions that are false, for `return FAIL(...)`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_ERRNO(...) (error_set_errno(__VA_ARGS__), false)
#define FAIL_AT(...) (error_prefix(__VA_ARGS__), false)

/* The status with which a program exits on this error. */
int error_exit_status(enum error_code code);
