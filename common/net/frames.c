#include "common/net/frames.h"

#include <arpa/inet.h>
#include <assert.h>
#include <inttypes.h>
#include <string.h>

/* The first two bytes of a TLS handshake record and of an alert. */
enum {
    TLS_HANDSHAKE = 0x1603,
    TLS_ALERT = 0x1503,
};

void frame_append(struct buf *out, const void *data, size_t size)
{
    assert(size <= UINT32_MAX);
    uint32_t header = htonl((uint32_t)size);
    buf_append(out, &header, sizeof header);
    buf_append(out, data, size);
}

bool frame_measure(const void *data, size_t size, size_t limit, size_t *length, struct error *error)
{
    *length = 0;
    if (size < FRAME_HEADER)
        return true;
    uint32_t announced;
    memcpy(&announced, data, sizeof announced);
    announced = ntohl(announced);

    if (announced >> 16 == TLS_HANDSHAKE || announced >> 16 == TLS_ALERT)
        return FAIL(error, ERROR_INVALID,
                    "the peer speaks TLS and this side does not; use a join file that the head "
                    "wrote with its present --tls setting");
    if (announced == 0)
        return FAIL(error, ERROR_INVALID, "the peer sent an empty frame");
    if (announced > limit)
        return FAIL(error, ERROR_INVALID,
                    "the peer announced a frame of %" PRIu32 " bytes, over the limit of %zu; it "
                    "may not be a Muster program",
                    announced, limit);
    if (size - FRAME_HEADER >= announced)
        *length = announced;
    return true;
}
