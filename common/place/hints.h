/* Near misses: what someone may have meant by a condition that no host meets. */
#pragma once

#include "common/place/host.h"

/* Each gives text such as "did you mean gpu=h100? 96 nodes", which the caller frees; or NULL. */
char *hint_for_term(const struct pool *pool, const host_list *hosts, const struct term *term);
char *hint_for_resource(const host_list *hosts, struct resource asked);
