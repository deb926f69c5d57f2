/* Starts a program that cannot outlive the agent, however the agent ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct tether {
    pid_t pid;
    /* On a terminal it stays in the agent's process group, so that job control works on both. */
    bool own_group;
    int line; /* once this is closed, its own group is killed; or -1 */
};

/*
 * Looks for argv[0] in $PATH, and gives it the agent's environment and three standard descriptors,
 * with no signal blocked or ignored. Call it on the main thread. Returns 0 or an errno.
 */
int tether_start(struct tether *tether, char *const argv[]);
/* Signals it, with its group if it has its own. Not once it has been reaped. */
void tether_signal_all(const struct tether *tether, int signal);
/* Kills whatever is left of its own group. */
void tether_cut(struct tether *tether);
