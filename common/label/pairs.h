/* The two ways to write a map on one line, shared by labels, resources and Ray's selectors. */
#pragma once

#include <stddef.h>

#include "common/base/error.h"

struct pair {
    char *key;
    char *value;
    size_t key_offset; /* these two are set for JSON only */
    size_t value_offset;
};

/* In the order written, with any repeats. */
struct pairs {
    struct pair *items;
    size_t count;
};

#define AUTO_PAIRS CLEANUP(pairs_clear)

/*
 * `k=v,k=v`, or a flat JSON object whose numbers and booleans are kept as typed. Checks the form
 * only. `form` shows what a pair looks like, for errors. Clear `pairs` even after a failure.
 */
bool pairs_parse(const char *text, const char *form, struct pairs *pairs, struct error *error);
void pairs_clear(struct pairs *pairs);

/* Whether pairs_parse() takes it for JSON. */
bool pairs_are_json(const char *text);
