/* Long options as the keys of a YAML map: a daemon's configuration file, or a map inside a file. */
#pragma once

#include "common/config/options.h"
#include "common/config/yaml_tree.h"

/* A key that is no option, whose value the caller reads. */
struct section {
    const char *name;        /* NULL ends a list */
    struct yaml_entry entry; /* borrowed from the map; left as it is if the map lacks the key */
};

/*
 * Sets the options from `map`, except those that were given already. Errors have the file and line,
 * and call the map `what`, which is NULL for a whole configuration file. `sections` may be NULL.
 */
bool options_read_map(struct options *options, const char *path, const struct yaml_value *map,
                      const char *what, struct section *sections, struct error *error);
