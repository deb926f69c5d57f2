/* A cursor kept in a file, which a thread writes. Trouble with the file is logged, and no more. */
#pragma once

#include "common/net/loop.h"

struct bookmark;

/* For keeping some other text in a cursor's place. */
struct bookmark_format {
    const char *first_line;             /* with a version and a newline */
    bool (*is_valid)(const char *text); /* may be NULL */
    const char *if_lost;                /* what follows from a file that cannot be read */
};

struct bookmark *bookmark_new(struct loop *loop, const char *path);
/* `format` must outlive it. */
struct bookmark *bookmark_new_of(struct loop *loop, const char *path,
                                 const struct bookmark_format *format);
/* Waits until the last cursor is written. */
void bookmark_free(struct bookmark *bookmark);

/* Reads the file, before any bookmark_set(). NULL if it holds no cursor. The caller frees it. */
char *bookmark_load(struct bookmark *bookmark);
/* Returns at once. Of cursors set in quick succession only the last is written. NULL removes it. */
void bookmark_set(struct bookmark *bookmark, const char *cursor);
