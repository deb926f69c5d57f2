#include "common/config/label_file.h"

#include <assert.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/config/text_file.h"
#include "common/config/yaml_hints.h"

/* Grows a label at a time, so that each fault, the limit included, has its line. */
struct collector {
    const char *path;
    struct labels *labels;
    struct text_list keys;
    int *lines; /* of each key */
    size_t line_count;
};

/* Ends the collection, and returns the set if `complete`. */
static struct labels *finish(struct collector *collector, bool complete)
{
    struct labels *labels = complete ? labels_merge(collector->labels, NULL, NULL) : NULL;
    labels_unref(collector->labels);
    text_list_clear(&collector->keys);
    free(collector->lines);
    return labels;
}

static bool collect(struct collector *collector, struct label label, int line, struct error *error)
{
    const char *earlier = labels_get(collector->labels, label.key);
    if (text_equal(earlier, label.value))
        return true;
    if (earlier) {
        assert(collector->lines);
        int first =
            collector->lines[text_find((const char *const *)collector->keys.items, label.key)];
        return FAIL_ON_LINE(error, collector->path, line,
                            "%s is given twice, on lines %d and %d; keep one",
                            text_quote(label.key).text, first, line);
    }
    struct labels *one = label_given_check(label, error) ? labels_new(&label, 1, error) : NULL;
    struct labels *all = one ? labels_merge(collector->labels, one, error) : NULL;
    labels_unref(one);
    if (!all)
        return FAIL_AT(error, "%s:%d", collector->path, line);
    labels_unref(collector->labels);
    collector->labels = all;
    text_list_add(&collector->keys, label.key);
    APPEND(collector->lines, collector->line_count, line);
    return true;
}

static bool collect_entry(struct collector *collector, struct yaml_entry entry, struct error *error)
{
    const struct yaml_value *key = entry.key, *value = entry.value;
    if (value->merged)
        return true;
    if (!value->text)
        return FAIL_ON_LINE(error, collector->path, key->line,
                            "%s has a %s as its value, but a label's value is one text",
                            text_quote(key->text).text, value->kind == YAML_MAP ? "map" : "list");
    /* In {zone:eu-1}, all of it is a key. */
    if (!yaml_check_near_miss(key->text, collector->path, key->line, error))
        return false;
    return collect(collector, (struct label){key->text, value->text}, key->line, error);
}

struct labels *labels_from_yaml(const char *path, const struct yaml_value *map, struct error *error)
{
    struct collector collector = {.path = path};
    bool fine = yaml_tree_expect(path, map, YAML_MAP, "labels", error);
    for (size_t i = 0; fine && i < map->count; i++)
        fine = collect_entry(&collector, map->entries[i], error);
    return finish(&collector, fine);
}

/* What stands under `labels:`, if that is all there is and no label of that name; else the root. */
static const struct yaml_value *unwrap(const struct yaml_value *root)
{
    const struct yaml_value *inner = yaml_tree_get(root, "labels");
    if (!inner)
        return root;
    for (size_t i = 0; i < root->count; i++) {
        if (root->entries[i].value != inner && !root->entries[i].value->merged)
            return root;
    }
    bool is_label = inner->text && !yaml_tree_is_null(inner) && !strpbrk(inner->text, ":=");
    return is_label ? root : inner;
}

/* The value in what follows the `=`, which the caller frees. NULL if it has a stray quote. */
static char *assigned_value(const char *text)
{
    const char *start = text + strspn(text, TEXT_BLANKS);
    if (*start == '"' || *start == '\'') {
        const char *end = strchr(start + 1, *start);
        bool is_last = end && strchr("#", end[1 + strspn(end + 1, TEXT_BLANKS)]);
        return is_last ? xstrndup(start + 1, end - start - 1) : NULL;
    }
    const char *comment = strchr(text, '#');
    bool has_comment = comment && comment > text && strchr(TEXT_BLANKS, comment[-1]);
    return text_trim(text, has_comment ? (size_t)(comment - text) : strlen(text));
}

static bool collect_assignment(struct collector *collector, const char *line, int number,
                               struct error *error)
{
    line += strspn(line, TEXT_BLANKS);
    if (strchr("#", line[0]))
        return true;
    const char *sign = strchr(line, '=');
    AUTO_FREE char *value = sign && sign > line ? assigned_value(sign + 1) : NULL;
    if (!value)
        return FAIL_ON_LINE(error, collector->path, number,
                            "%s is not key=value or key=\"value\", the form this file began with",
                            text_quote(line).text);
    AUTO_FREE char *key = text_trim(line, sign - line);
    return collect(collector, (struct label){key, value}, number, error);
}

static struct labels *parse_assignments(const char *path, char *text, struct error *error)
{
    struct collector collector = {.path = path};
    bool fine = true;
    for (int number = 1; fine && text; number++)
        fine = collect_assignment(&collector, strsep(&text, "\n"), number, error);
    return finish(&collector, fine);
}

/* Whether the first line with content has an `=` before anything that would make it YAML. */
static bool holds_assignments(const char *text)
{
    while (*(text += strspn(text, TEXT_BLANKS)) == '#')
        text = strchrnul(text, '\n');
    return text[strcspn(text, "=:{#\n")] == '=';
}

struct labels *label_file_parse(const char *path, const char *data, size_t size,
                                struct error *error)
{
    AUTO_FREE char *text = text_file_decode(path, data, size, error);
    if (!text)
        return NULL;
    if (holds_assignments(text))
        return parse_assignments(path, text, error);
    AUTO_YAML struct yaml_value *root = yaml_tree_parse_text(path, text, error);
    return root ? labels_from_yaml(path, unwrap(root), error) : NULL;
}

struct labels *label_file_read(const char *path, struct error *error)
{
    AUTO_BUF struct buf data = {0};
    if (!text_file_read_input(path, &data, error))
        return NULL;
    return label_file_parse(path, data.data, data.size, error);
}

static bool is_label_file(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (!dot || (strcasecmp(dot, ".yaml") != 0 && strcasecmp(dot, ".yml") != 0 &&
                 strcasecmp(dot, ".json") != 0))
        return false;
    /* A broken link counts, so that reading it says which labels are missing. */
    struct stat status;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode);
}

bool label_files_list(const char *path, struct text_list *files, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        text_list_add(files, path);
        return true;
    }
    AUTO_TEXTS struct text_list entries = {0};
    if (!text_list_add_folder(&entries, path))
        return FAIL(error, ERROR_INVALID, "cannot list %s: %m", path);
    for (size_t i = 0; i < entries.count; i++) {
        if (is_label_file(entries.items[i]))
            text_list_add(files, entries.items[i]);
    }
    return true;
}
