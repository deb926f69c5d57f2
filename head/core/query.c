#include "head/core/query.h"

#include <string.h>

enum {
    LEAST_ID_DIGITS = 4
};

bool query_wants(const struct query *query, const struct event *event)
{
    const struct request *request = &query->request;
    return (!request->deaths_only || event->type == EVENT_DIED) && event->time >= request->since &&
           (!request->until || event->time <= request->until) &&
           event_matches(event, query->selector);
}

bool query_may_be_id(const struct query *query)
{
    size_t digits = strspn(query->request.node, "0123456789abcdef");
    return digits >= LEAST_ID_DIGITS && query->request.node[digits] == '\0';
}

void query_clear(struct query *query)
{
    shape_clear(&request_shape, &query->request);
    selector_free(query->selector);
    shape_free(&life_record_shape, query->life);
    node_list_clear(&query->nodes);
    event_list_clear(&query->events);
    buf_free(&query->data);
}
