/*
 * A feed answers one request with a run of pages. It sends one only while the client has given
 * credit and the connection has little backlog, and between pages holds just its place, so a
 * client that stops reading costs bounded memory and delays nobody.
 */
#pragma once

#include "head/core/state.h"

struct feed {
    struct query query; /* holds the request, and a watcher's place */
    struct peer *peer;  /* NULL once nobody wants the rest */
    int64_t id;
    int64_t credit;
    bool asking; /* the query is with the store */

    bool listing; /* `nodes` is being sent */
    node_list nodes;
    size_t nodes_sent;
    struct page *answer; /* to a change: what its last page holds besides nodes */
    int64_t commit;      /* for which that waits */

    bool placed; /* the client holds a cursor, so events that are gone mean a reset */
    bool ready_told;
    int64_t told_seq; /* the client's place, as of the last page */
    int64_t matching; /* for a wait */

    struct feed **queue; /* which of the lists in `struct feeds` it is on, if any */
    struct feed *prev, *next;
    struct feed *peer_prev, *peer_next;
};

/* feeds.c */
void feed_queue(struct feed *feed, struct feed **queue);
void feed_ask(struct core *core, struct feed *feed, enum query_kind kind);
/* Takes the page's content. After the last page the feed is gone. */
void feed_send(struct core *core, struct feed *feed, struct page *page);

/* pages.c: what each kind of request gets. */
bool pages_begin(struct core *core, struct feed *feed, struct error *error);
void pages_next(struct core *core, struct feed *feed);
void pages_answered(struct core *core, struct feed *feed);
/* Starts listing the living nodes that match. */
void pages_list_living(struct core *core, struct feed *feed, enum node_state state);
