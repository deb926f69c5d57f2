/*
 * Usage: floor PORT
 *
 * The least that a head could do: one thread on epoll, with one read and one write for each beat,
 * and one write to each node for a goodbye. It checks nothing, stores nothing and judges nobody.
 * The handshake that the swarm needs uses the real codec, and is not what is measured.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/limits.h"
#include "common/net/frames.h"
#include "common/net/net.h"
#include "common/wire/message.h"

#define BEAT "\222\244beat"
#define ACK "\222\243ack"
#define EPOCH "00000000000000000000000000000000"

enum {
    MOST_DESCRIPTORS = 1 << 16,
    WATCH_ID = 1, /* a node's first request */
};

static bool is_watching[MOST_DESCRIPTORS];
static int64_t last_seq;

static void send_bytes(int fd, const void *data, size_t size)
{
    if (write(fd, data, size) != (ssize_t)size)
        shutdown(fd, SHUT_RDWR);
}

static struct buf frame_of(const struct message *message)
{
    AUTO_BUF struct buf payload = {0};
    struct buf frame = {0};
    message_encode(message, &payload);
    frame_append(&frame, payload.data, payload.size);
    return frame;
}

static void send_message(int fd, const struct message *message)
{
    AUTO_BUF struct buf frame = frame_of(message);
    send_bytes(fd, frame.data, frame.size);
}

static void broadcast(struct node *dead)
{
    struct event event = {.seq = ++last_seq, .node = dead}, *events[] = {&event};
    struct message page = {
        MESSAGE_PAGE, .page = {WATCH_ID, .deaths = {events, 1}, .epoch = EPOCH, .seq = last_seq}};
    AUTO_BUF struct buf frame = frame_of(&page);
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) {
        if (is_watching[fd])
            send_bytes(fd, frame.data, frame.size);
    }
}

static void rule(int fd, const struct message *message)
{
    bool ends = message->type == MESSAGE_GOODBYE;
    struct death death = {REASON_STOPPED, true, EVIDENCE_DECLARED,
                          (char *)"the agent received SIGTERM", clock_wall()};
    struct node node = {.state = ends ? STATE_DEAD : STATE_ALIVE,
                        .name = (char *)"node-0-000000",
                        .death = ends ? &death : NULL};
    struct message answer = {ends ? MESSAGE_ENDED : MESSAGE_ACCEPTED, .ruling.node = &node};
    memcpy(node.id, message->claim.id, TOKEN_SIZE);
    memcpy(answer.ruling.id, node.id, TOKEN_SIZE);
    send_message(fd, &answer);
    if (ends)
        broadcast(&node);
}

static void answer_slowly(int fd, const char *frame, size_t size)
{
    AUTO_MESSAGE struct message message;
    message_decode(frame, size, &message, NULL);
    if (message.type == MESSAGE_HELLO) {
        send_message(
            fd, &(struct message){MESSAGE_WELCOME,
                                  .welcome = {PROTOCOL_VERSION, ROLE_AGENT, SECOND, 10 * SECOND}});
    } else if (message.type == MESSAGE_REQUEST) {
        is_watching[fd] = true;
        send_message(fd, &(struct message){MESSAGE_PAGE, .page = {WATCH_ID, .epoch = EPOCH,
                                                                  .seq = last_seq, .ready = true}});
    } else if (message.type == MESSAGE_CLAIM || message.type == MESSAGE_GOODBYE) {
        rule(fd, &message);
    }
}

/* The ack is written over the beat, whose tag is a byte longer. */
static void acknowledge(int fd, char *frame, size_t size)
{
    uint32_t length = htonl((uint32_t)size - 1);
    memcpy(frame + 1, ACK, sizeof ACK - 1);
    memcpy(frame + 1 - FRAME_HEADER, &length, FRAME_HEADER);
    send_bytes(fd, frame + 1 - FRAME_HEADER, FRAME_HEADER + size - 1);
}

/* On loopback, frames this small arrive whole. */
static void serve(int fd)
{
    char data[4 * KIB];
    ssize_t size = read(fd, data, sizeof data);
    if (size <= 0) {
        is_watching[fd] = false;
        close(fd);
        return;
    }
    size_t length;
    for (char *at = data;
         frame_measure(at, (size_t)(data + size - at), sizeof data, &length, NULL) && length;
         at += FRAME_HEADER + length) {
        bool is_beat =
            length > sizeof BEAT && memcmp(at + FRAME_HEADER, BEAT, sizeof BEAT - 1) == 0;
        if (is_beat)
            acknowledge(fd, at + FRAME_HEADER, length);
        else
            answer_slowly(fd, at + FRAME_HEADER, length);
    }
}

static void watch(int epoll, int fd)
{
    if (fd < 0 || fd >= MOST_DESCRIPTORS ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}))
        err(1, "cannot take a socket");
}

int main(int argc, char *argv[])
{
    if (argc != 2)
        errx(2, "usage: floor PORT");
    signal(SIGPIPE, SIG_IGN);
    net_prepare_server();
    struct sockaddr_in own = {
        AF_INET, htons((uint16_t)strtol(argv[1], NULL, 10)), {htonl(INADDR_LOOPBACK)}};
    int epoll = epoll_create1(0), listener = socket(AF_INET, SOCK_STREAM, 0);
    watch(epoll, listener);
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) ||
        bind(listener, (struct sockaddr *)&own, sizeof own) || listen(listener, SOMAXCONN))
        err(1, "cannot listen");
    fputs("listening\n", stderr);

    for (;;) {
        struct epoll_event events[256];
        for (int i = 0, count = epoll_wait(epoll, events, COUNT(events), -1); i < count; i++) {
            if (events[i].data.fd == listener)
                watch(epoll, accept(listener, NULL, NULL));
            else
                serve(events[i].data.fd);
        }
    }
}
