/*
 * Allocation that cannot fail: these abort when memory runs out. Whatever a peer or a file can make
 * us allocate is bounded by common/limits.h, so no input leads there.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Calls `function` with the variable's address when it goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_indirect)

/* Zeroed. */
void *xcalloc(size_t count, size_t size) NEVER_NULL;
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
void *xreallocarray(void *old, size_t count, size_t size) NEVER_NULL;

/* Returns `items` with room for one more than `count`. For arrays grown only by this function. */
void *array_grow(void *items, size_t count, size_t size) NEVER_NULL;
#define APPEND(items, count, item) \
    do { \
        (items) = array_grow((items), (count), sizeof(__typeof__(*(items)))); \
        (items)[(count)] = (item); \
        (count)++; \
    } while (0)

/* A NULL text gives NULL. */
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF(1, 2) NEVER_NULL;
char *xvasprintf(const char *format, va_list arguments) PRINTF(1, 0) NEVER_NULL;
/* Frees *slot and puts a copy of `text`, which may be NULL or *slot itself, there. */
void replace_text(char **slot, const char *text);

static inline void free_indirect(void *slot)
{
    free(*(void **)slot);
}
