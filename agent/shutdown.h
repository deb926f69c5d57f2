/* Tells a machine that is going down from an agent that is only being stopped. */
#pragma once

#include "common/wire/account.h"

/*
 * The goodbye for this signal: `shutdown` and which kind, or else `stopped`. The caller frees its
 * message. Returns at once unless systemd started this process, and else within
 * LIMIT_SHUTDOWN_QUERY_MS.
 */
struct goodbye shutdown_goodbye(int signal);
