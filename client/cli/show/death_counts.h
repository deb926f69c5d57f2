/* Deaths counted by the values of a label. */
#pragma once

#include "client/cli/show/output.h"
#include "common/wire/node.h"

/* Appends a table or a JSON array, with the most unexpected deaths first. */
void show_death_counts(struct output *output, const node_list *dead, const char *key, bool json);
