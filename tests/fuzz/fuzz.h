/* What the fuzz targets share. A target aborts when an input breaks a rule. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "common/base/error.h"
#include "common/base/text.h"

/* Each target defines this. libFuzzer calls it, and so does replay.c. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(rule) \
    ((rule) ? (void)0 \
            : (fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #rule), abort()))

/* A refusal may go on the wire or into JSON, which take only UTF-8. */
static inline void require_refusal(const struct error *error)
{
    REQUIRE(error->code == ERROR_INVALID);
    REQUIRE(error->message[0]);
    REQUIRE(text_valid(error->message, strlen(error->message)));
}
