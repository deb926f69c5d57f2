/* Faults drawn from the world's seed. */
#pragma once

#include "tests/sim/world/world.h"

/* Runs the world through a storm. Each fault ends by itself, though maybe after this returns. */
void faults_inflict(struct world *world);
