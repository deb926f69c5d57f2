/* The listening socket, and libmicrohttpd's turns on our loop. */
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/net/net.h"
#include "head/dashboard/web/exchange.h"

enum {
    /* Room for connections that have been cut, and that libmicrohttpd has yet to close. */
    SPARE_CONNECTIONS = 64,
    /* For the link to the head, name lookups and files. */
    SPARE_DESCRIPTORS = 64,
    DESCRIPTORS = LIMIT_HTTP_CONNECTIONS + SPARE_CONNECTIONS + SPARE_DESCRIPTORS,
    /* Or the kernel would take megabytes for each slow reader, which we would have to write. */
    UNSENT_BYTES = 64 * KIB,
    /* So that what is just over our limits still arrives whole, and is refused in JSON. */
    CONNECTION_MEMORY = 2 * (LIMIT_HTTP_ADDRESS + LIMIT_HTTP_HEADERS),
};

struct http {
    struct callers callers;
    struct MHD_Daemon *daemon;
    http_handler *handler;
    void *context;
    struct reader activity;
    struct timer again;
    bool closed_one; /* in this turn */
};

static void take_turn(struct http *http)
{
    loop_set_timer(http->callers.loop, &http->again, NEVER);
    http->closed_one = false;
    MHD_run(http->daemon);
    /* Out of connections or descriptors, it listens again only in the turn after one has closed. */
    MHD_UNSIGNED_LONG_LONG wait = 0;
    if (http->closed_one || MHD_get_timeout(http->daemon, &wait) == MHD_YES)
        loop_set_timer(http->callers.loop, &http->again, clock_now() + (wait ? SECOND : 0));
}

static void on_activity(struct reader *reader)
{
    take_turn(CONTAINER_OF(reader, struct http, activity));
}

static void on_again(struct timer *timer)
{
    take_turn(CONTAINER_OF(timer, struct http, again));
}

static void on_woke(struct callers *callers)
{
    loop_set_timer(callers->loop, &CONTAINER_OF(callers, struct http, callers)->again, clock_now());
}

static void on_connection(void *context, struct MHD_Connection *connection, void **caller,
                          enum MHD_ConnectionNotificationCode what)
{
    struct http *http = context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        *caller = callers_add(&http->callers, connection);
    } else {
        caller_remove(*caller);
        http->closed_one = true;
    }
}

static void *on_address(void *context, const char *address, struct MHD_Connection *connection)
{
    (void)context;
    struct exchange *exchange = NEW(struct exchange);
    *exchange = (struct exchange){
        .connection = connection,
        .caller =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        .address_size = address ? strlen(address) : 0,
        .has_nul = address && strstr(address, "%00"),
    };
    return exchange;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **slot)
{
    (void)version, (void)upload, (void)upload_size;
    struct http *http = context;
    struct exchange *exchange = *slot;
    exchange->is_head = text_equal(method, "HEAD");
    /* An answer to the first call closes the connection unread, which suits only a refusal. */
    if (exchange->is_fit) {
        http->handler(http->context, exchange, path);
    } else if (!exchange_refuse_unfit(exchange, method, path)) {
        exchange->is_fit = true;
        return MHD_YES;
    }
    caller_await_reader(exchange->caller);
    enum MHD_Result queued = MHD_queue_response(connection, exchange->status, exchange->response);
    MHD_destroy_response(exchange->response);
    return queued;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode how)
{
    (void)context, (void)connection, (void)how;
    struct exchange *exchange = *slot;
    if (exchange)
        caller_await_request(exchange->caller);
    free(exchange);
    *slot = NULL;
}

static bool bind_and_listen(int fd, const struct addrinfo *place, struct address *address)
{
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){UNSENT_BYTES}, sizeof(int));
    if (place->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    if (bind(fd, place->ai_addr, place->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &bound.any, &(socklen_t){sizeof bound}) < 0)
        return false;
    address->port = ntohs(place->ai_family == AF_INET ? bound.v4.sin_port : bound.v6.sin6_port);
    return true;
}

/* Our own, since libmicrohttpd does not say why it cannot listen. Returns -1 with errno set. */
static int open_socket(struct address *address)
{
    char port[8];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *place;
    if (getaddrinfo(address->host, port, &hints, &place) != 0) {
        errno = EADDRNOTAVAIL;
        return -1;
    }
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listens = fd >= 0 && bind_and_listen(fd, place, address);
    int cause = errno;
    freeaddrinfo(place);
    if (!listens && fd >= 0)
        close(fd);
    errno = cause;
    return listens ? fd : -1;
}

static int listen_on(struct address *address, struct error *error)
{
    int fd = open_socket(address);
    if (fd < 0 && errno == EAFNOSUPPORT && address_is_wildcard(address)) {
        snprintf(address->host, sizeof address->host, "0.0.0.0");
        fd = open_socket(address);
    }
    if (fd < 0 && errno == EADDRINUSE)
        error_set(error, ERROR_FAILED,
                  "cannot listen on %s: the address is in use; choose another with --listen",
                  address_format(address).text);
    else if (fd < 0)
        error_set_errno(error, "cannot listen on %s", address_format(address).text);
    return fd;
}

/* Where descriptors are scarce each share shrinks alike, so callers cannot take the head's. */
static unsigned share_of_descriptors(size_t wanted)
{
    size_t allowed = net_descriptor_limit();
    return (unsigned)(allowed < DESCRIPTORS ? wanted * allowed / DESCRIPTORS : wanted);
}

struct http *http_start(struct loop *loop, struct address *address, http_handler *handler,
                        void *context, struct error *error)
{
    int fd = listen_on(address, error);
    if (fd < 0)
        return NULL;
    struct http *http = NEW(struct http);
    *http = (struct http){
        .callers = {loop, .most = share_of_descriptors(LIMIT_HTTP_CONNECTIONS), .woke = on_woke},
        .handler = handler,
        .context = context,
        .again.fire = on_again,
    };
    // clang-format off
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, share_of_descriptors(DESCRIPTORS - SPARE_DESCRIPTORS),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)(LIMIT_HTTP_ANSWER_MS / SECOND),
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_URI_LOG_CALLBACK, on_address, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_END);
    // clang-format on
    if (!http->daemon) {
        error_set_errno(error, "cannot start the HTTP server");
        free(http);
        return NULL;
    }
    http->activity = (struct reader){
        on_activity, MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd};
    loop_add_reader(loop, &http->activity);
    /* The listening socket joins the epoll set only in a turn. */
    take_turn(http);
    return http;
}

void http_stop(struct http *http)
{
    if (!http)
        return;
    loop_remove_reader(http->callers.loop, &http->activity);
    /* libmicrohttpd aborts if it is stopped with a connection suspended. */
    callers_wake(&http->callers);
    MHD_stop_daemon(http->daemon);
    loop_set_timer(http->callers.loop, &http->again, NEVER);
    free(http);
}

void http_wake(struct http *http)
{
    callers_wake(&http->callers);
}
