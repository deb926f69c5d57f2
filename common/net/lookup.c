/* Name look-ups. Each has a thread of its own, since getaddrinfo() cannot be interrupted. */
#include "common/net/address.h"

#include <netdb.h>

#include "common/base/thread.h"

struct lookup {
    struct loop *loop;
    struct task report;
    void (*done)(void *context, const struct address_list *found, const struct error *error);
    void *context;
    struct address address;
    struct address_list found;
    struct error error;
    /* Under `handover`. Whichever side lets go last frees the look-up. */
    bool resolving;
    bool cancelled;
};

static pthread_mutex_t handover = PTHREAD_MUTEX_INITIALIZER;

static void add_once(struct address_list *list, const struct address *address)
{
    if (!address_list_has(list, address))
        address_list_add(list, address);
}

bool address_resolve(const struct address *address, struct address_list *list, struct error *error)
{
    if (address_is_numeric(address)) {
        add_once(list, address);
        return true;
    }
    struct addrinfo *results;
    int cause =
        getaddrinfo(address->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &results);
    if (cause)
        return FAIL(error, ERROR_UNREACHABLE, "cannot resolve %s: %s", address->host,
                    gai_strerror(cause));
    for (const struct addrinfo *result = results; result; result = result->ai_next) {
        struct address found = {.port = address->port};
        if (getnameinfo(result->ai_addr, result->ai_addrlen, found.host, sizeof found.host, NULL, 0,
                        NI_NUMERICHOST) == 0)
            add_once(list, &found);
    }
    freeaddrinfo(results);
    return true;
}

static void lookup_free(struct lookup *lookup)
{
    address_list_clear(&lookup->found);
    free(lookup);
}

static void *resolve(void *argument)
{
    struct lookup *lookup = argument;
    address_resolve(&lookup->address, &lookup->found, &lookup->error);

    pthread_mutex_lock(&handover);
    lookup->resolving = false;
    if (lookup->cancelled)
        lookup_free(lookup);
    else
        loop_post(lookup->loop, &lookup->report);
    pthread_mutex_unlock(&handover);
    return NULL;
}

static void on_report(struct task *task)
{
    struct lookup *lookup = CONTAINER_OF(task, struct lookup, report);
    lookup->done(lookup->context, &lookup->found, lookup->error.code ? &lookup->error : NULL);
    lookup_free(lookup);
}

struct lookup *lookup_start(struct loop *loop, const struct address *address,
                            void (*done)(void *context, const struct address_list *found,
                                         const struct error *error),
                            void *context)
{
    struct lookup *lookup = NEW(struct lookup);
    *lookup = (struct lookup){.loop = loop,
                              .report.run = on_report,
                              .done = done,
                              .context = context,
                              .address = *address,
                              .resolving = true};
    pthread_t thread;
    if (address_is_numeric(address)) {
        resolve(lookup);
    } else if (thread_start(&thread, resolve, lookup, &lookup->error)) {
        pthread_detach(thread);
    } else {
        lookup->resolving = false;
        loop_post(loop, &lookup->report);
    }
    return lookup;
}

void lookup_cancel(struct lookup *lookup)
{
    if (!lookup)
        return;
    pthread_mutex_lock(&handover);
    lookup->cancelled = true;
    if (!lookup->resolving) {
        loop_unpost(lookup->loop, &lookup->report);
        lookup_free(lookup);
    }
    pthread_mutex_unlock(&handover);
}
