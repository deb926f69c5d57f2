/*
 * A daemon's log, on standard error. Writing a line never blocks: a thread drains a bounded buffer,
 * and lines that do not fit are counted and reported later. Control characters are escaped. Lines
 * carry a time, or under the journal a priority prefix instead. Any thread may log.
 */
#pragma once

#include "common/base/alloc.h"

/* The numbers are those of muster.h. */
enum log_level {
    LEVEL_ERROR,
    LEVEL_WARNING,
    LEVEL_INFO,
};

/* Starts the thread. Before this, lines are written directly. */
void log_open(void);
/* Waits briefly for buffered lines to be written, and no longer if standard error is stuck. */
void log_close(void);

void log_line(enum log_level level, const char *format, ...) PRINTF(2, 3);
#define log_error(...) log_line(LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_line(LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_line(LEVEL_INFO, __VA_ARGS__)
