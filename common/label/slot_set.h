/*
 * A set of small numbers, for the index. It is a sorted array while sparse and a bitmap while
 * dense, so its memory follows its count either way. A zeroed or emptied one holds no memory.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    WORD_BITS = 64
};

struct slot_set {
    uint32_t count;
    uint32_t words; /* 0 unless it is a bitmap */
    union {
        uint32_t only; /* while the count is 1, as for every id and name */
        uint32_t *slots;
        uint64_t *bits;
    };
};

/* The slot must be absent to be added, and present to be removed. */
void slot_set_add(struct slot_set *set, uint32_t slot);
void slot_set_remove(struct slot_set *set, uint32_t slot);

/* In rising order. */
void slot_set_each(const struct slot_set *set, void (*visit)(uint32_t slot, void *context),
                   void *context);
/* Sets the members' bits in a bitmap of `words`, which has room for them all. */
void slot_set_mark(const struct slot_set *set, uint64_t *bits, size_t words);

/* Visits the number of each bit that is set. */
void bitmap_each(const uint64_t *bits, size_t words, void (*visit)(uint32_t slot, void *context),
                 void *context);
