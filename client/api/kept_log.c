/* Lines of log that wait for the caller to take them. */
#include "client/api/objects.h"

#include <utlist.h>

struct kept_line {
    enum log_level level;
    char *text;
    struct kept_line *prev, *next;
};

static char *take_oldest(muster_client *client, muster_level *level)
{
    struct kept_line *line = client->kept;
    if (!line)
        return NULL;
    DL_DELETE(client->kept, line);
    client->kept_count--;
    if (level)
        *level = (muster_level)line->level;
    char *text = line->text;
    free(line);
    return text;
}

void kept_log_add(muster_client *client, enum log_level level, const char *line)
{
    if (client->kept_count == LIMIT_KEPT_LOG)
        free(take_oldest(client, NULL));
    struct kept_line *kept = NEW(struct kept_line);
    *kept = (struct kept_line){level, xstrdup(line)};
    DL_APPEND(client->kept, kept);
    client->kept_count++;
    client_announce(client);
}

void kept_log_clear(muster_client *client)
{
    while (client->kept)
        free(take_oldest(client, NULL));
}

char *muster_log_next(muster_client *client, muster_level *level)
{
    if (is_forked())
        return NULL;
    pthread_mutex_lock(&client->lock);
    char *text = take_oldest(client, level);
    pthread_mutex_unlock(&client->lock);
    return text;
}
