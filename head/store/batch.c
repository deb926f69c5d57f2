#include "head/store/batch.h"

void batch_add(struct batch *batch, struct change change)
{
    APPEND(batch->changes, batch->count, change);
}

void batch_clear(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct change *change = &batch->changes[i];
        free(change->kind);
        free(change->key);
        free(change->name);
        buf_free(&change->value);
    }
    free(batch->changes);
    *batch = (struct batch){0};
}
