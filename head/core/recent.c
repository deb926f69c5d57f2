#include "head/core/recent.h"

#include "common/limits.h"

enum {
    MOST_EVENTS = 4096,
    MOST_WEIGHT = 4 * MIB
};

void recent_init(struct recent *recent, int64_t at_most, int64_t floor)
{
    size_t capacity = at_most < MOST_EVENTS ? (size_t)at_most : MOST_EVENTS;
    *recent = (struct recent){xcalloc(capacity, sizeof(struct event *)), capacity, .floor = floor};
}

struct event *recent_at(const struct recent *recent, size_t index)
{
    return recent->ring[(recent->first + index) % recent->capacity];
}

static void drop_oldest(struct recent *recent)
{
    struct event *event = recent_at(recent, 0);
    recent->floor = event->seq;
    recent->weight -= event_weight(event);
    recent->first = (recent->first + 1) % recent->capacity;
    recent->count--;
    event_unref(event);
}

void recent_clear(struct recent *recent)
{
    while (recent->count > 0)
        drop_oldest(recent);
    free(recent->ring);
}

void recent_add(struct recent *recent, struct event *event)
{
    while (recent->count == recent->capacity || recent->weight > MOST_WEIGHT)
        drop_oldest(recent);
    recent->ring[(recent->first + recent->count++) % recent->capacity] = event_ref(event);
    recent->weight += event_weight(event);
}

size_t recent_find(const struct recent *recent, int64_t seq)
{
    size_t low = 0;
    size_t high = recent->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (recent_at(recent, middle)->seq <= seq)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
