/* Files that people write, however their editor saved them. Any thread may call these. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

/*
 * Appends the bytes of a file of up to LIMIT_YAML_SIZE; ERROR_NOT_FOUND if it is missing. A pipe,
 * such as <(command), can be read only once, so later calls give what the first one got.
 */
bool text_file_read(const char *path, struct buf *out, struct error *error);
/* The same for a file that the user named as input: every error is ERROR_INVALID. */
bool text_file_read_input(const char *path, struct buf *out, struct error *error);

/*
 * Turns UTF-8, or UTF-16 with a byte-order mark, into UTF-8 that has no mark and no NUL and ends
 * its lines with \n alone. The caller frees it. ERROR_INVALID with `path` and the line.
 */
char *text_file_decode(const char *path, const char *data, size_t size, struct error *error);

/*
 * The one line of such a file, without the blanks around it, as for a password. `what` is for the
 * error if there is none or more, which quotes nothing. The caller frees it.
 */
char *text_file_read_line(const char *path, const char *what, struct error *error);

/* The line, counted from 1, on which this byte of a decoded text stands. */
int text_file_line(const char *text, size_t offset);
/* Where the next line starts, or the text ends. */
char *text_file_next_line(const char *at);

/* ERROR_INVALID with "PATH:LINE: " before the sentence, as an expression that is false. */
#define FAIL_ON_LINE(error, path, line, ...) \
    (error_set(error, ERROR_INVALID, __VA_ARGS__), FAIL_AT(error, "%s:%d", path, line))
