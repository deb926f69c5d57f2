#include "common/base/random.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

uint64_t random_seed(void)
{
    uint64_t bits;
    while (getrandom(&bits, sizeof bits, 0) != sizeof bits) {
        if (errno != EINTR)
            abort();
    }
    return bits;
}

void token_new(char token[TOKEN_SIZE])
{
    snprintf(token, TOKEN_SIZE, "%016" PRIx64 "%016" PRIx64, random_seed(), random_seed());
}

bool token_valid(const char *text)
{
    return strspn(text, "0123456789abcdef") == TOKEN_SIZE - 1 && text[TOKEN_SIZE - 1] == '\0';
}

bool token_equal(const char a[TOKEN_SIZE], const char b[TOKEN_SIZE])
{
    volatile unsigned char difference = 0;
    for (int i = 0; i < TOKEN_SIZE - 1; i++)
        difference |= (unsigned char)(a[i] ^ b[i]);
    return difference == 0 && a[0] != '\0';
}

/* SplitMix64. */
uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

int64_t random_between(uint64_t *state, int64_t low, int64_t high)
{
    return low + (int64_t)(random_next(state) % (uint64_t)(high - low + 1));
}
