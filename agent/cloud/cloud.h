/*
 * --cloud: labels and preemption notices from the machine's metadata service. These belong to the
 * thread of the agent's loop, and all but the first accept a NULL cloud.
 */
#pragma once

#include "agent/labelling.h"
#include "agent/notice.h"
#include "common/net/loop.h"

struct cloud;

/* Waits up to a second for the labels, and no longer once `signal_fd` is readable. */
struct cloud *cloud_open(const struct agent_settings *settings, int signal_fd, struct error *error);
/* From now on it gives and withdraws notices, and runs `labelled` if the labels come late. */
void cloud_follow(struct cloud *cloud, struct loop *loop, struct drains *drains,
                  struct task *labelled);
/* Adds its labels, if they have come, to a labelling that lacks them. */
void cloud_add_labels(const struct cloud *cloud, struct labelling *labelling);
void cloud_close(struct cloud *cloud);
