/* A machine's GPUs, found without any vendor's library. */
#pragma once

#include "common/limits.h"

struct gpus {
    int count;
    /* A label's value, such as h100, rtx-4090 or mi300x; "mixed" if they differ; or empty. */
    char model[LIMIT_LABEL_NAME + 1];
};

/* `root` is what goes before /proc and /sys. */
struct gpus detect_gpus(const char *root);
