/*
 * A new store, built in a file beside its path and renamed once it is whole, so that a crash or a
 * failure never leaves half of one.
 */
#pragma once

#include "common/base/error.h"
#include "head/store/batch.h"

struct draft;

/* ERROR_REFUSED if a store is at `path`. */
struct draft *draft_begin(const char *path, struct error *error);
bool draft_add(struct draft *draft, const struct change *row, struct error *error);
/* Puts the store in its place, durably. */
bool draft_finish(struct draft *draft, int64_t trimmed_seq, struct error *error);
/* Removes the file unless it was finished. Takes NULL too. */
void draft_free(struct draft *draft);
