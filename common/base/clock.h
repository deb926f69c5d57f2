/* Time, in milliseconds. Durations and deadlines use the monotonic clock; wall time is for show. */
#pragma once

#include <stdint.h>

typedef int64_t millis;

/* A duration without end, or a deadline that never comes. */
#define NEVER INT64_MAX
#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)

/* Never steps, and counts time spent suspended, so that a suspend shows as a pause. */
millis clock_now(void);
/* Since 1970. */
millis clock_wall(void);

/* `start` plus `duration`, where either may be NEVER. */
static inline millis after(millis start, millis duration)
{
    return duration > 0 && start > NEVER - duration ? NEVER : start + duration;
}

static inline millis millis_min(millis a, millis b)
{
    return a < b ? a : b;
}

static inline millis millis_max(millis a, millis b)
{
    return a > b ? a : b;
}

static inline millis millis_clamp(millis value, millis low, millis high)
{
    return millis_min(millis_max(value, low), high);
}
