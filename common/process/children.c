#include "common/process/children.h"

#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

static void start_afresh(posix_spawnattr_t *attributes)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                             POSIX_SPAWN_SETPGROUP);
}

int children_spawn(struct children *children, struct child *child, char *const argv[],
                   char *const environment[], int input)
{
    posix_spawnattr_t attributes;
    start_afresh(&attributes);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    /* nng marks an accepted socket close-on-exec late, and aborts in a child of fork(). */
    if (!cause)
        cause = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    if (!cause)
        cause = posix_spawn(&child->pid, argv[0], &actions, &attributes, argv, environment);
    if (!cause)
        LL_PREPEND(children->first, child);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

void children_adopt(struct children *children, struct child *child, pid_t pid)
{
    child->pid = pid;
    LL_PREPEND(children->first, child);
}

void children_disown(struct children *children, struct child *child)
{
    if (children->first)
        LL_DELETE(children->first, child);
}

void children_reap(struct children *children)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct child *child;
        LL_SEARCH_SCALAR(children->first, child, pid, pid);
        if (child) {
            children_disown(children, child);
            child->exited(child, status);
        }
    }
}
