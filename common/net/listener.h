/* Accepts connections on a loop. It rides out a shortage of descriptors by itself. */
#pragma once

#include "common/net/conn.h"

struct listener;

/* The callee owns `conn`, and calls conn_start() or conn_close(). */
typedef void listener_accepted(void *context, struct conn *conn);

/* Listens on a numeric address, and writes the real port back. A port in use says what to do. */
struct listener *listener_open(struct loop *loop, struct address *address,
                               listener_accepted *accepted, void *context, struct error *error);
/* Listens on a local socket that every user may dial. The caller holds the folder's lock. */
struct listener *listener_open_local(struct loop *loop, const char *path,
                                     listener_accepted *accepted, void *context,
                                     struct error *error);
/* The address is free on return. Accepted connections stay open. NULL is allowed. */
void listener_close(struct listener *listener);

/*
 * Asks `has_room` before each connection is handed over. After a no, newcomers wait, mostly in the
 * kernel's backlog, until listener_resume().
 */
void listener_set_gate(struct listener *listener, bool (*has_room)(void *context));
void listener_resume(struct listener *listener);
