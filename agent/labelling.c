#include "agent/labelling.h"

#include <assert.h>
#include <string.h>

#include "agent/detect.h"
#include "common/base/text.h"
#include "common/config/label_file.h"
#include "common/wire/json.h"

struct label_source {
    char *origin;
    struct labels *labels;
};

/* Puts `labels`, which it takes, over all earlier sources. */
static bool add_source(struct labelling *labelling, const char *origin, struct labels *labels,
                       struct error *error)
{
    APPEND(labelling->sources, labelling->source_count,
           ((struct label_source){xstrdup(origin), labels}));
    struct labels *all = labels_merge(labelling->labels, labels, error);
    if (!all)
        return FAIL_AT(error, "%s, with the labels from elsewhere", origin);
    labels_unref(labelling->labels);
    labelling->labels = all;
    return true;
}

static bool add_detected(struct labelling *labelling, const struct agent_settings *settings,
                         struct error *error)
{
    struct detected detected = detect_machine(settings->sysroot);
    labelling->resources = resources_merge(detected.resources, settings->resources, error);
    resources_unref(detected.resources);
    return add_source(labelling, "detected", detected.labels, error) &&
           (labelling->resources || FAIL_AT(error, "the resources given, with those detected"));
}

static bool add_files(struct labelling *labelling, const struct text_list *paths,
                      struct error *error)
{
    AUTO_TEXTS struct text_list files = {0};
    for (size_t i = 0; i < paths->count; i++) {
        if (!label_files_list(paths->items[i], &files, error))
            return false;
    }
    for (size_t i = 0; i < files.count; i++) {
        struct labels *labels = label_file_read(files.items[i], error);
        if (!labels || !add_source(labelling, files.items[i], labels, error))
            return false;
    }
    return true;
}

static bool add_environment(struct labelling *labelling, struct error *error)
{
    const char *text = getenv("MUSTER_LABELS");
    struct labels *labels = labels_parse(or_empty(text), error);
    if (!labels)
        return FAIL_AT(error, "$MUSTER_LABELS");
    return add_source(labelling, "$MUSTER_LABELS", labels, error);
}

struct labelling *labelling_load(const struct agent_settings *settings, struct error *error)
{
    const struct given_labels *given = &settings->labels;
    struct labelling *labelling = NEW(struct labelling);
    if (add_detected(labelling, settings, error) &&
        add_source(labelling, settings->options.config, labels_ref(given->in_file), error) &&
        add_files(labelling, &settings->label_files, error) && add_environment(labelling, error) &&
        add_source(labelling, "--labels", labels_ref(given->in_flags), error))
        return labelling;
    labelling_free(labelling);
    return NULL;
}

void labelling_free(struct labelling *labelling)
{
    if (!labelling)
        return;
    for (size_t i = 0; i < labelling->source_count; i++) {
        free(labelling->sources[i].origin);
        labels_unref(labelling->sources[i].labels);
    }
    free(labelling->sources);
    labels_unref(labelling->labels);
    resources_unref(labelling->resources);
    free(labelling);
}

void labelling_add_weakest(struct labelling *labelling, const char *origin, struct labels *labels)
{
    size_t others = labelling->source_count;
    APPEND(labelling->sources, labelling->source_count, (struct label_source){0});
    memmove(labelling->sources + 1, labelling->sources, others * sizeof *labelling->sources);
    labelling->sources[0] = (struct label_source){xstrdup(origin), labels_ref(labels)};
    struct labels *all = labels_merge(labels, labelling->labels, NULL);
    assert(all);
    labels_unref(labelling->labels);
    labelling->labels = all;
}

const char *labelling_origin(const struct labelling *labelling, const char *key)
{
    for (size_t i = labelling->source_count; i-- > 0;) {
        if (labels_get(labelling->sources[i].labels, key))
            return labelling->sources[i].origin;
    }
    return NULL;
}

json_t *labelling_check_json(const struct labelling *labelling,
                             const struct agent_settings *settings)
{
    /* There is no id until the agent starts a life. */
    json_t *labels = json_of_labels(labelling->labels);
    json_object_set_new(labels, LABEL_NAME, json_string(settings->name));

    json_t *object = options_json(&settings->options);
    json_object_set_new(object, "labels", labels);
    json_object_set_new(object, "resources", json_of_resources(labelling->resources));
    return object;
}
