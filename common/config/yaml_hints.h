/* Says what the writer of a YAML file got wrong, where libyaml says only what it expected. */
#pragma once

#include <yaml.h>

#include "common/base/error.h"

/* Fills `error` from a parser that has failed on `text`. */
void yaml_explain(const yaml_parser_t *parser, const char *path, const char *text,
                  struct error *error);
/* Fails if `line` is a near miss of `key: value`, such as `key:value` or `key=value`. */
bool yaml_check_near_miss(const char *line, const char *path, int number, struct error *error);
