/* A store in memory. It makes no backups, and both its lanes belong to one thread. */
#pragma once

#include "head/store/store.h"

/* Holds the rows, from one opening to the next. */
struct memory_store;

struct memory_store *memory_store_new(void);
void memory_store_free(struct memory_store *store);
/* Closing it frees nothing. */
struct store *memory_store_open(struct memory_store *store, struct store_limits limits);
