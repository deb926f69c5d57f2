/* What concerns the whole process. nng itself starts with the first connection or listener. */
#pragma once

#include <stddef.h>

/* The name in every head's certificate. Clients pin the certificate, so no host name is needed. */
#define CERTIFICATE_NAME "muster-head"

/*
 * For a program that will hold many connections, before it starts any thread: raises the limit on
 * descriptors as far as allowed, grows their table, and has nng favour throughput. Returns the
 * limit.
 */
size_t net_prepare_server(void);
/* How many descriptors the process may have open. */
size_t net_descriptor_limit(void);

/*
 * Ends nng's threads and frees its memory, so that leak checkers find nothing. Optional, and only
 * for a program about to exit that has freed every loop. A library must not call it.
 */
void net_shutdown(void);
