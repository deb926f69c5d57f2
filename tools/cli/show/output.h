/* Standard output and standard error. Nothing that a user wrote reaches either unescaped. */
#pragma once

#include <jansson.h>

#include "common/base/buf.h"
#include "common/base/clock.h"
#include "common/base/error.h"

/* What is on the other side of a descriptor. */
struct screen {
    size_t width; /* 0 if it is no terminal */
    bool colour;
};

struct output {
    int fd;
    struct buf pending; /* append to it, then flush */
    bool reader_gone;   /* the pipe was closed, which is no fault of ours */
    bool complete;      /* it holds the whole answer, so a command that gives up has succeeded */
};

/* Asks anew each time, since a window can be resized. */
struct screen output_screen(const struct output *output);

/* Appends a line of text. */
void output_line(struct output *output, const char *format, ...) PRINTF(2, 3);
/* Appends JSON text, with every control character as a \u escape. */
void output_json_text(struct output *output, const char *json);
/* The same as a whole line. These two take what they are given. */
void output_json_line(struct output *output, char *json);
void output_json(struct output *output, json_t *value);

/* Writes what is pending. That is dropped even if this fails. */
bool output_flush(struct output *output, struct error *error);
/* Waits until `fd` is readable or the deadline. Fails as a flush would if our reader goes first. */
bool output_await(struct output *output, int fd, millis deadline, struct error *error);

/* One line on standard error, after the program's name. Any thread may call it. */
void note(const char *format, ...) PRINTF(1, 2);
