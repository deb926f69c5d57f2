/* What an agent keeps on disk, so that its life outlasts its process. */
#pragma once

#include "common/wire/account.h"
#include "common/wire/event.h"

enum {
    SAVED_LIFE_VERSION = 1
};

struct saved_life {
    int64_t version;
    char id[TOKEN_SIZE];
    char secret[TOKEN_SIZE];
    char *name;
    char *boot;
    char process[TOKEN_SIZE]; /* the one that made the goodbye, or else the life */
    struct account *account;  /* a goodbye or an exit report that the head may not have */
    struct event *drain;      /* its drain, if that has a deadline */
    millis deadline;          /* on clock_now(), so good only on the same boot */
};

extern const struct shape saved_life_shape;
