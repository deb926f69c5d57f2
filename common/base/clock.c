#include "common/base/clock.h"

#include <time.h>

static millis read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec / 1000000;
}

millis clock_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

millis clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}
