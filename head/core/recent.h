/* The newest events, kept in memory so that a watcher that keeps up never waits for the store. */
#pragma once

#include "common/wire/event.h"

struct recent {
    struct event **ring;
    size_t capacity, first, count;
    size_t weight;
    int64_t floor; /* it has every event of its kind after this one */
};

void recent_init(struct recent *recent, int64_t at_most, int64_t floor);
void recent_clear(struct recent *recent);
void recent_add(struct recent *recent, struct event *event);
/* The index of the first event after `seq`, or `count`. */
size_t recent_find(const struct recent *recent, int64_t seq);
struct event *recent_at(const struct recent *recent, size_t index);
