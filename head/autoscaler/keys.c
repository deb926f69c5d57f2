#include "head/autoscaler/keys.h"

#include <ctype.h>
#include <string.h>

#include "common/base/text.h"
#include "common/config/label_file.h"
#include "common/config/option_value.h"
#include "common/config/text_file.h"
#include "common/config/yaml_hints.h"

static char *usual_spelling(const char *key)
{
    char *name = xstrdup(key);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return name;
}

static bool read_amounts(struct bound_option *option, const char *path,
                         const struct yaml_value *map, struct error *error)
{
    for (const struct yaml_entry *at = map->entries; at < map->entries + map->count; at++) {
        struct resource item = {at->key->text};
        if (!yaml_tree_expect(path, at->value, YAML_TEXT, "a resource's amount", error))
            return false;
        if (!amount_parse(at->value->text, &item.amount, error) ||
            !option_add_resources(option, resources_new(&item, 1, error), error))
            return FAIL_AT(error, "%s:%d: resources", path, at->key->line);
    }
    return true;
}

static bool read_value(struct bound_option *option, const char *path,
                       const struct yaml_value *value, struct error *error)
{
    const struct option_spec *spec = option->spec;
    if (value->kind == YAML_MAP && spec->kind == OPTION_LABELS)
        return option_add_labels(option, labels_from_yaml(path, value, error), true, error);
    if (value->kind == YAML_MAP && spec->kind == OPTION_RESOURCES)
        return read_amounts(option, path, value, error);

    bool is_list =
        value->kind == YAML_LIST && (spec->kind == OPTION_COMMAS || option_repeats(spec->kind));
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < (is_list ? value->count : 1); i++) {
        const struct yaml_value *item = is_list ? value->entries[i].value : value;
        if (!yaml_tree_expect(path, item, YAML_TEXT, spec->name, error))
            return false;
        buf_printf(&text, "%s%s", i ? "," : "", item->text);
    }
    return option_set(option, buf_text(&text), path, error) ||
           FAIL_AT(error, "%s:%d: %s", path, value->line, spec->name);
}

static void list_keys(const struct options *options, const struct section *sections,
                      struct text_list *names)
{
    for (size_t i = 0; i < options->bound_count; i++) {
        if (!options->bound[i].spec->flag_only)
            text_list_add(names, options->bound[i].spec->name);
    }
    for (; sections && sections->name; sections++)
        text_list_add(names, sections->name);
}

static bool refuse_key(const struct text_list *names, const char *path,
                       const struct yaml_value *key, const char *what, struct error *error)
{
    if (!yaml_check_near_miss(key->text, path, key->line, error))
        return false;
    const char *nearest = text_nearest((const char *const *)names->items, key->text);
    AUTO_BUF struct buf advice = {0};
    if (nearest)
        buf_printf(&advice, "did you mean %s?", nearest);
    for (size_t i = 0; !nearest && i < names->count; i++)
        buf_printf(&advice, "%s%s", i ? ", " : "the keys are ", names->items[i]);
    return FAIL_ON_LINE(error, path, key->line, "unknown key %s in %s; %s",
                        text_quote(key->text).text, what, advice.data);
}

static bool read_entry(struct options *options, const char *path, const char *name,
                       struct yaml_entry entry, struct section *sections, struct error *error)
{
    for (; sections && sections->name; sections++) {
        if (text_equal(sections->name, name)) {
            sections->entry = entry;
            return true;
        }
    }
    struct bound_option *option = options_find(options, name);
    if (option->given || yaml_tree_is_null(entry.value))
        return true;
    option->given = true;
    return read_value(option, path, entry.value, error);
}

bool keys_read(struct options *options, const char *path, const struct yaml_value *map,
               const char *what, struct section *sections, struct error *error)
{
    if (!yaml_tree_expect(path, map, YAML_MAP, what, error))
        return false;
    AUTO_TEXTS struct text_list names = {0};
    list_keys(options, sections, &names);
    AUTO_FREE int *lines = xcalloc(names.count, sizeof *lines);
    for (size_t i = 0; i < map->count; i++) {
        const struct yaml_value *key = map->entries[i].key;
        AUTO_FREE char *name = usual_spelling(key->text);
        int at = text_find((const char *const *)names.items, name);
        if (at < 0 && map->entries[i].value->merged)
            continue;
        if (at < 0)
            return refuse_key(&names, path, key, what, error);
        if (lines[at])
            return FAIL_ON_LINE(error, path, key->line, "%s is also given on line %d; keep one",
                                name, lines[at]);
        lines[at] = key->line;
        if (!read_entry(options, path, name, map->entries[i], sections, error))
            return false;
    }
    return true;
}

json_t *keys_given(const struct options *options)
{
    json_t *object = json_object();
    for (size_t i = 0; i < options->bound_count; i++) {
        const struct bound_option *option = &options->bound[i];
        if (option->given && !option->spec->flag_only)
            json_object_set_new(object, option->spec->name, option_json(option));
    }
    return object;
}

void keys_to_flags(json_t *object, struct text_list *flags)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *value = json_object_iter_value(at);
        if (json_is_null(value))
            continue;
        AUTO_FREE char *text = json_is_string(value) ? xstrdup(json_string_value(value))
                                                     : json_dumps(value, JSON_ENCODE_ANY);
        AUTO_FREE char *flag = xasprintf("--%s=%s", json_object_iter_key(at), text);
        text_list_add(flags, flag);
    }
}
