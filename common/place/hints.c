#include "common/place/hints.h"

#include <string.h>

#include "common/base/text.h"

struct words {
    const char *key; /* whose values to gather, or NULL to gather keys */
    const char **items;
    size_t count;
};

static void gather(struct label label, size_t hosts, void *context)
{
    (void)hosts;
    struct words *words = context;
    if (words->key && strcmp(label.key, words->key) != 0)
        return;
    const char *word = words->key ? label.value : label.key;
    if (words->count == 0 || strcmp(words->items[words->count - 1], word) != 0)
        APPEND(words->items, words->count, word);
}

/* The key in use, or with `key` the value of it, that is `word` or is nearest to it. */
static const char *nearest(const struct pool *pool, const char *key, const char *word)
{
    struct words words = {key};
    label_index_census(pool->index, gather, &words);
    APPEND(words.items, words.count, NULL);
    int exact = text_find(words.items, word);
    const char *found = exact >= 0 ? words.items[exact] : text_nearest(words.items, word);
    free(words.items);
    return found;
}

static char *suggest(const host_list *hosts, const struct term *term)
{
    size_t count = 0;
    for (size_t i = 0; i < hosts->count; i++)
        count += term_matches(term, labels_get(hosts->items[i]->labels, term->key));
    if (count == 0)
        return NULL;
    struct buf hint = {0};
    buf_puts(&hint, "did you mean ");
    term_format(term, &hint);
    buf_printf(&hint, "? %zu node%s", count, count == 1 ? "" : "s");
    return buf_take(&hint);
}

/* Each try reads all labels in use. */
enum {
    MOST_VALUES_TRIED = 4
};

char *hint_for_term(const struct pool *pool, const host_list *hosts, const struct term *term)
{
    if (hosts->count == 0 || term->op == TERM_NOT_IN || term->op == TERM_ABSENT)
        return NULL;
    AUTO_FREE char *key = xstrdup(nearest(pool, NULL, term->key));
    struct term meant = *term;
    meant.key = key;
    char *hint = key && term->op != TERM_IN ? suggest(hosts, &meant) : NULL;
    for (size_t i = 0; key && !hint && i < term->value_count && i < MOST_VALUES_TRIED; i++) {
        AUTO_FREE char *value = xstrdup(nearest(pool, key, term->values[i]));
        meant.values = &value;
        meant.value_count = 1;
        hint = value ? suggest(hosts, &meant) : NULL;
    }
    return hint || text_equal(key, term->key) ? hint
                                              : xasprintf("no node has the label %s", term->key);
}

char *hint_for_resource(const host_list *hosts, struct resource asked)
{
    int64_t most = 0;
    const char *near = NULL;
    for (size_t i = 0; i < hosts->count; i++) {
        const struct resources *resources = hosts->items[i]->resources;
        int64_t amount = resources_get(resources, asked.name);
        most = amount > most ? amount : most;
        for (size_t r = 0; !most && !near && r < resources_count(resources); r++) {
            struct resource has = resources_at(resources, r);
            /* cpu and gpu are one letter apart, and never mistaken for each other. */
            bool twins = strcmp(has.name + 1, "pu") == 0 && strcmp(asked.name + 1, "pu") == 0;
            if (has.amount > 0 && !twins)
                near = text_nearest((const char *const[]){has.name, NULL}, asked.name);
        }
    }
    if (!most)
        return near ? xasprintf("did you mean %s?", near) : NULL;
    struct buf hint = {0};
    buf_puts(&hint, "the most on one node is ");
    amount_format(&hint, asked.name, (double)most / RESOURCE_UNIT);
    return buf_take(&hint);
}
