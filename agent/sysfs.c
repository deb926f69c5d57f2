#include "agent/sysfs.h"

#include <ctype.h>
#include <string.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/limits.h"

char *sysfs_text(const char *folder, const char *name)
{
    /* The longest is /proc/cpuinfo, at a few KiB for each processor. */
    const size_t limit = 16 * MIB;
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_BUF struct buf content = {0};
    return file_read(path, limit, &content, NULL) ? text_trim(buf_text(&content), content.size)
                                                  : NULL;
}

int64_t sysfs_parse_number(const char *text)
{
    if (!text || !isdigit((unsigned char)text[0]))
        return -1;
    return strtoll(text, NULL, text[1] == 'x' ? 16 : 10);
}

int64_t sysfs_number(const char *folder, const char *name)
{
    AUTO_FREE char *text = sysfs_text(folder, name);
    return sysfs_parse_number(text);
}

char *sysfs_field(const char *folder, const char *name, const char *key)
{
    AUTO_FREE char *text = sysfs_text(folder, name);
    for (char *rest = text; rest;) {
        char *value = strsep(&rest, "\n");
        if (text_equal(strsep(&value, ":"), key) && value)
            return text_trim(value, strlen(value));
    }
    return NULL;
}

bool sysfs_list(const char *folder, const char *name, struct text_list *paths)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    return text_list_add_folder(paths, path);
}
