/* Each input is read as --labels, as a label file and as --resources. */
#include <inttypes.h>

#include "common/config/label_file.h"
#include "common/wire/json.h"
#include "tests/fuzz/fuzz.h"

typedef struct labels *labels_reader(const char *text, struct error *error);

static struct labels *read_as_file(const char *text, struct error *error)
{
    return label_file_parse("labels.json", text, strlen(text), error);
}

static void require_same(const struct labels *labels, labels_reader *reader, const char *text)
{
    struct labels *again = reader(text, NULL);
    REQUIRE(again && labels_equal(labels, again));
    labels_unref(again);
}

/* What was accepted is valid, and means the same in each form. Takes the labels. */
static void check_labels(struct labels *labels, const struct error *error)
{
    if (!labels) {
        require_refusal(error);
        return;
    }
    AUTO_BUF struct buf pairs = {0};
    for (size_t i = 0; i < labels_count(labels); i++) {
        struct label label = labels_at(labels, i);
        REQUIRE(label_given_check(label, NULL));
        REQUIRE(i == 0 || strcmp(labels_at(labels, i - 1).key, label.key) < 0);
        buf_printf(&pairs, "%s%s=%s", i ? "," : "", label.key, label.value);
    }
    AUTO_FREE char *json = json_into_text(json_of_labels(labels));
    require_same(labels, labels_parse, buf_text(&pairs));
    require_same(labels, labels_parse, json);
    require_same(labels, read_as_file, json);
    labels_unref(labels);
}

static void check_resources(struct resources *resources, const struct error *error)
{
    if (!resources) {
        require_refusal(error);
        return;
    }
    AUTO_BUF struct buf pairs = {0}, shown = {0};
    for (size_t i = 0; i < resources_count(resources); i++) {
        struct resource item = resources_at(resources, i);
        REQUIRE(item.amount >= 0 && item.amount <= RESOURCE_MAX);
        buf_printf(&pairs, "%s%s=%" PRId64 "m", i ? "," : "", item.name, item.amount);
        amount_format(&shown, item.name, (double)item.amount / RESOURCE_UNIT);
    }
    struct resources *again = resources_parse(buf_text(&pairs), NULL);
    REQUIRE(again && resources_equal(resources, again));
    resources_unref(again);
    resources_unref(resources);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    struct error error;
    check_labels(labels_parse(text, &error), &error);
    check_labels(label_file_parse("labels.yaml", (const char *)data, size, &error), &error);
    check_resources(resources_parse(text, &error), &error);
    return 0;
}
