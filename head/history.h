/* Answers the core's queries from a store. It blocks, so it runs on the store's lanes. */
#pragma once

#include "head/core/query.h"
#include "head/store/store.h"

/* A QUERY_LIFE takes the write lane, and every other kind the read lane. */
void history_answer(struct store *store, struct query *query);
