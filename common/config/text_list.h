/* A list that owns its texts. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/alloc.h"

struct text_list {
    char **items; /* once set, has a NULL after the last */
    size_t count;
};

#define AUTO_TEXTS CLEANUP(text_list_clear)

/* Copies `text`. */
void text_list_add(struct text_list *list, const char *text);
/* Adds the folder's entries that are not hidden, as paths in name order, or fails with errno set.
 */
bool text_list_add_folder(struct text_list *list, const char *folder);
void text_list_clear(struct text_list *list);
