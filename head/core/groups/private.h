/* What the files of this layer share. */
#pragma once

#include "common/limits.h"
#include "common/loop/timers.h"
#include "head/core/groups/groups.h"

/* A process that is in a group's generation, or waits to be. */
struct seat {
    struct kept_group *group;
    struct group_member *member;
    struct attendee *attendee; /* NULL while it has no request open */
    int64_t copy;              /* of the latest request */
    bool seated;               /* it is in the running generation */
    bool untold;               /* its attendee has yet to hear how things stand */
    bool ready;                /* a spare that could be seated, as of the last review */
    char *waiting;             /* why a spare is not seated, likewise */
    /* While it has no attendee. */
    millis heard;
    millis hung_up; /* if it closed its connection, from when that counts; or 0 */
    bool left;
    struct seat *prev, *next;
    struct site *site;
    struct seat *site_prev, *site_next;
};

struct kept_group {
    struct groups *groups;
    struct group_state *state; /* as it is stored */
    struct seat *seats;        /* those that are seated stand in the order of their ranks */
    size_t seat_count;
    struct timer timer; /* for its next review */
    millis gathering;   /* since when a larger generation could form, or 0 */
    millis all_silent;  /* the last review at which no seat had been heard lately, or 0 */
    UT_hash_handle hh;
};

/* Enough for a whole group that is closed at once. */
enum {
    MOST_VACATED = LIMIT_GROUP_MEMBERS + LIMIT_GROUP_SPARES
};

/* A seat that is gone, while an older copy of its request may still be on its way. */
struct vacated {
    char *group;
    char id[TOKEN_SIZE];
    int64_t copy;
};

struct groups {
    struct context *context;
    const struct head_clock *clock;
    const struct core_settings *settings;
    struct journal *journal;
    struct membership *members;
    struct kept_group *by_name; /* also in the order of their names */
    struct site *sites;
    size_t seat_count;
    int64_t floor; /* a new group's generations begin above this */
    struct timers timers;
    struct vacated *vacated; /* a ring, or NULL until it is needed */
    size_t vacated_count;    /* of all time */
};

/* seats.c */
/* Takes the reference. */
struct seat *seat_new(struct kept_group *group, struct group_member *member);
void seat_free(struct seat *seat);
void seat_move_last(struct seat *seat);
/* Copies of that member's request that are older than `copy` are to get no seat. */
void seat_note_vacated(struct groups *groups, const char *group, const char *id, int64_t copy);
bool seat_was_vacated(const struct groups *groups, const struct request *request);
/* Membership's observer: has the groups with a seat on that node reviewed. */
void seats_touch(void *groups, const char *node);
millis seat_heard(const struct seat *seat);
/*
 * Why it cannot be in a generation, as that generation's end would say it, in the zeroed `end`. The
 * reason is GROUP_NONE if it can. Lowers `*next` to when that may change with no other news.
 */
void seat_judge(const struct seat *seat, struct group_end *end, millis *next);

/* generations.c */
void group_review_soon(struct kept_group *group);
/* Ends its generation and forms the next, where that is due. It may free seats. */
void group_review(struct kept_group *group);
/* Takes the content of `end`. Those that were seated stay so until the next review. */
void group_end_generation(struct kept_group *group, struct group_end *end);
void group_store(struct kept_group *group);
