/*
 * Changes that a store applies all together or not at all, in order. A store holds three things,
 * and looks inside none of their values:
 *
 *   records  the present state, by kind and key; all are read when the head starts
 *   events   the log, by sequence number
 *   deaths   dead lives, by id, in the order of their `died` events
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/buf.h"
#include "common/base/clock.h"

enum change_type {
    CHANGE_PUT,      /* kind, key, value */
    CHANGE_DELETE,   /* kind, key */
    CHANGE_EVENT,    /* seq, time, flag (it is a death), value */
    CHANGE_DEATH,    /* key (id), name, seq, time, flag (the machine is missing), value */
    CHANGE_AMEND,    /* key (id), flag (false: no longer missing; true: as it was), value */
    CHANGE_RETURNED, /* name: none of its deaths is missing any more */
};

/* Also a row that is read back: a record as CHANGE_PUT, an event, or a death. */
struct change {
    enum change_type type;
    bool flag;
    char *kind;
    char *key;
    char *name;
    int64_t seq;
    millis time;
    struct buf value;
};

struct batch {
    struct change *changes;
    size_t count;
};

/* With texts and a value of its own. */
struct change change_copy(const struct change *change);
/* Frees the change's texts and value. */
void change_clear(struct change *change);
/* Takes the change's texts and value. */
void batch_add(struct batch *batch, struct change change);
void batch_clear(struct batch *batch);
