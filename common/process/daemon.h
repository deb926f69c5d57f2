/* What the programs' main functions have in common. */
#pragma once

#include <fcntl.h>
#include <jansson.h>

#include "common/base/error.h"

/*
 * First of all. Else a socket or a state file could take the number of a closed standard
 * descriptor, and get what is printed or logged. With O_RDONLY, writing to one still fails; with
 * O_RDWR it goes nowhere.
 */
void fill_standard_descriptors(int mode);

/*
 * Before any thread starts: a signalfd for SIGTERM, SIGINT and SIGHUP, or -1. A closed log and a
 * file that may not grow become errors to handle, not reasons to die.
 */
int daemon_take_signals(struct error *error);

/* For --help and --check, on standard output. The second takes the reference. */
bool daemon_print(const char *text, struct error *error);
bool daemon_print_json(json_t *json, struct error *error);
