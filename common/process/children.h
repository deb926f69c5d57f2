/* The processes that a daemon starts. One thread owns them. */
#pragma once

#include <sys/types.h>

/* The caller owns it, zeroes it and sets `exited`. */
struct child {
    void (*exited)(struct child *child, int wait_status);
    pid_t pid; /* also its process group; it stays set once the child has gone */
    struct child *next;
};

/* A zeroed one is empty. */
struct children {
    struct child *first;
};

/*
 * Starts the program at argv[0] in a process group of its own, with no signal blocked or ignored.
 * It gets `input` as standard input, the daemon's standard output and error, and no other
 * descriptor. Returns 0 or an errno.
 */
int children_spawn(struct children *children, struct child *child, char *const argv[],
                   char *const environment[], int input);
/* For a process that was started some other way. */
void children_adopt(struct children *children, struct child *child, pid_t pid);
/* `exited` will not be called. Does nothing if it already was. */
void children_disown(struct children *children, struct child *child);
/* For SIGCHLD. Also reaps the disowned, and the orphans that a container's first process gets. */
void children_reap(struct children *children);
