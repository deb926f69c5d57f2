#include "common/base/buf.h"

#include <assert.h>
#include <string.h>

void buf_append(struct buf *buf, const void *data, size_t size)
{
    size_t needed = buf->size + size + 1;
    if (needed > buf->capacity || !buf->data) {
        size_t doubled = buf->capacity ? buf->capacity * 2 : 64;
        buf->capacity = needed > doubled ? needed : doubled;
        buf->data = xreallocarray(buf->data, buf->capacity, 1);
    }
    if (size)
        memcpy(buf->data + buf->size, data, size);
    buf->size += size;
    buf->data[buf->size] = '\0';
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_append(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    buf_puts(buf, text);
}

void buf_truncate(struct buf *buf, size_t size)
{
    assert(size <= buf->size);
    buf->size = size;
    if (buf->data)
        buf->data[size] = '\0';
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    char *text = buf->data ? buf->data : xcalloc(1, 1);
    *buf = (struct buf){0};
    return text;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
