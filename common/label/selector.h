/*
 * A condition on labels: Kubernetes' grammar, or Ray's map form when the text starts with `{`.
 * One that exists is valid and never changes. NULL matches everything.
 */
#pragma once

#include "common/base/buf.h"
#include "common/label/labels.h"

enum term_operator {
    TERM_IN,     /* also = and == */
    TERM_NOT_IN, /* also != */
    TERM_EXISTS,
    TERM_ABSENT,
    TERM_GREATER,
    TERM_LESS,
};

struct term {
    char *key;
    enum term_operator op;
    char **values; /* sorted and distinct; for TERM_IN and TERM_NOT_IN */
    size_t value_count;
    long long number; /* for TERM_GREATER and TERM_LESS */
};

/* All terms must hold. */
struct selector {
    struct term *terms;
    size_t count;
};

/* ERROR_INVALID, with the column and the rule. Empty text has no terms. */
struct selector *selector_parse(const char *text, struct error *error);
void selector_free(struct selector *selector);
/* Whether it would parse. */
bool selector_check(const char *text, struct error *error);

bool selector_matches(const struct selector *selector, const struct labels *labels);
/* `value` is what the labels have under the term's key, or NULL. */
bool term_matches(const struct term *term, const char *value);
/* Reads a label's value as > and < do: decimal digits that fit in 63 bits. */
bool label_number(const char *value, long long *number);
/* Appends it in Kubernetes' form. */
void term_format(const struct term *term, struct buf *out);
