/* The groups that the head keeps, and who may come to each. */
#include "head/core/groups/private.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/base/times.h"

/* How far a member may say that it is ahead of the head. */
enum {
    MOST_AHEAD = 1 << 20
};

/* Once a member has left, every copy of its request that is still on its way is too old. */
#define NO_MORE_COPIES INT64_MAX

static const struct error displaced = {ERROR_REFUSED, "that request has been sent again since"};

static struct kept_group *find(const struct groups *groups, const char *name)
{
    struct kept_group *group;
    HASH_FIND_STR(groups->by_name, name, group);
    return group;
}

static void discard(struct kept_group *group)
{
    while (group->seats)
        seat_free(group->seats);
    timers_set(&group->groups->timers, &group->timer, NEVER);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is there
    HASH_DEL(group->groups->by_name, group);
    shape_free(&group_state_shape, group->state);
    free(group);
}

static void on_timer(struct timer *timer)
{
    struct kept_group *group = CONTAINER_OF(timer, struct kept_group, timer);
    if (group->groups->context->effort < MOST_EFFORT)
        group_review(group);
    else
        group_review_soon(group);
}

static int by_name(const struct kept_group *a, const struct kept_group *b)
{
    return strcmp(a->state->name, b->state->name);
}

/* Takes the state. */
static struct kept_group *keep(struct groups *groups, struct group_state *state)
{
    struct kept_group *group = NEW(struct kept_group);
    *group = (struct kept_group){groups, state, .timer.fire = on_timer};
    HASH_ADD_KEYPTR_INORDER(hh, groups->by_name, state->name, strlen(state->name), group, by_name);
    return group;
}

static millis last_used(const struct kept_group *group)
{
    return group->state->ended.count ? group->state->ended.items[0]->time : 0;
}

/* Drops the group that has been idle longest. The new one's record then carries the floor. */
static bool make_room(struct groups *groups, struct error *error)
{
    if (HASH_COUNT(groups->by_name) < LIMIT_GROUPS)
        return true;
    struct kept_group *oldest = NULL;
    for (struct kept_group *group = groups->by_name; group; group = group->hh.next) {
        if (!group->seats && (!oldest || last_used(group) < last_used(oldest)))
            oldest = group;
    }
    if (!oldest)
        return FAIL(error, ERROR_REFUSED, "the head has %d groups in use, which is its limit",
                    LIMIT_GROUPS);
    groups->floor = millis_max(groups->floor, oldest->state->generation);
    journal_change(groups->journal, record_delete(RECORD_GROUP, oldest->state->name));
    discard(oldest);
    return true;
}

static bool check_owner(const struct kept_group *group, const struct peer *peer,
                        struct error *error)
{
    const struct group_state *state = group->state;
    return !group->seats || secret_may_act_for(peer->secret, state->actor) ||
           FAIL(error, ERROR_REFUSED, "the group %s is %s's: use another name", state->name,
                or_empty(state->actor));
}

static bool check_rules(const struct kept_group *group, const struct group_rules *asked,
                        struct error *error)
{
    const struct group_rules *rules = &group->state->rules;
    return !group->seats || memcmp(rules, asked, sizeof *rules) == 0 ||
           FAIL(error, ERROR_REFUSED,
                "the group %s has min %" PRId64 ", max %" PRId64
                ", last call %s and tolerance %s: every member must ask for the same",
                group->state->name, rules->min, rules->max, duration_format(rules->last_call).text,
                duration_format(rules->tolerance).text);
}

static bool fail_closed(const struct group_state *state, int64_t run, struct error *error)
{
    const char *why = run == state->run - 1 ? or_empty(state->closed) : "";
    return FAIL(error, ERROR_NOT_FOUND, "the group %s was closed%s%s", state->name,
                why[0] ? ": " : "", why);
}

static struct seat *find_seat(const struct kept_group *group, const char *id)
{
    struct seat *seat = group ? group->seats : NULL;
    while (seat && strcmp(seat->member->id, id) != 0)
        seat = seat->next;
    return seat;
}

static bool may_attend(const struct kept_group *group, const struct attendee *attendee,
                       const struct seat *seat, const struct group_rules *rules,
                       struct error *error)
{
    const struct group_arguments *given = &attendee->request->group;
    if (given->run && given->run < group->state->run)
        return fail_closed(group->state, given->run, error);
    if (!check_owner(group, attendee->peer, error) || !check_rules(group, rules, error))
        return false;
    /* What was held up on an old connection may be read after what followed it on a new one. */
    if (seat && given->copy < seat->copy) {
        *error = displaced;
        return false;
    }
    return seat || (int64_t)group->seat_count < rules->max + LIMIT_GROUP_SPARES ||
           FAIL(error, ERROR_REFUSED, "the group %s has %d spares, which is its limit", given->name,
                LIMIT_GROUP_SPARES);
}

/* After a store was put back from a copy, members may know more than the head does. */
static void catch_up(struct kept_group *group, const struct group_arguments *given)
{
    struct group_state *state = group->state;
    if (given->seen <= state->generation && given->run <= state->run)
        return;
    if (state->members.count) {
        struct group_end end = {.reason = GROUP_RESTARTED,
                                .message = xstrdup("the head's store is older than the group")};
        group_end_generation(group, &end);
    }
    state->generation = millis_max(state->generation, given->seen);
    state->run = millis_max(state->run, given->run);
}

static void turn_away(struct seat *seat, const struct error *error)
{
    struct attendee *attendee = seat->attendee;
    seat->attendee = NULL;
    if (!attendee)
        return;
    attendee->seat = NULL;
    attendee->listener->fail(attendee, error);
}

/* `seat` is the one that it has, or NULL. */
static void take_seat(struct kept_group *group, struct seat *seat, struct attendee *attendee)
{
    const struct request *request = attendee->request;
    if (!seat) {
        struct group_member *member = shape_new(&group_member_shape);
        memcpy(member->id, request->key, TOKEN_SIZE);
        member->node = xstrdup(request->group.node);
        member->payload = xstrdup(request->group.payload);
        seat = seat_new(group, member);
    }
    turn_away(seat, &displaced);
    seat->attendee = attendee;
    seat->copy = request->group.copy;
    seat->hung_up = 0;
    seat->untold = true;
    attendee->seat = seat;
    group_review_soon(group);
}

bool groups_attend(struct groups *groups, struct attendee *attendee, struct error *error)
{
    const struct group_arguments *given = &attendee->request->group;
    struct group_rules rules = given->rules;
    struct kept_group *group = find(groups, given->name);
    if (!group_name_check(given->name, error) || !node_name_check(or_empty(given->node), error) ||
        !group_payload_check(or_empty(given->payload), error) || !group_rules_settle(&rules, error))
        return false;
    if (given->seen - MOST_AHEAD > (group ? group->state->generation : groups->floor) ||
        given->run - MOST_AHEAD > (group ? group->state->run : 0))
        return FAIL(error, ERROR_INVALID, "the group has not had that many generations");
    struct seat *seat = find_seat(group, attendee->request->key);
    if (!seat && seat_was_vacated(groups, attendee->request)) {
        *error = displaced;
        return false;
    }
    if (groups->seat_count >= LIMIT_SEATS && !seat)
        return FAIL(error, ERROR_REFUSED, "groups have %d members in all, which is their limit",
                    LIMIT_SEATS);
    if (!(group ? may_attend(group, attendee, seat, &rules, error) : make_room(groups, error)))
        return false;

    if (!group) {
        struct group_state *state = NEW(struct group_state);
        *state = (struct group_state){xstrdup(given->name), .generation = groups->floor, .run = 1};
        group = keep(groups, state);
    }
    if (!group->seats) {
        replace_text(&group->state->actor, secret_actor(attendee->peer->secret));
        group->state->rules = rules;
        group_store(group);
    }
    catch_up(group, given);
    take_seat(group, seat, attendee);
    groups->context->effort += group->seat_count / 8;
    return true;
}

void groups_leave(struct attendee *attendee)
{
    struct seat *seat = attendee->seat;
    if (!seat)
        return;
    const struct context *context = seat->group->groups->context;
    const struct peer *peer = attendee->peer;
    seat->left |= peer->connection != NULL;
    /* A head that is late may read the close of a member's old connection before its new one. */
    millis grace = clock_was_late(context) ? SUSPECT_BEATS * context->settings.heartbeat : 0;
    seat->hung_up = peer->hung_up ? context->clock.now + grace : 0;
    seat->heard = peer->heard;
    seat->attendee = NULL;
    attendee->seat = NULL;
    group_review_soon(seat->group);
}

static void note_leaving(struct seat *seat)
{
    seat->left = true;
    seat->copy = NO_MORE_COPIES;
    turn_away(seat, &(struct error){ERROR_CANCELLED, "this member has left"});
    group_review_soon(seat->group);
}

bool groups_regroup(struct groups *groups, const struct peer *peer,
                    const struct group_arguments *given, struct error *error)
{
    if (!group_name_check(given->name, error))
        return false;
    struct kept_group *group = find(groups, given->name);
    struct seat *leaver = given->member ? find_seat(group, given->member) : NULL;
    if (given->member && !leaver && (!group || check_owner(group, peer, NULL)))
        seat_note_vacated(groups, given->name, given->member, NO_MORE_COPIES);
    if (!group)
        return FAIL(error, ERROR_NOT_FOUND, "there is no group %s", text_quote(given->name).text);
    if (given->member && !leaver)
        return true;
    if (!check_owner(group, peer, error))
        return false;
    if (leaver) {
        note_leaving(leaver);
        return true;
    }
    struct group_state *state = group->state;
    if (given->generation && (given->generation != state->generation || !state->members.count))
        return true;

    if (state->members.count) {
        struct group_end end = {.reason = given->close ? GROUP_CLOSED : GROUP_RESTARTED};
        end.message = given->message ? xstrdup(given->message)
                                     : xasprintf("%s asked for it", secret_actor(peer->secret));
        group_end_generation(group, &end);
    }
    group_review_soon(group);
    if (!given->close)
        return true;
    state->run++;
    replace_text(&state->closed, given->message);
    group_store(group);
    struct error closed;
    fail_closed(state, state->run - 1, &closed);
    while (group->seats) {
        turn_away(group->seats, &closed);
        seat_free(group->seats);
    }
    return true;
}

static void add_spare(struct group_state *view, const struct seat *seat)
{
    struct group_member *spare = shape_copy(&group_member_shape, seat->member);
    spare->node_id[0] = '\0';
    replace_text(&spare->address, NULL);
    spare->waiting = xstrdup(seat->waiting);
    APPEND(view->spares.items, view->spares.count, spare);
}

static struct group_state *view_of(const struct kept_group *group)
{
    struct group_state *view = shape_copy(&group_state_shape, group->state);
    view->spare_count = (int64_t)(group->seat_count - view->members.count);
    return view;
}

bool groups_have(const struct groups *groups, const char *name)
{
    return find(groups, name) != NULL;
}

struct group_state *groups_view(const struct attendee *attendee)
{
    const struct seat *seat = attendee->seat;
    struct group_state *view = view_of(seat->group);
    memcpy(view->self, seat->member->id, TOKEN_SIZE);
    if (!seat->seated)
        add_spare(view, seat);
    return view;
}

struct group_state *groups_find(const struct groups *groups, const char *name, bool next)
{
    const struct kept_group *group = next ? groups->by_name : find(groups, name);
    while (next && group && strcmp(group->state->name, name) <= 0)
        group = group->hh.next;
    if (!group)
        return NULL;
    struct group_state *view = view_of(group);
    for (const struct seat *seat = group->seats; seat; seat = seat->next) {
        if (!seat->seated && view->spares.count < LIMIT_SPARES_SHOWN)
            add_spare(view, seat);
    }
    return view;
}

struct groups *groups_new(struct context *context, struct journal *journal,
                          struct membership *members)
{
    struct groups *groups = NEW(struct groups);
    *groups = (struct groups){context, &context->clock, &context->settings, journal, members};
    membership_observe(members, seats_touch, groups);
    return groups;
}

bool groups_load(struct groups *groups, const struct change *record, struct error *error)
{
    struct group_state *state = row_decode(&group_state_shape, record, error);
    if (!state)
        return false;
    groups->floor = millis_max(groups->floor, state->floor);
    struct kept_group *group = keep(groups, state);
    for (size_t i = 0; i < state->members.count; i++)
        seat_new(group, shape_copy(&group_member_shape, state->members.items[i]))->seated = true;
    return true;
}

void groups_start(struct groups *groups)
{
    /* No member is silent before it could have noticed that the head is back. */
    millis heard = clock_known_at(groups->context) - SUSPECT_BEATS * groups->settings->heartbeat;
    for (struct kept_group *group = groups->by_name; group; group = group->hh.next) {
        for (struct seat *seat = group->seats; seat; seat = seat->next)
            seat->heard = heard;
        group_review_soon(group);
    }
}

void groups_free(struct groups *groups)
{
    while (groups->by_name)
        discard(groups->by_name);
    timers_clear(&groups->timers);
    for (size_t i = 0; i < groups->vacated_count && i < MOST_VACATED; i++)
        free(groups->vacated[i].group);
    free(groups->vacated);
    free(groups);
}

/* As with nodes, nothing is judged while the store cannot be written or sockets are unread. */
millis groups_deadline(const struct groups *groups)
{
    return journal_healthy(groups->journal)
               ? millis_max(timers_next(&groups->timers), groups->clock->settled)
               : NEVER;
}

void groups_tick(struct groups *groups)
{
    if (groups_deadline(groups) > groups->clock->now)
        return;
    groups->context->effort = 0;
    timers_fire(&groups->timers, groups->clock->now);
}
