#include "common/wire/json.h"

#include <math.h>

#include "common/base/text.h"
#include "common/base/times.h"

json_t *json_of_text(const char *text)
{
    AUTO_FREE char *clean = text ? text_clean(text, SIZE_MAX) : NULL;
    return clean ? json_string(clean) : json_null();
}

json_t *json_of_labels(const struct labels *labels)
{
    json_t *object = json_object();
    for (size_t i = 0; i < labels_count(labels); i++) {
        struct label label = labels_at(labels, i);
        json_object_set_new(object, label.key, json_string(label.value));
    }
    return object;
}

json_t *json_of_number(double number)
{
    bool whole = number == floor(number) && fabs(number) < 0x1p62;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *json_of_thousandths(int64_t amount)
{
    return amount % 1000 ? json_real((double)amount / 1000) : json_integer(amount / 1000);
}

json_t *json_of_duration(millis duration)
{
    return duration == NEVER ? json_null() : json_of_thousandths(duration);
}

json_t *json_of_resources(const struct resources *resources)
{
    json_t *object = json_object();
    for (size_t i = 0; i < resources_count(resources); i++) {
        struct resource resource = resources_at(resources, i);
        json_object_set_new(object, resource.name, json_of_thousandths(resource.amount));
    }
    return object;
}

static json_t *json_of_available(const struct node *node)
{
    const struct resources *available = node->available ? node->available : node->resources;
    json_t *object = json_object();
    for (size_t i = 0; i < resources_count(available); i++) {
        struct resource resource = resources_at(available, i);
        json_object_set_new(object, resource.name,
                            json_of_thousandths(node->death ? 0 : resource.amount));
    }
    return object;
}

json_t *json_of_time(millis wall)
{
    return wall ? json_string(time_format(wall).text) : json_null();
}

json_t *json_of_drain(const struct drain *drain)
{
    if (!drain)
        return json_null();
    json_t *object = json_pack("{ss ss ss so}", "reason", name_of(reason_names, drain->reason),
                               "message", or_empty(drain->message), "by", or_empty(drain->by),
                               "deadline", json_of_time(drain->deadline));
    if (drain->leave)
        json_object_set_new(object, "leave", json_true());
    if (drain->inherited)
        json_object_set_new(object, "inherited", json_true());
    return object;
}

static json_t *json_of_death(const struct death *death)
{
    if (!death)
        return json_null();
    return json_pack("{ss sb ss ss so}", "reason", name_of(reason_names, death->reason), "expected",
                     death->expected, "evidence", name_of(evidence_names, death->evidence),
                     "message", or_empty(death->message), "time", json_of_time(death->time));
}

json_t *json_of_node(const struct node *node)
{
    if (!node)
        return json_null();
    json_t *object = json_pack("{ss ss ss ss ss}", "id", node->id, "name", node->name, "address",
                               or_empty(node->address), "version", or_empty(node->version), "state",
                               name_of(state_names, node->state));
    json_object_set_new(object, "labels", json_of_labels(node->labels));
    json_object_set_new(object, "resources", json_of_resources(node->resources));
    json_object_set_new(object, "available", json_of_available(node));
    json_object_set_new(object, "joined", json_of_time(node->joined));
    json_object_set_new(object, "last_seen", json_of_time(node->last_seen));
    json_object_set_new(object, "drain", json_of_drain(node->drain));
    json_object_set_new(object, "death", json_of_death(node->death));
    return object;
}

json_t *json_of_nodes(const node_list *nodes)
{
    json_t *array = json_array();
    for (size_t i = 0; i < nodes->count; i++)
        json_array_append_new(array, json_of_node(nodes->items[i]));
    return array;
}

json_t *json_of_event(const struct event *event)
{
    const char *type = name_of(event_names, event->type);
    const char *cursor = or_empty(event->cursor);
    if (event->type == EVENT_READY)
        return json_pack("{ss ss}", "type", type, "cursor", cursor);
    if (event->type == EVENT_RESET)
        return json_pack("{ss ss so}", "type", type, "cursor", cursor, "nodes",
                         json_of_nodes(&event->nodes));
    json_t *object = json_pack("{sI ss so ss ss so}", "seq", (json_int_t)event->seq, "cursor",
                               cursor, "time", json_of_time(event->time), "type", type, "message",
                               or_empty(event->message), "node", json_of_node(event->node));
    if (event->was)
        json_object_set_new(object, "was", json_string(reason_names[event->was]));
    return object;
}

static json_t *json_of_choices(const choice_list *choices)
{
    json_t *array = json_array();
    for (size_t i = 0; i < choices->count; i++)
        json_array_append_new(array, json_string(choices->items[i]->selector));
    return array;
}

static json_t *json_of_demand(const struct demand *demand)
{
    return json_pack("{ss so so so sI ss? ss? sb}", "selector", or_empty(demand->selector),
                     "prefer", json_of_choices(&demand->prefer), "fallback",
                     json_of_choices(&demand->fallback), "resources",
                     json_of_resources(demand->resources), "count",
                     (json_int_t)(demand->count ? demand->count : 1), "same", demand->same,
                     "spread", demand->spread, "pack", demand->pack);
}

json_t *json_of_lease(const struct lease *lease)
{
    json_t *nodes = json_array();
    for (size_t i = 0; i < lease->nodes.count; i++)
        json_array_append_new(nodes, json_pack("{ss ss}", "id", lease->nodes.items[i]->id, "name",
                                               lease->nodes.items[i]->name));
    json_t *object =
        json_pack("{ss ss ss so so so}", "id", lease->id, "state",
                  name_of(lease_state_names, lease->state), "by", or_empty(lease->by), "request",
                  json_of_demand(lease->demand ? lease->demand : &(struct demand){0}), "nodes",
                  nodes, "since", json_of_time(lease->time));
    json_object_set_new(object, "expires", json_of_time(lease_expiry(lease)));
    json_object_set_new(object, "detached", json_boolean(!lease->holder_timeout));
    json_object_set_new(object, "holder_timeout_seconds",
                        json_of_duration(lease->holder_timeout ? lease->holder_timeout : NEVER));
    json_object_set_new(object, "waiting", json_pack("s?", lease_why_waiting(lease)));
    json_t *explanation = lease->explanation ? json_loads(lease->explanation, 0, NULL) : NULL;
    json_object_set_new(object, "explanation", explanation ? explanation : json_null());
    return object;
}

json_t *json_of_leases(const lease_list *leases)
{
    json_t *array = json_array();
    for (size_t i = 0; i < leases->count; i++)
        json_array_append_new(array, json_of_lease(leases->items[i]));
    return array;
}

double json_number_in(const json_t *object, const char *part, const char *name)
{
    const json_t *value = json_object_get(json_object_get(object, part), name);
    return json_is_true(value) ? 1 : json_number_value(value);
}

char *json_into_text(json_t *value)
{
    /* Fifteen digits print 0.1 as 0.1. */
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
    if (!text)
        abort();
    return text;
}

void json_append(struct buf *out, json_t *value)
{
    AUTO_FREE char *text = json_into_text(value);
    buf_puts(out, text);
}
