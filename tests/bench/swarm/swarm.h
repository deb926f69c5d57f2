/*
 * Thousands of nodes in one process. Each is the real client's session, with its own connection, so
 * it dials, beats, resumes and follows deaths as an agent does. Only the I/O is lighter: one epoll
 * set, and OpenSSL for TLS. Times are seconds on CLOCK_MONOTONIC, which all processes share.
 */
#pragma once

#include <openssl/ssl.h>

#include "client/session/session.h"
#include "common/net/timers.h"

struct swarm {
    int epoll;
    SSL_CTX *tls; /* or NULL */
    struct route route;
    struct timers timers;
    struct wire *closed; /* to be freed once the events in hand are dealt with */
    const char *prefix;  /* of its nodes' names */
    int64_t made, dials;

    struct bee *bees; /* those that run, oldest first */
    size_t count, joined;
    int64_t acks, lives_lost, goodbyes;
    double *round_trips;
    size_t round_trip_count;
};

/* One node. */
struct bee {
    struct swarm *swarm;
    struct session *session;
    char *name;
    struct timer timer;
    struct wire *wires;
    struct call *watch;
    size_t pages_owed, saves_owed;
    bool wants_route, is_ready, is_let_in, has_joined, is_fleeting;
    double beat_at, spoke_at;
    /* Since the last mark. */
    int64_t deaths;
    double heard_at, accepted_at;
    struct bee *prev, *next;
};

double seconds_now(void);

/* bees.c. A fleeting one says goodbye as soon as it has joined. */
void bee_add(struct swarm *swarm, bool is_fleeting);
void bee_leave(struct bee *bee);
/* Its connection closes, as in a crash. */
void bee_kill(struct bee *bee);
/* It does nothing more, and its connection stays open. */
void bee_freeze(struct bee *bee);
void bee_receive(struct bee *bee, struct dial *dial, char *frame, size_t size);
/* Follows every input to its session, and may free it. */
void bee_settle(struct bee *bee);

/* wires.c. The first three are a session's effects, whose context is a bee, and then a wire. */
void *wire_dial(void *context, struct dial *dial, const struct address *address);
void wire_send(void *context, const struct message *message);
void wire_close(void *context);
void wire_ready(struct wire *wire);
/* Leaves the bee's sockets open and unread, for as long as the process runs. */
void wires_abandon(struct bee *bee);
void wires_sweep(struct swarm *swarm);
