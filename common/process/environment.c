#include "common/process/environment.h"

#include <string.h>
#include <unistd.h>

#include "common/base/text.h"

static bool is_replaced(const char *entry, const struct variable variables[])
{
    size_t length = strcspn(entry, "=");
    for (const struct variable *variable = variables; variable->name; variable++) {
        if (strlen(variable->name) == length && memcmp(entry, variable->name, length) == 0)
            return true;
    }
    return false;
}

char **environment_with(const struct variable variables[])
{
    char **entries = NULL;
    size_t count = 0;
    for (char **entry = environ; *entry; entry++) {
        if (!is_replaced(*entry, variables))
            APPEND(entries, count, xstrdup(*entry));
    }
    for (const struct variable *variable = variables; variable->name; variable++)
        APPEND(entries, count, xasprintf("%s=%s", variable->name, or_empty(variable->value)));
    APPEND(entries, count, NULL);
    return entries;
}

void environment_free(char **environment)
{
    for (char **entry = environment; entry && *entry; entry++)
        free(*entry);
    free(environment);
}
