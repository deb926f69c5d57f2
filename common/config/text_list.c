#include "common/config/text_list.h"

#include <dirent.h>
#include <string.h>

void text_list_add(struct text_list *list, const char *text)
{
    /* The closing NULL takes a place too. */
    list->items = array_grow(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = xstrdup(text);
    list->items[list->count] = NULL;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Not alphasort(), which follows the locale. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

bool text_list_add_folder(struct text_list *list, const char *folder)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, by_name);
    for (int i = 0; i < count; i++) {
        const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
        AUTO_FREE char *path = xasprintf("%s%s%s", folder, slash, entries[i]->d_name);
        text_list_add(list, path);
        free(entries[i]);
    }
    return count >= 0;
}

void text_list_clear(struct text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct text_list){0};
}
