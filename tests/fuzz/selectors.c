/*
 * The first line is a selector, and each later one a node's labels. The index must choose the same
 * nodes as a plain scan.
 */
#include "common/label/index.h"
#include "common/limits.h"
#include "tests/fuzz/fuzz.h"

enum {
    MOST_NODES = 16
};

static void check_term(const struct term *term)
{
    REQUIRE(label_key_check(term->key, NULL));
    REQUIRE((term->value_count > 0) == (term->op == TERM_IN || term->op == TERM_NOT_IN));
    for (size_t i = 0; i < term->value_count; i++) {
        REQUIRE(label_value_check(term->values[i], NULL));
        REQUIRE(i == 0 || strcmp(term->values[i - 1], term->values[i]) < 0);
        REQUIRE(term_matches(term, term->values[i]) == (term->op == TERM_IN));
    }
}

static void count_visit(void *item, void *context)
{
    (void)context;
    ++*(int *)item;
}

static void compare_with_scan(const struct selector *selector, char *lines)
{
    struct label_index *index = label_index_new();
    int visits[MOST_NODES] = {0}, matches[MOST_NODES] = {0};
    for (size_t i = 0; lines && i < MOST_NODES; i++) {
        struct labels *labels = labels_parse(strsep(&lines, "\n"), NULL);
        label_index_add(index, labels, &visits[i]);
        matches[i] = selector_matches(selector, labels);
        labels_unref(labels);
    }
    label_index_select(index, selector, count_visit, NULL);
    REQUIRE(memcmp(visits, matches, sizeof visits) == 0);
    label_index_free(index);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    char *lines = text;
    struct error error;
    struct selector *selector = selector_parse(strsep(&lines, "\n"), &error);
    if (!selector) {
        require_refusal(&error);
        return 0;
    }
    REQUIRE(selector->count <= LIMIT_SELECTOR_TERMS);
    for (size_t i = 0; i < selector->count; i++)
        check_term(&selector->terms[i]);
    compare_with_scan(selector, lines);
    selector_free(selector);
    return 0;
}
