#include "common/base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

const char *const error_names[] = {
    [ERROR_NONE] = "ok",
    [ERROR_FAILED] = "failed",
    [ERROR_INVALID] = "invalid",
    [ERROR_UNREACHABLE] = "unreachable",
    [ERROR_TIMED_OUT] = "timed-out",
    [ERROR_QUEUE_FULL] = "queue-full",
    [ERROR_REFUSED] = "refused",
    [ERROR_NOT_FOUND] = "not-found",
    [ERROR_NO_MATCH] = "no-match",
    [ERROR_NODE_DIED] = "node-died",
    [ERROR_CANCELLED] = "cancelled",
    [ERROR_LEASE_ENDED] = "lease-ended",
    [ERROR_FORKED] = "forked",
    NULL,
};

/* Takes `text`. Errors go on the wire and into JSON, so whatever they quote is made UTF-8. */
static void store(struct error *error, enum error_code code, char *text)
{
    if (error) {
        AUTO_FREE char *clean = text_clean(text, sizeof error->message - 1);
        error->code = code;
        memcpy(error->message, clean, strlen(clean) + 1);
    }
    free(text);
}

void error_set(struct error *error, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store(error, code, xvasprintf(format, arguments));
    va_end(arguments);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *what = xvasprintf(format, arguments);
    va_end(arguments);

    char room[128];
    store(error, ERROR_FAILED, xasprintf("%s: %s", what, strerror_r(cause, room, sizeof room)));
    errno = cause;
}

void error_prefix(struct error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *place = xvasprintf(format, arguments);
    va_end(arguments);
    store(error, error->code, xasprintf("%s: %s", place, error->message));
}

int error_exit_status(enum error_code code)
{
    switch (code) {
    case ERROR_NONE:
        return 0;
    case ERROR_INVALID:
        return 2;
    case ERROR_NO_MATCH:
    case ERROR_TIMED_OUT:
        return 3;
    case ERROR_UNREACHABLE:
        return 4;
    default:
        return 1;
    }
}
