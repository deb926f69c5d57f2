/* Tables of options, filled from the maps inside cluster.yaml and turned back into flags. */
#pragma once

#include "common/config/options.h"
#include "common/config/yaml_tree.h"

/* A key that is no option, whose value the caller reads. */
struct section {
    const char *name; /* NULL ends a list */
    struct yaml_entry entry;
};

/*
 * Sets the options from `map`, except those that a flag gave. `what` names the map in errors, which
 * have the file and line. `sections` may be NULL.
 */
bool keys_read(struct options *options, const char *path, const struct yaml_value *map,
               const char *what, struct section *sections, struct error *error);
/* A new object of the options that were given. */
json_t *keys_given(const struct options *options);
/* Appends --key=value for each text and number in the object. */
void keys_to_flags(json_t *object, struct text_list *flags);
