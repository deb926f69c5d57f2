/* nng aborts when it is used in a forked child, so the library must not let that happen. */
#include "client/api/objects.h"

static atomic_bool forked;

static void on_fork_in_child(void)
{
    forked = true;
}

static void start_watching(void)
{
    pthread_atfork(NULL, NULL, on_fork_in_child);
}

void forks_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
}

bool is_forked(void)
{
    return forked;
}

bool check_not_forked(struct error *error)
{
    return !forked || FAIL(error, ERROR_FORKED,
                           "Muster cannot be used in a child that was forked after its parent "
                           "connected or joined; connect after the fork, or spawn a new program");
}
