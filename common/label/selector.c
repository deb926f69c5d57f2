#include "common/label/selector.h"

#include <limits.h>
#include <string.h>

bool label_number(const char *value, long long *number)
{
    /* No value starts with a sign. */
    *number = 0;
    for (const char *at = value; *at; at++) {
        int digit = *at - '0';
        if (digit < 0 || digit > 9 || *number > (LLONG_MAX - digit) / 10)
            return false;
        *number = *number * 10 + digit;
    }
    return *value != '\0';
}

static int compare_value(const void *value, const void *listed)
{
    return strcmp(value, *(char *const *)listed);
}

static bool is_listed(const struct term *term, const char *value)
{
    return value && bsearch(value, term->values, term->value_count, sizeof(char *), compare_value);
}

bool term_matches(const struct term *term, const char *value)
{
    long long number;
    switch (term->op) {
    case TERM_IN:
        return is_listed(term, value);
    case TERM_NOT_IN:
        return !is_listed(term, value);
    case TERM_EXISTS:
        return value != NULL;
    case TERM_ABSENT:
        return value == NULL;
    case TERM_GREATER:
        return value && label_number(value, &number) && number > term->number;
    case TERM_LESS:
        return value && label_number(value, &number) && number < term->number;
    }
    abort();
}

bool selector_matches(const struct selector *selector, const struct labels *labels)
{
    for (size_t i = 0; selector && i < selector->count; i++) {
        const struct term *term = &selector->terms[i];
        if (!term_matches(term, labels_get(labels, term->key)))
            return false;
    }
    return true;
}

void selector_free(struct selector *selector)
{
    if (!selector)
        return;
    for (size_t i = 0; i < selector->count; i++) {
        struct term *term = &selector->terms[i];
        for (size_t j = 0; j < term->value_count; j++)
            free(term->values[j]);
        free(term->values);
        free(term->key);
    }
    free(selector->terms);
    free(selector);
}

void term_format(const struct term *term, struct buf *out)
{
    bool in = term->op == TERM_IN;
    buf_printf(out, "%s%s", term->op == TERM_ABSENT ? "!" : "", term->key);
    if (term->op == TERM_GREATER || term->op == TERM_LESS) {
        buf_printf(out, "%c%lld", term->op == TERM_GREATER ? '>' : '<', term->number);
    } else if (term->value_count == 1) {
        buf_printf(out, "%s%s", in ? "=" : "!=", term->values[0]);
    } else if (term->value_count > 1) {
        buf_puts(out, in ? " in " : " notin ");
        for (size_t i = 0; i < term->value_count; i++)
            buf_printf(out, "%c%s", i ? ',' : '(', term->values[i]);
        buf_puts(out, ")");
    }
}

bool selector_check(const char *text, struct error *error)
{
    struct selector *selector = selector_parse(text, error);
    bool sound = selector != NULL;
    selector_free(selector);
    return sound;
}
