/* One whole run from a seed: a cluster, a storm of faults, and the healing after it. */
#pragma once

#include "tests/sim/world/world.h"

/* The head's defaults, on a network with round trips of up to 100 ms. */
extern const struct settings default_settings;

/* The caller frees the world, whose `broken` names the check that failed, if one did. */
struct world *seed_run(uint64_t seed, bool tracing);
