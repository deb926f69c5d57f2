/* Frames in a stream of bytes: a 4-byte big-endian length, then that many bytes. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

enum {
    FRAME_HEADER = 4
};

void frame_append(struct buf *out, const void *data, size_t size);

/*
 * Sets `length` to that of the frame which `data` starts with, or to 0 if it is not all there yet.
 * Fails as soon as the header shows that it is empty or over `limit`.
 */
bool frame_measure(const void *data, size_t size, size_t limit, size_t *length,
                   struct error *error);
