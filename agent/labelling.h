/*
 * The node's labels and resources, gathered from every source. Weakest first: what is detected, the
 * configuration file, label files, $MUSTER_LABELS and --labels.
 */
#pragma once

#include "agent/settings.h"

struct labelling {
    struct labels *labels; /* without LABEL_ID and LABEL_NAME */
    struct resources *resources;

    /* The rest is private. */
    struct label_source *sources;
    size_t source_count;
};

/*
 * Reads files, so it may block. The result does not refer to `settings`, so any
 * thread may load one for another. Errors are ERROR_INVALID and name the source.
 */
struct labelling *labelling_load(const struct agent_settings *settings, struct error *error);
/* Accepts NULL. */
void labelling_free(struct labelling *labelling);

/* Puts Muster's own `labels`, which cannot be too many, under all the others. */
void labelling_add_weakest(struct labelling *labelling, const char *origin, struct labels *labels);

/* "detected", a file's path, "$MUSTER_LABELS" or a flag; NULL if `labels` lacks the key. */
const char *labelling_origin(const struct labelling *labelling, const char *key);

/* What --check prints: the settings, with the node's labels and resources. A new reference. */
json_t *labelling_check_json(const struct labelling *labelling,
                             const struct agent_settings *settings);
