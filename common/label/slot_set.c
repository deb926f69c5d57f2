#include "common/label/slot_set.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

#include "common/base/alloc.h"

/* A bitmap starts at one member a word and ends at one in four, so no set flips back and forth. */
enum {
    BITMAP_LEAST = 16,
    BITMAP_SLACK = 4,
};

static uint64_t bit_of(uint32_t slot)
{
    return UINT64_C(1) << (slot % WORD_BITS);
}

static uint32_t words_for(uint32_t slot)
{
    return slot / WORD_BITS + 1;
}

static bool too_sparse(uint32_t count, uint32_t words)
{
    return count < BITMAP_LEAST / BITMAP_SLACK || count < words / BITMAP_SLACK;
}

static const uint32_t *array_of(const struct slot_set *set)
{
    return set->count == 1 ? &set->only : set->slots;
}

void bitmap_each(const uint64_t *bits, size_t words, void (*visit)(uint32_t slot, void *context),
                 void *context)
{
    for (size_t i = 0; i < words; i++) {
        for (uint64_t word = bits[i]; word; word &= word - 1)
            visit((uint32_t)(i * WORD_BITS) + (uint32_t)__builtin_ctzll(word), context);
    }
}

void slot_set_each(const struct slot_set *set, void (*visit)(uint32_t slot, void *context),
                   void *context)
{
    if (set->words) {
        bitmap_each(set->bits, set->words, visit, context);
        return;
    }
    for (uint32_t i = 0; i < set->count; i++)
        visit(array_of(set)[i], context);
}

static void mark_slot(uint32_t slot, void *bits)
{
    ((uint64_t *)bits)[slot / WORD_BITS] |= bit_of(slot);
}

void slot_set_mark(const struct slot_set *set, uint64_t *bits, size_t words)
{
    if (!set->words) {
        slot_set_each(set, mark_slot, bits);
        return;
    }
    if (words > set->words)
        words = set->words;
    for (size_t i = 0; i < words; i++)
        bits[i] |= set->bits[i];
}

/* Where the slot is, or belongs. */
static uint32_t array_position(const struct slot_set *set, uint32_t slot)
{
    uint32_t low = 0, high = set->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (array_of(set)[middle] < slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void array_add(uint32_t slot, void *context)
{
    struct slot_set *set = context;
    uint32_t at = array_position(set, slot);
    if (set->count == 0) {
        *set = (struct slot_set){.count = 1, .only = slot};
        return;
    }
    uint32_t *slots = array_grow(set->count == 1 ? NULL : set->slots, set->count, sizeof *slots);
    if (set->count == 1)
        slots[0] = set->only;
    memmove(slots + at + 1, slots + at, (set->count - at) * sizeof *slots);
    slots[at] = slot;
    set->slots = slots;
    set->count++;
}

static void array_remove(struct slot_set *set, uint32_t slot)
{
    uint32_t at = array_position(set, slot);
    assert(at < set->count && array_of(set)[at] == slot);
    if (--set->count == 0)
        return;
    uint32_t *slots = set->slots;
    memmove(slots + at, slots + at + 1, (set->count - at) * sizeof *slots);
    if (set->count == 1) {
        set->only = slots[0];
        free(slots);
    } else if ((set->count & (set->count - 1)) == 0) {
        set->slots = xreallocarray(slots, set->count, sizeof *slots);
    }
}

static void become_bitmap(struct slot_set *set, uint32_t words)
{
    uint64_t *bits = xcalloc(words, sizeof *bits);
    slot_set_mark(set, bits, words);
    free(set->words ? (void *)set->bits : set->slots);
    *set = (struct slot_set){.count = set->count, .words = words, .bits = bits};
}

static void become_array(struct slot_set *set)
{
    struct slot_set array = {0};
    slot_set_each(set, array_add, &array);
    free(set->bits);
    *set = array;
}

void slot_set_add(struct slot_set *set, uint32_t slot)
{
    if (set->words && words_for(slot) > set->words) {
        uint32_t words = words_for(slot) + set->words / 4;
        if (too_sparse(set->count, words))
            become_array(set);
        else
            become_bitmap(set, words);
    }
    if (set->words) {
        mark_slot(slot, set->bits);
        set->count++;
        return;
    }
    array_add(slot, set);
    uint32_t words = words_for(array_of(set)[set->count - 1]);
    if (set->count >= BITMAP_LEAST && set->count >= words)
        become_bitmap(set, words);
}

void slot_set_remove(struct slot_set *set, uint32_t slot)
{
    if (!set->words) {
        array_remove(set, slot);
        return;
    }
    assert(words_for(slot) <= set->words && (set->bits[slot / WORD_BITS] & bit_of(slot)));
    set->bits[slot / WORD_BITS] &= ~bit_of(slot);
    if (too_sparse(--set->count, set->words))
        become_array(set);
}
