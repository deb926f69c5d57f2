/* A file that keeps a place: a line with the format's version, then a cursor or some other text. */
#pragma once

#include "common/base/error.h"

struct bookmark_format {
    const char *first_line;             /* with a version and a newline */
    bool (*is_valid)(const char *text); /* may be NULL */
};

extern const struct bookmark_format cursor_bookmark;

/* The text, which the caller frees. ERROR_NOT_FOUND with no file, ERROR_INVALID for a bad one. */
char *bookmark_file_read(const char *path, const struct bookmark_format *format,
                         struct error *error);
/* Durably and in one step, with mode 0600. */
bool bookmark_file_write(const char *path, const struct bookmark_format *format, const char *text,
                         struct error *error);
