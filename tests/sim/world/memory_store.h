/* A store in memory. It makes no backups, and both its lanes belong to one thread. */
#pragma once

#include "head/store/store.h"

struct store *store_open_memory(struct store_limits limits);
