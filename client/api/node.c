/* A node, as muster.h shows it. */
#include "client/inside.h"

#include "common/base/text.h"
#include "common/wire/json.h"

const char *muster_node_id(const muster_node *node)
{
    return node_of(node)->id;
}

const char *muster_node_name(const muster_node *node)
{
    return node_of(node)->name;
}

const char *muster_node_address(const muster_node *node)
{
    return or_empty(node_of(node)->address);
}

const char *muster_node_version(const muster_node *node)
{
    return or_empty(node_of(node)->version);
}

const char *muster_node_state(const muster_node *node)
{
    return name_of(state_names, node_of(node)->state);
}

int64_t muster_node_joined(const muster_node *node)
{
    return node_of(node)->joined;
}

int64_t muster_node_last_seen(const muster_node *node)
{
    return node_of(node)->last_seen;
}

const char *muster_node_label(const muster_node *node, const char *key)
{
    return labels_get(node_of(node)->labels, key);
}

const char *muster_node_label_key(const muster_node *node, size_t index)
{
    const struct labels *labels = node_of(node)->labels;
    return index < labels_count(labels) ? labels_at(labels, index).key : NULL;
}

double muster_node_resource(const muster_node *node, const char *name)
{
    return (double)resources_get(node_of(node)->resources, name) / RESOURCE_UNIT;
}

double muster_node_available(const muster_node *node, const char *name)
{
    const struct node *inner = node_of(node);
    const struct resources *available = inner->available ? inner->available : inner->resources;
    return inner->death ? 0 : (double)resources_get(available, name) / RESOURCE_UNIT;
}

const char *muster_node_resource_name(const muster_node *node, size_t index)
{
    const struct resources *resources = node_of(node)->resources;
    return index < resources_count(resources) ? resources_at(resources, index).name : NULL;
}

int64_t muster_node_leases(const muster_node *node)
{
    return node_of(node)->leases;
}

int64_t muster_node_idle(const muster_node *node)
{
    return node_of(node)->idle;
}

const char *muster_node_drain_reason(const muster_node *node)
{
    const struct drain *drain = node_of(node)->drain;
    return drain ? name_of(reason_names, drain->reason) : NULL;
}

const char *muster_node_drain_message(const muster_node *node)
{
    const struct drain *drain = node_of(node)->drain;
    return drain ? or_empty(drain->message) : NULL;
}

const char *muster_node_drain_by(const muster_node *node)
{
    const struct drain *drain = node_of(node)->drain;
    return drain ? or_empty(drain->by) : NULL;
}

int64_t muster_node_drain_deadline(const muster_node *node)
{
    const struct drain *drain = node_of(node)->drain;
    return drain ? drain->deadline : 0;
}

bool muster_node_drain_leave(const muster_node *node)
{
    const struct drain *drain = node_of(node)->drain;
    return drain && drain->leave;
}

const char *muster_node_death_reason(const muster_node *node)
{
    const struct death *death = node_of(node)->death;
    return death ? name_of(reason_names, death->reason) : NULL;
}

bool muster_node_death_expected(const muster_node *node)
{
    const struct death *death = node_of(node)->death;
    return death && death->expected;
}

const char *muster_node_death_evidence(const muster_node *node)
{
    const struct death *death = node_of(node)->death;
    return death ? name_of(evidence_names, death->evidence) : NULL;
}

const char *muster_node_death_message(const muster_node *node)
{
    const struct death *death = node_of(node)->death;
    return death ? or_empty(death->message) : NULL;
}

int64_t muster_node_death_time(const muster_node *node)
{
    const struct death *death = node_of(node)->death;
    return death ? death->time : 0;
}

char *muster_node_json(const muster_node *node)
{
    return json_into_text(json_of_node(node_of(node)));
}

muster_node *muster_node_keep(const muster_node *node)
{
    return (muster_node *)node_ref((struct node *)node);
}

void muster_node_free(muster_node *node)
{
    node_unref((struct node *)node);
}
