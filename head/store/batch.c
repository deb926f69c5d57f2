#include "head/store/batch.h"

struct change change_copy(const struct change *change)
{
    struct change copy = *change;
    copy.kind = xstrdup(change->kind);
    copy.key = xstrdup(change->key);
    copy.name = xstrdup(change->name);
    copy.value = (struct buf){0};
    buf_append(&copy.value, buf_text(&change->value), change->value.size);
    return copy;
}

void change_clear(struct change *change)
{
    free(change->kind);
    free(change->key);
    free(change->name);
    buf_free(&change->value);
    *change = (struct change){0};
}

void batch_add(struct batch *batch, struct change change)
{
    APPEND(batch->changes, batch->count, change);
}

void batch_clear(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        change_clear(&batch->changes[i]);
    free(batch->changes);
    *batch = (struct batch){0};
}
