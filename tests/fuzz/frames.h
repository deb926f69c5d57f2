/* What the parts of the frames target share. */
#pragma once

#include "common/base/log.h"
#include "common/wire/message.h"
#include "tests/fuzz/fuzz.h"

/* One line of a script: an action, a digit that says to whom or how much, and a frame. */
struct step {
    char action;
    unsigned digit;
    struct buf frame;
};

/* frames.c */
/* Whatever one side sends, the other must be able to read. */
void require_readable(const struct message *message);
/* Shows an event in each way that the programs do. */
void show_event(const struct event *event);
/* The nth token is "$n" in a script, for n from 1 to f. */
void next_token(unsigned *made, char token[TOKEN_SIZE]);
void ignore_log(void *context, enum log_level level, const char *line);

/* A head or a client starts at its first step, and stops at the end of the script. */
void head_step(const struct step *step);
void head_finish(void);
void client_step(const struct step *step);
void client_finish(void);
