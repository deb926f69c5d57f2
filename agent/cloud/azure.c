/* Azure's instance metadata service, and its scheduled events. */
#include <strings.h>

#include "agent/cloud/provider.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/wire/json.h"

static json_t *get(struct metadata *metadata, const char *path, struct http_answer *answer,
                   struct error *error)
{
    return http_ask(metadata->http, "GET", path, "Metadata: true", answer, error)
               ? provider_json(answer, path, error)
               : NULL;
}

/* Also learns the machine's name. */
static json_t *get_compute(struct metadata *metadata, struct error *error)
{
    static const char path[] = "/metadata/instance/compute?api-version=2021-02-01";
    AUTO_ANSWER struct http_answer answer = {0};
    AUTO_JSON json_t *compute = get(metadata, path, &answer, error);
    if (!compute)
        return NULL;
    const char *name = provider_text(compute, "name");
    /* The answer is not quoted, since it holds the machine's user data. */
    if (!name[0]) {
        error_set(error, ERROR_FAILED, "%s: the answer does not name the machine", path);
        return NULL;
    }
    replace_text(&metadata->machine, name);
    return json_incref(compute);
}

static bool read_facts(struct metadata *metadata, char *facts[FACT_COUNT], struct error *error)
{
    AUTO_JSON json_t *compute = get_compute(metadata, error);
    if (!compute)
        return false;
    const char *region = provider_text(compute, "location");
    const char *zone = provider_text(compute, "zone");
    const char *priority = provider_text(compute, "priority");
    bool spot = strcasecmp(priority, "Spot") == 0 || strcasecmp(priority, "Low") == 0;
    facts[FACT_REGION] = xstrdup(region);
    /* Every region has a zone 1, so this is written as Kubernetes does. */
    facts[FACT_ZONE] = zone[0] ? xasprintf("%s-%s", region, zone) : NULL;
    facts[FACT_INSTANCE_TYPE] = xstrdup(provider_text(compute, "vmSize"));
    facts[FACT_MARKET] = xstrdup(spot ? MARKET_SPOT : MARKET_ON_DEMAND);
    return true;
}

static bool is_event(const json_t *event)
{
    return provider_text(event, "EventType")[0] &&
           json_is_array(json_object_get(event, "Resources"));
}

/* Machines of one set get each other's events. */
static bool preempts(const json_t *event, const char *machine)
{
    if (!text_equal(provider_text(event, "EventType"), "Preempt"))
        return false;
    const json_t *names = json_object_get(event, "Resources");
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (strcasecmp(or_empty(json_string_value(json_array_get(names, i))), machine) == 0)
            return true;
    }
    return false;
}

static struct preemption notice_of(const json_t *event, const struct http_answer *answer)
{
    /* NotBefore is blank by then. */
    if (text_equal(provider_text(event, "EventStatus"), "Started"))
        return (struct preemption){xstrdup("Azure spot eviction has started"),
                                   provider_deadline(answer, answer->date)};
    millis time = http_date(provider_text(event, "NotBefore"));
    return (struct preemption){xasprintf("Azure spot eviction%s%s", time ? " at " : "",
                                         time ? time_format(time).text : ""),
                               provider_deadline(answer, time)};
}

static bool read_notice(struct metadata *metadata, struct preemption *notice, struct error *error)
{
    static const char path[] = "/metadata/scheduledevents?api-version=2020-07-01";
    if (!metadata->machine)
        json_decref(get_compute(metadata, error));
    AUTO_ANSWER struct http_answer answer = {0};
    AUTO_JSON json_t *json = metadata->machine ? get(metadata, path, &answer, error) : NULL;
    if (!json)
        return false;
    const json_t *events = json_object_get(json, "Events");
    bool sound = json_is_array(events);
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (preempts(event, metadata->machine)) {
            *notice = notice_of(event, &answer);
            return true;
        }
        sound = sound && is_event(event);
    }
    return sound || provider_puzzled(&answer, path, error);
}

const struct provider azure_provider = {read_facts, read_notice};
