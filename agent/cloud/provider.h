/* What differs between clouds: how to ask for the machine's facts, and for a notice. These block.
 */
#pragma once

#include <jansson.h>

#include "agent/cloud/http.h"

/* One agent's dealings with its metadata service. */
struct metadata {
    struct http *http;
    char *token;   /* AWS: the header that holds it, or NULL */
    char *machine; /* Azure: this machine's name, or NULL */
};

enum fact {
    FACT_ZONE,
    FACT_REGION,
    FACT_INSTANCE_TYPE,
    FACT_MARKET,
    FACT_COUNT,
};

#define MARKET_SPOT "spot"
#define MARKET_ON_DEMAND "on-demand"

struct preemption {
    char *message;   /* NULL if the service says that none is coming */
    millis deadline; /* on clock_now(); NEVER if the time that it names cannot be right */
};

/* The caller zeroes what these fill, and frees its text whatever the result. */
struct provider {
    /* Unchecked text; NULL or "" for what the machine does not have. */
    bool (*read_facts)(struct metadata *metadata, char *facts[FACT_COUNT], struct error *error);
    /* Fails unless the answer clearly says yes or no. */
    bool (*read_notice)(struct metadata *metadata, struct preemption *notice, struct error *error);
};

extern const struct provider aws_provider, azure_provider, gcp_provider;

/* For providers. Copies the body of an answer, where 404 leaves the fact unknown. */
bool provider_fact(const struct http_answer *answer, const char *path, char **fact,
                   struct error *error);
/* The JSON object in an answer, as a new reference. */
json_t *provider_json(const struct http_answer *answer, const char *path, struct error *error);
/* "" unless the member is text. */
const char *provider_text(const json_t *object, const char *key) NEVER_NULL;
/* The deadline for a wall time that this answer names; 0 stands for an unreadable one. */
millis provider_deadline(const struct http_answer *answer, millis time);
/* Fails, and quotes the answer. */
bool provider_puzzled(const struct http_answer *answer, const char *path, struct error *error);
