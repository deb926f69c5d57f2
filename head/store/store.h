/*
 * Where the head keeps what must outlive it. Every call may block. A store has two lanes, so that
 * a long query never delays a commit: one thread at a time may use each.
 */
#pragma once

#include "common/base/error.h"
#include "common/limits.h"
#include "head/store/batch.h"

struct store;

struct store_limits {
    int64_t events; /* how many of the newest to keep; at least 1 */
    int64_t deaths;
};

struct store_summary {
    int64_t last_seq; /* 0 if there has been no event */
    int64_t missing;  /* deaths whose machine is missing */
};

/* `row` is valid during the call. Returning false ends the scan early, which is no error. */
typedef bool store_visitor(void *context, const struct change *row);

/* Events in rising order. No bound is optional: INT64_MAX leaves an upper one open. */
struct event_scan {
    int64_t after_seq, through_seq;
    millis since, until; /* wall times, both included */
    bool deaths_only;
    int64_t trimmed_seq; /* out: events up to this one were gone when the scan was made */
};

/* Deaths, newest first. INT64_MAX for `before_seq` starts at the newest. */
struct death_scan {
    int64_t before_seq;
    millis since;
    const char *name;      /* or NULL */
    const char *id_prefix; /* or NULL */
    bool missing_only;
};

/*
 * Opens the SQLite store at `path`, making it if there is none. One that is corrupt, is not a
 * Muster store or comes from a newer version is refused with the cause, and left untouched.
 * The caller keeps other heads away from `path`, and ignores SIGXFSZ.
 */
struct store *store_open_sqlite(const char *path, struct store_limits limits, struct error *error);
/* Takes NULL too. Both lanes must be idle, and every backup ended. */
void store_close(struct store *store);

/* The write lane. */

/* Visits every record, in order of kind and key. */
bool store_load(struct store *store, store_visitor *visit, void *context,
                struct store_summary *summary, struct error *error);
/*
 * Durable when it returns true; old history is trimmed as it goes. After a failure, which may or
 * may not have taken effect, the same changes can be committed again with more after them.
 */
bool store_commit(struct store *store, const struct batch *batch, struct store_summary *summary,
                  struct error *error);
/* Visits the death with this id, if there is one. */
bool store_find_death(struct store *store, const char *id, store_visitor *visit, void *context,
                      struct error *error);

/* The read lane. */

bool store_scan_events(struct store *store, struct event_scan *scan, store_visitor *visit,
                       void *context, struct error *error);
bool store_scan_deaths(struct store *store, const struct death_scan *scan, store_visitor *visit,
                       void *context, struct error *error);
