/* A lease or a waiting request, as muster.h shows it. */
#include "client/api/objects.h"

#include "common/base/text.h"
#include "common/wire/json.h"

static const struct lease *lease_of(const muster_lease_info *info)
{
    return (const struct lease *)info;
}

static const struct demand *demand_of(const muster_lease_info *info)
{
    static const struct demand any;
    return lease_of(info)->demand ? lease_of(info)->demand : &any;
}

const muster_lease_info *muster_result_lease_info(const muster_result *result, size_t index)
{
    return muster_result_lease(result, index)
               ? (const muster_lease_info *)result->page->leases.items[index]
               : NULL;
}

const char *muster_lease_info_id(const muster_lease_info *info)
{
    return lease_of(info)->id;
}

const char *muster_lease_info_state(const muster_lease_info *info)
{
    return name_of(lease_state_names, lease_of(info)->state);
}

const char *muster_lease_info_by(const muster_lease_info *info)
{
    return or_empty(lease_of(info)->by);
}

int64_t muster_lease_info_since(const muster_lease_info *info)
{
    return lease_of(info)->time;
}

int64_t muster_lease_info_expires(const muster_lease_info *info)
{
    return lease_expiry(lease_of(info));
}

bool muster_lease_info_detached(const muster_lease_info *info)
{
    return !lease_of(info)->holder_timeout;
}

const char *muster_lease_info_selector(const muster_lease_info *info)
{
    return or_empty(demand_of(info)->selector);
}

int64_t muster_lease_info_count(const muster_lease_info *info)
{
    return demand_of(info)->count ? demand_of(info)->count : 1;
}

double muster_lease_info_resource(const muster_lease_info *info, const char *name)
{
    return (double)resources_get(demand_of(info)->resources, name) / RESOURCE_UNIT;
}

const char *muster_lease_info_resource_name(const muster_lease_info *info, size_t index)
{
    const struct resources *resources = demand_of(info)->resources;
    return index < resources_count(resources) ? resources_at(resources, index).name : NULL;
}

const char *muster_lease_info_node_id(const muster_lease_info *info, size_t index)
{
    const node_list *nodes = &lease_of(info)->nodes;
    return index < nodes->count ? nodes->items[index]->id : NULL;
}

const char *muster_lease_info_node_name(const muster_lease_info *info, size_t index)
{
    const node_list *nodes = &lease_of(info)->nodes;
    return index < nodes->count ? nodes->items[index]->name : NULL;
}

const char *muster_lease_info_waiting(const muster_lease_info *info)
{
    return lease_why_waiting(lease_of(info));
}

char *muster_lease_info_explanation(const muster_lease_info *info)
{
    return explanation_of(lease_of(info));
}

char *muster_lease_info_json(const muster_lease_info *info)
{
    return json_into_text(json_of_lease(lease_of(info)));
}
