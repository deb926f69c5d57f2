/* Options that cluster.yaml gives for another program, on their way to its command line. */
#pragma once

#include "common/config/options.h"

/* A new object of the options that were given. */
json_t *keys_given(const struct options *options);
/* Appends --key=value for each text and number in the object. */
void keys_to_flags(json_t *object, struct text_list *flags);
