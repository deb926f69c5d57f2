/* The head's state folder: its lock, its store, the identity in that, and the join files. */
#pragma once

#include "head/core/identity.h"
#include "head/settings.h"
#include "head/store/store.h"

struct home {
    int lock;
    struct store *store;
    struct identity *identity; /* until the core takes it */
    struct batch records;      /* as loaded */
    struct store_summary summary;
};

/* Restores `backup` unless NULL, and makes an identity if the store has none. Close it either way.
 */
bool home_open(struct home *home, const struct head_settings *settings, const char *backup,
               struct error *error);
void home_close(struct home *home);

/* Writes those that are missing or out of date. It blocks. */
bool write_join_files(const struct identity *identity, const struct join_target *target,
                      struct error *error);

/* token_new(), in the form that the core and the identity take. */
void make_random_token(void *context, char token[TOKEN_SIZE]);
