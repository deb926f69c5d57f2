#include "agent/cloud/provider.h"

#include "common/base/text.h"

/* Clouds give minutes of warning, and a machine that outlives its time was not taken after all. */
#define MOST_AHEAD (60 * MINUTE)
#define MOST_OVERDUE MINUTE
/* Even a notice that is due leaves the --on-drain hook a moment. */
#define LEAST_WARNING (5 * SECOND)

bool provider_fact(const struct http_answer *answer, const char *path, char **fact,
                   struct error *error)
{
    if (answer->status == 404)
        return true;
    *fact = xstrdup(buf_text(&answer->body));
    return http_answer_ok(answer, path, error);
}

json_t *provider_json(const struct http_answer *answer, const char *path, struct error *error)
{
    if (!http_answer_ok(answer, path, error))
        return NULL;
    json_t *json = json_loads(buf_text(&answer->body), 0, NULL);
    if (json_is_object(json))
        return json;
    json_decref(json);
    provider_puzzled(answer, path, error);
    return NULL;
}

const char *provider_text(const json_t *object, const char *key)
{
    return or_empty(json_string_value(json_object_get(object, key)));
}

millis provider_deadline(const struct http_answer *answer, millis time)
{
    millis left = time - answer->date;
    if (!time || left > MOST_AHEAD || left < -MOST_OVERDUE)
        return NEVER;
    return answer->asked + millis_max(left, LEAST_WARNING);
}

bool provider_puzzled(const struct http_answer *answer, const char *path, struct error *error)
{
    return FAIL(error, ERROR_FAILED, "%s: the answer makes no sense: %s", path,
                text_quote(buf_text(&answer->body)).text);
}
