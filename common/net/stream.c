#include "common/net/stream.h"

#include <arpa/inet.h>
#include <assert.h>
#include <string.h>
#include <sys/un.h>

static nng_aio *aio_new(void (*callback)(void *argument), void *argument)
{
    nng_aio *aio;
    /* Once nng has started, only a lack of memory can fail this. */
    if (nng_aio_alloc(&aio, callback, argument) != 0)
        abort();
    return aio;
}

/* The only code of ours that runs on nng's threads. */
static void post_end(void *argument)
{
    struct operation *operation = argument;
    loop_post(operation->loop, &operation->task);
}

nng_aio *operation_begin(struct operation *operation, struct loop *loop,
                         void (*ended)(struct task *task))
{
    assert(!operation->busy);
    if (!operation->aio) {
        operation->task = (struct task){.run = ended, .tidies = true};
        operation->loop = loop;
        operation->aio = aio_new(post_end, operation);
    }
    operation->busy = true;
    return operation->aio;
}

int operation_end(struct operation *operation)
{
    operation->busy = false;
    return nng_aio_result(operation->aio);
}

void operation_free(struct operation *operation)
{
    assert(!operation->busy);
    if (operation->aio)
        nng_aio_free(operation->aio);
    operation->aio = NULL;
}

void aio_set_bytes(nng_aio *aio, const void *data, size_t size)
{
    nng_aio_set_iov(aio, 1, &(nng_iov){.iov_buf = (void *)data, .iov_len = size});
}

size_t stream_write_now(nng_stream *stream, nng_aio **aio, const void *data, size_t size)
{
    /*
     * nng tries the write on the calling thread, and an aio without a callback also ends there.
     * That saves two wake-ups a frame. The cancel matters only if the socket was full.
     */
    if (!*aio)
        *aio = aio_new(NULL, NULL);
    aio_set_bytes(*aio, data, size);
    nng_stream_send(stream, *aio);
    nng_aio_cancel(*aio);
    nng_aio_wait(*aio);
    return nng_aio_count(*aio);
}

bool address_from_nng(const nng_sockaddr *from, struct address *address)
{
    int family = AF_INET;
    const void *bytes = &from->s_in.sa_addr;
    uint16_t port = from->s_in.sa_port;
    struct in6_addr ip;
    if (from->s_family == NNG_AF_INET6) {
        memcpy(&ip, from->s_in6.sa_addr, sizeof ip);
        family = IN6_IS_ADDR_V4MAPPED(&ip) ? AF_INET : AF_INET6;
        bytes = &ip.s6_addr[family == AF_INET ? 12 : 0];
        port = from->s_in6.sa_port;
    } else if (from->s_family != NNG_AF_INET) {
        return false;
    }
    *address = (struct address){.port = ntohs(port)};
    return inet_ntop(family, bytes, address->host, sizeof address->host) != NULL;
}

bool local_path_fits(const char *path)
{
    return strlen(path) < sizeof((struct sockaddr_un){0}.sun_path);
}
