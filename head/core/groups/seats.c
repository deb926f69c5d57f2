/* Seats, and what keeps one out of a generation. */
#include "head/core/groups/private.h"

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/label/selector.h"

/* The seats on one node. */
struct site {
    char *node;
    struct seat *seats;
    UT_hash_handle hh;
};

static struct site *find_site(const struct groups *groups, const char *node)
{
    struct site *site;
    HASH_FIND_STR(groups->sites, node, site);
    return site;
}

struct seat *seat_new(struct kept_group *group, struct group_member *member)
{
    struct groups *groups = group->groups;
    struct site *site = find_site(groups, member->node);
    if (!site) {
        site = NEW(struct site);
        site->node = xstrdup(member->node);
        HASH_ADD_KEYPTR(hh, groups->sites, site->node, strlen(site->node), site);
    }
    struct seat *seat = NEW(struct seat);
    *seat = (struct seat){group, member, .site = site};
    DL_APPEND(group->seats, seat);
    DL_APPEND2(site->seats, seat, site_prev, site_next);
    group->seat_count++;
    groups->seat_count++;
    return seat;
}

void seat_note_vacated(struct groups *groups, const char *group, const char *id, int64_t copy)
{
    if (!groups->vacated)
        groups->vacated = xcalloc(MOST_VACATED, sizeof *groups->vacated);
    struct vacated *vacated = &groups->vacated[groups->vacated_count++ % MOST_VACATED];
    replace_text(&vacated->group, group);
    snprintf(vacated->id, TOKEN_SIZE, "%s", id);
    vacated->copy = copy;
}

bool seat_was_vacated(const struct groups *groups, const struct request *request)
{
    for (size_t i = 0; i < groups->vacated_count && i < MOST_VACATED; i++) {
        const struct vacated *vacated = &groups->vacated[i];
        if (request->group.copy < vacated->copy && token_equal(request->key, vacated->id) &&
            text_equal(request->group.name, vacated->group))
            return true;
    }
    return false;
}

void seat_free(struct seat *seat)
{
    struct kept_group *group = seat->group;
    struct site *site = seat->site;
    if (seat->copy > 1)
        seat_note_vacated(group->groups, group->state->name, seat->member->id, seat->copy);
    DL_DELETE(group->seats, seat);
    DL_DELETE2(site->seats, seat, site_prev, site_next);
    if (!site->seats) {
        HASH_DEL(group->groups->sites, site);
        free(site->node);
        free(site);
    }
    group->seat_count--;
    group->groups->seat_count--;
    shape_free(&group_member_shape, seat->member);
    free(seat->waiting);
    free(seat);
}

void seat_move_last(struct seat *seat)
{
    DL_DELETE(seat->group->seats, seat);
    DL_APPEND(seat->group->seats, seat);
}

void seats_touch(void *groups, const char *node)
{
    const struct site *site = find_site(groups, node);
    for (struct seat *seat = site ? site->seats : NULL; seat; seat = seat->site_next)
        group_review_soon(seat->group);
}

millis seat_heard(const struct seat *seat)
{
    return seat->attendee ? seat->attendee->peer->heard : seat->heard;
}

static millis suspect_at(const struct seat *seat)
{
    millis heartbeat = seat->group->groups->settings->heartbeat;
    return seat->hung_up ? seat->hung_up : seat_heard(seat) + SUSPECT_BEATS * heartbeat;
}

/*
 * A seated one that is silent gets the reconnect timeout wherever the fault may be the head's: if
 * the head closed its connection or has restarted, or has not been hearing any of the group.
 */
static millis lost_at(const struct seat *seat)
{
    const struct kept_group *group = seat->group;
    const struct core_settings *settings = group->groups->settings;
    millis due = after(suspect_at(seat), group->state->rules.tolerance);
    millis timed_out = after(seat_heard(seat), settings->timeout);
    if (seat->hung_up)
        return due;
    if (!seat->attendee)
        return millis_max(due, timed_out);
    millis excused =
        group->all_silent ? group->all_silent + SUSPECT_BEATS * settings->heartbeat : 0;
    return millis_max(due, millis_min(excused, timed_out));
}

static bool is_out_of_contact(const struct seat *seat, millis *next)
{
    const struct groups *groups = seat->group->groups;
    millis now = groups->clock->now, due = seat->seated ? lost_at(seat) : suspect_at(seat);
    /* A heartbeat is no news, so one that is suspect has to be looked at again and again. */
    millis again = now + groups->settings->heartbeat / 4 + 1;
    millis suspect = suspect_at(seat);
    *next = millis_min(*next, now < suspect ? suspect : now < due ? millis_min(due, again) : again);
    return seat->seated ? judge_user_is_gone(groups->members, due) : now >= due;
}

static const struct node *node_under(const struct seat *seat)
{
    const struct membership *members = seat->group->groups->members;
    const struct life *life = seat->seated ? roll_find(members, seat->member->node_id)
                                           : roll_find_by_name(members, seat->member->node);
    return life ? life_node(life) : NULL;
}

static enum group_reason judge_contact(const struct seat *seat, struct buf *words, millis *next)
{
    const char *name = seat->member->node;
    if (seat->left) {
        buf_printf(words, "the member on %s has left", name);
        return GROUP_LEFT;
    }
    if (!is_out_of_contact(seat, next))
        return GROUP_NONE;
    if (seat->hung_up) {
        buf_printf(words, "the member on %s closed its connection without leaving", name);
        return GROUP_DISCONNECTED;
    }
    buf_printf(words, "the member on %s has gone silent", name);
    return GROUP_SILENT;
}

static enum group_reason judge_standing(const struct seat *seat, const struct node *node,
                                        struct buf *words)
{
    const struct selector *selector = seat->attendee ? seat->attendee->selector : NULL;
    if (node_health(node) == HEALTH_FAILING) {
        buf_printf(words, "on node %s, ", node->name);
        condition_describe(node->conditions.items[0], words);
        return GROUP_FAILING;
    }
    if (node->drain) {
        const char *message = or_empty(node->drain->message);
        buf_printf(words, "node %s is draining (%s)%s%s", node->name,
                   name_of(reason_names, node->drain->reason), message[0] ? ": " : "", message);
        return GROUP_DRAINED;
    }
    if (!selector || selector_matches(selector, node->labels))
        return GROUP_NONE;
    buf_printf(words, "node %s does not match %s", node->name,
               text_quote(seat->attendee->request->selector).text);
    return GROUP_UNMATCHED;
}

/* A node that is only suspect is no reason: its agent may be restarting under a sound member. */
void seat_judge(const struct seat *seat, struct group_end *end, millis *next)
{
    AUTO_BUF struct buf words = {0};
    const struct node *node = node_under(seat);
    if (node && node->death)
        node_describe_death(node, &words);
    else if (!node)
        buf_printf(&words, "no living node is called %s", seat->member->node);
    end->reason = !node || node->death ? GROUP_DIED : judge_contact(seat, &words, next);
    if (!end->reason)
        end->reason = judge_standing(seat, node, &words);
    if (!end->reason)
        return;
    end->node = xstrdup(seat->member->node);
    end->message = text_clean(buf_text(&words), LIMIT_GROUP_MESSAGE);
    end->deadline = end->reason == GROUP_DRAINED ? node->drain->deadline : 0;
}
