/* A drain: why a node takes no work, and when it is to go. A node may have several, by tag. */
#pragma once

#include "common/model/node.h"

/* A node's own drain has this tag while an operator's has the place of the one without. */
#define DRAIN_TAG_SELF "self"

/* Whether a drain may have this reason. */
bool drain_reason_check(enum reason reason, struct error *error);
bool drain_reason_name_check(const char *word, struct error *error);
bool drain_tag_check(const char *tag, struct error *error);

/* In these, a NULL tag stands for the drain that has none. */
struct drain *drains_find(const drain_list *list, const char *tag);
/* Takes the drain, and frees the one of that tag. With NULL, there is none of that tag any more. */
void drains_put(drain_list *list, const char *tag, struct drain *drain);

/* All that the node has. It borrows from the node, until that changes. */
drain_list node_drains(const struct node *node);
/* As drains_put(), for a node that is not shared yet. It makes `drain` the strongest. */
void node_put_drain(struct node *node, const char *tag, struct drain *drain);
