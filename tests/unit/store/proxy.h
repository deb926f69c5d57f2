/* Stands between a store and etcd, and mistreats the request that a test chooses. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "tests/unit/store/etcd.h"

/* After either of the first two, every request fails until proxy_heal(). */
enum fault {
    FAULT_HELD,        /* it fails, and is kept for proxy_deliver() */
    FAULT_ANSWER_LOST, /* it takes effect, and fails */
    FAULT_TWICE,       /* it takes effect and its connection closes, so it is sent again */
    FAULT_COUNT,
};

static struct {
    struct etcd *etcd; /* the test's prefix, through the proxy */
    struct etcd_line *upstream;
    int listener;
    pthread_t thread;
    _Atomic enum fault fault;
    atomic_int left; /* requests before the fault, which has struck once this is negative */
    char held_method[32];
    json_t *_Atomic held;
} proxy;

static inline json_t *proxy_read(FILE *peer, char method[static 32])
{
    char text[256];
    if (!fgets(text, sizeof text, peer) || sscanf(text, "POST /v3/%31s", method) != 1)
        return NULL;
    while (fgets(text, sizeof text, peer) && text[0] != '\r')
        continue;
    return json_loadf(peer, JSON_DISABLE_EOF_CHECK, NULL);
}

static inline void proxy_serve(FILE *peer)
{
    char method[32];
    AUTO_JSON json_t *request = proxy_read(peer, method);
    if (!request)
        return;
    int left = proxy.left--;
    bool passes = left > 0 || proxy.fault == FAULT_TWICE;
    struct error why = {.message = "cut off"};
    AUTO_JSON json_t *answer = NULL;
    if (passes || (left == 0 && proxy.fault == FAULT_ANSWER_LOST)) {
        answer = etcd_call(proxy.upstream, method, json_incref(request), &why);
    } else if (left == 0) {
        memcpy(proxy.held_method, method, sizeof method);
        json_decref(atomic_exchange(&proxy.held, json_incref(request)));
    }
    if (left == 0 && passes)
        return;
    bool good = passes && answer;
    AUTO_FREE char *body = json_into_text(
        good ? json_incref(answer)
             : json_pack("{ss ss si}", "error", why.message, "message", why.message, "code", 3));
    dprintf(fileno(peer), "HTTP/1.1 %s\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s",
            good ? "200 OK" : "400 Bad Request", strlen(body), body);
}

static inline void *proxy_run(void *unused)
{
    for (int fd; (fd = accept4(proxy.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        FILE *peer = fdopen(fd, "r");
        proxy_serve(peer);
        fclose(peer);
    }
    return unused;
}

static inline void proxy_plan(enum fault fault, int after_requests)
{
    proxy.fault = fault;
    proxy.left = after_requests;
}

/* Says whether the fault has struck. */
static inline bool proxy_heal(void)
{
    return atomic_exchange(&proxy.left, INT32_MAX) < 0;
}

/* The request that was held, if any, reaches etcd at last. */
static inline void proxy_deliver(void)
{
    if (proxy.held)
        json_decref(etcd_call(line, proxy.held_method, json_incref(proxy.held), &error));
}

static inline void proxy_start(void)
{
    char address[24];
    signal(SIGPIPE, SIG_IGN);
    proxy.listener = listen_on_loopback(address);
    proxy.etcd = etcd_at(address, etcd_prefix(etcd));
    proxy.upstream = etcd_line_new(etcd, (struct etcd_patience){5 * SECOND, 60 * SECOND});
    proxy_heal();
    ck_assert_int_eq(pthread_create(&proxy.thread, NULL, proxy_run, NULL), 0);
}

static inline void proxy_stop(void)
{
    shutdown(proxy.listener, SHUT_RDWR);
    pthread_join(proxy.thread, NULL);
    close(proxy.listener);
    json_decref(atomic_exchange(&proxy.held, NULL));
    etcd_line_free(proxy.upstream);
    etcd_free(proxy.etcd);
}
