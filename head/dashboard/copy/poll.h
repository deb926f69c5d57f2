/* A question that is put to the head again and again, for what no event announces. */
#pragma once

#include "client/inside.h"
#include "common/net/loop.h"

/* The caller zeroes it and sets the first four members. */
struct poll {
    struct loop *loop;
    muster_client *client;
    muster_request *request; /* the poll takes it */
    void (*answered)(struct poll *poll);

    muster_result *result; /* the newest answer, or NULL */
    struct error failure;  /* of the newest attempt, or ERROR_NONE */

    /* The rest is private. */
    muster_call *call;
    struct timer timer;
    millis earliest;
    bool hurried;
};

/* Asks at once. */
void poll_start(struct poll *poll);
void poll_stop(struct poll *poll);
/* Takes an answer that has arrived. Call it after each muster_fd_clear(). */
void poll_check(struct poll *poll);
/* The answer has changed: asks as soon as the head can be expected to bear it. */
void poll_hurry(struct poll *poll);
