/* EC2's instance metadata service, version 2. */
#include "agent/cloud/provider.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/wire/json.h"

#define DATA "/latest/meta-data/"

/* It goes into a header, where a line break would start another. */
static bool is_token(const char *text)
{
    const char *end = text;
    while (*end > ' ' && *end <= '~')
        end++;
    return end > text && !*end;
}

static bool renew_token(struct metadata *metadata, struct error *error)
{
    static const char path[] = "/latest/api/token";
    AUTO_ANSWER struct http_answer answer = {0};
    if (!http_ask(metadata->http, "PUT", path, "X-aws-ec2-metadata-token-ttl-seconds: 21600",
                  &answer, error) ||
        !http_answer_ok(&answer, path, error))
        return false;
    if (!is_token(buf_text(&answer.body)))
        return FAIL(error, ERROR_FAILED, "%s: the answer is not a token", path);
    metadata->token = xasprintf("X-aws-ec2-metadata-token: %s", answer.body.data);
    return true;
}

static bool get(struct metadata *metadata, const char *path, struct http_answer *answer,
                struct error *error)
{
    for (int tries = 0; tries < 2; tries++) {
        if ((!metadata->token && !renew_token(metadata, error)) ||
            !http_ask(metadata->http, "GET", path, metadata->token, answer, error))
            return false;
        /* 401 means that it has expired, but any refusal may be the token's fault. */
        if (answer->status != 200 && answer->status != 404)
            replace_text(&metadata->token, NULL);
        if (answer->status != 401)
            break;
    }
    return true;
}

static bool read_facts(struct metadata *metadata, char *facts[FACT_COUNT], struct error *error)
{
    static const char *const paths[FACT_COUNT] = {
        [FACT_ZONE] = DATA "placement/availability-zone",
        [FACT_REGION] = DATA "placement/region",
        [FACT_INSTANCE_TYPE] = DATA "instance-type",
        [FACT_MARKET] = DATA "instance-life-cycle",
    };
    AUTO_ANSWER struct http_answer answer = {0};
    for (int i = 0; i < FACT_COUNT; i++) {
        if (!get(metadata, paths[i], &answer, error) ||
            !provider_fact(&answer, paths[i], &facts[i], error))
            return false;
    }
    return true;
}

static bool read_notice(struct metadata *metadata, struct preemption *notice, struct error *error)
{
    static const char path[] = DATA "spot/instance-action";
    static const char *const actions[] = {"terminate", "stop", "hibernate", NULL};
    AUTO_ANSWER struct http_answer answer = {0};
    if (!get(metadata, path, &answer, error))
        return false;
    if (answer.status == 404)
        return true;
    AUTO_JSON json_t *json = provider_json(&answer, path, error);
    if (!json)
        return false;
    const char *action = provider_text(json, "action");
    if (text_find(actions, action) < 0)
        return provider_puzzled(&answer, path, error);

    /* Counted back from 1970, a duration is as unbelievable as no time at all. */
    millis time;
    if (!when_parse(provider_text(json, "time"), 0, &time, NULL) || time < 0)
        time = 0;
    notice->deadline = provider_deadline(&answer, time);
    notice->message = xasprintf("AWS spot interruption: %s%s%s", action, time ? " at " : "",
                                time ? time_format(time).text : "");
    return true;
}

const struct provider aws_provider = {read_facts, read_notice};
