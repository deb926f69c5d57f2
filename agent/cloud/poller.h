/* A thread that asks the metadata service for labels once and for a notice each second. It logs. */
#pragma once

#include "agent/cloud/provider.h"
#include "common/label/labels.h"

struct poller;

struct poller *poller_start(const struct provider *provider, const char *endpoint,
                            struct error *error);
/* Does not wait for the service. */
void poller_stop(struct poller *poller);

/* Readable when there may be news, which is first when the first try for labels has ended. */
int poller_fd(const struct poller *poller);
/* Gives the labels once, and otherwise NULL. */
struct labels *poller_take_labels(struct poller *poller);
/* Clears the descriptor, and gives the newest answer if one has come. Free its message. */
bool poller_take_notice(struct poller *poller, struct preemption *notice);
