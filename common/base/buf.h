/* A growing run of bytes. A zeroed one is empty; `data`, once set, has a NUL after `size` bytes. */
#pragma once

#include <stddef.h>

#include "common/base/alloc.h"

struct buf {
    char *data;
    size_t size;
    size_t capacity;
};

#define AUTO_BUF CLEANUP(buf_free)

void buf_append(struct buf *buf, const void *data, size_t size);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
/* Keeps the first `size` bytes, and the memory. */
void buf_truncate(struct buf *buf, size_t size);
/* The content as text, valid until the next change. */
const char *buf_text(const struct buf *buf) NEVER_NULL;
/* The content as text that the caller frees. Leaves the buffer empty. */
char *buf_take(struct buf *buf) NEVER_NULL;
/* Leaves the buffer empty. */
void buf_free(struct buf *buf);
