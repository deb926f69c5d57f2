/* Ids and secrets from the kernel, and a seeded generator for jitter and tests. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An id or a secret: 128 random bits as 32 lower-case hex digits, and a NUL. */
enum {
    TOKEN_SIZE = 33
};

void token_new(char token[TOKEN_SIZE]);
bool token_valid(const char *text);
/* Takes the same time wherever they differ. An empty token equals nothing. */
bool token_equal(const char a[TOKEN_SIZE], const char b[TOKEN_SIZE]);

/* A seed for the functions below. */
uint64_t random_seed(void);
/* Predictable, so never for secrets. Any state is a valid seed. */
uint64_t random_next(uint64_t *state);
/* From `low` to `high`, both included. */
int64_t random_between(uint64_t *state, int64_t low, int64_t high);
