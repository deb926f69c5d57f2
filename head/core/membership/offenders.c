/*
 * Repeat offenders. A fault goes on its name's chart at once, but counts only after two heartbeats,
 * in which the rest of an incident can show. One that turns out to be shared is struck off, also
 * later, and so is a death that is amended to an expected one.
 */
#include "head/core/membership/health_private.h"

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/limits.h"
#include "common/model/incident.h"

#define WARNING_TIME (7 * 24 * 60 * MINUTE)

enum {
    WARNING_FAULTS = 2,
    /* In reconnect timeouts: how far apart deaths begin "together", and how far checks fail so. */
    DEATH_SPREAD = 1,
    CONDITION_SPREAD = 3,
    /* These bound one sifting. */
    MOST_SIGHTINGS = 256,
    MOST_OUTBREAKS = 64,
    /* Of a fault's message, and of the faults in the condition's message. */
    MOST_WHAT = 120,
    MOST_TOLD = 5,
};

/* A name's latest fault, while others may yet share it. */
struct sighting {
    struct chart *chart;
    char *condition; /* NULL for a death */
    struct labels *labels;
    millis since; /* the wall time of the name's first fault in this spell */
    millis counts_at, until;
    struct sighting *prev, *next;
};

/* An incident, which also explains the faults of its kind and label that are still to come. */
struct outbreak {
    char *condition;
    char *key, *value; /* NULL if it is the whole fleet's */
    millis until;
    struct outbreak *prev, *next;
};

static void drop_sighting(struct wards *wards, struct sighting *sighting)
{
    DL_DELETE(wards->sightings, sighting);
    wards->sighting_count--;
    sighting->chart->sighting = NULL;
    labels_unref(sighting->labels);
    free(sighting->condition);
    free(sighting);
}

static void drop_outbreak(struct wards *wards, struct outbreak *outbreak)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is on that list
    DL_DELETE(wards->outbreaks, outbreak);
    wards->outbreak_count--;
    free(outbreak->condition);
    free(outbreak->key);
    free(outbreak->value);
    free(outbreak);
}

static bool is_explained(const struct membership *members, const char *condition,
                         const struct labels *labels)
{
    for (const struct outbreak *known = members->wards.outbreaks; known; known = known->next) {
        if (members->clock->now < known->until && text_equal(known->condition, condition) &&
            (!known->key || text_equal(labels_get(labels, known->key), known->value)))
            return true;
    }
    return false;
}

static void add_outbreak(struct membership *members, const char *condition, struct label shared,
                         millis until)
{
    struct wards *wards = &members->wards;
    struct outbreak *outbreak = wards->outbreaks;
    while (outbreak &&
           !(text_equal(outbreak->condition, condition) && text_equal(outbreak->key, shared.key) &&
             text_equal(outbreak->value, shared.value)))
        outbreak = outbreak->next;
    if (!outbreak) {
        outbreak = NEW(struct outbreak);
        *outbreak =
            (struct outbreak){xstrdup(condition), xstrdup(shared.key), xstrdup(shared.value)};
        DL_APPEND(wards->outbreaks, outbreak);
        wards->outbreak_count++;
    }
    outbreak->until = millis_max(outbreak->until, until);
    if (wards->outbreak_count > MOST_OUTBREAKS)
        drop_outbreak(wards, wards->outbreaks);
}

static void remove_fault(struct chart *chart, size_t index)
{
    struct fault **faults = chart->record.faults.items;
    shape_free(&fault_shape, faults[index]);
    for (size_t i = index + 1; i < chart->record.faults.count; i++)
        faults[i - 1] = faults[i];
    chart->record.faults.count--;
    chart->changed = true;
}

/* A quarantine that rested on it is judged anew. */
static void strike_fault(struct chart *chart, size_t index)
{
    struct condition *offence = chart_condition(chart, REPEAT_OFFENDER, false);
    if (offence && offence->since >= chart->record.faults.items[index]->time)
        conditions_remove(&chart->record.conditions, offence);
    remove_fault(chart, index);
}

static char *describe(const struct node *node, const struct condition *condition)
{
    AUTO_BUF struct buf what = {0};
    if (condition) {
        buf_printf(&what, "%s was failing", condition->name);
        if (or_empty(condition->message)[0])
            buf_printf(&what, ": %s", condition->message);
    } else {
        buf_puts(&what, name_of(reason_names, node->death->reason));
        if (death_cause_note(node->death))
            buf_printf(&what, " (%s)", death_cause_note(node->death));
    }
    return text_clean(what.data, MOST_WHAT);
}

static void add_sighting(struct membership *members, struct chart *chart, const struct node *node,
                         const char *condition)
{
    struct wards *wards = &members->wards;
    const struct core_settings *settings = members->settings;
    millis now = members->clock->now;
    struct sighting *sighting = NEW(struct sighting);
    *sighting = (struct sighting){
        chart,
        xstrdup(condition),
        labels_ref(node->labels),
        chart->record.faults.items[chart->record.faults.count - 1]->time,
        now + STRAGGLER_BEATS * settings->heartbeat,
        now + (condition ? CONDITION_SPREAD : DEATH_SPREAD) * settings->timeout,
    };
    const struct sighting *last = chart->sighting;
    /* Or a name that keeps failing would put off the day for ever. */
    if (last && now < last->counts_at) {
        sighting->counts_at = last->counts_at;
        sighting->since = last->since;
    }
    if (last)
        drop_sighting(wards, chart->sighting);
    chart->sighting = sighting;
    DL_APPEND(wards->sightings, sighting);
    wards->sighting_count++;
    if (!wards->sift_at)
        wards->sift_at = now + settings->heartbeat * 3 / 2;
}

void faults_add(struct membership *members, struct chart *chart, const struct node *node,
                const struct condition *condition)
{
    const char *name = condition ? condition->name : NULL;
    if (is_explained(members, name, node->labels))
        return;
    if (chart->record.faults.count == LIMIT_FAULTS)
        remove_fault(chart, 0);
    struct fault *fault = shape_new(&fault_shape);
    millis time = condition ? members->clock->real.wall : node->death->time;
    *fault = (struct fault){time, describe(node, condition), xstrdup(name)};
    memcpy(fault->id, node->id, TOKEN_SIZE);
    APPEND(chart->record.faults.items, chart->record.faults.count, fault);
    chart->changed = true;
    add_sighting(members, chart, node, name);
}

void faults_excuse_all(struct membership *members, const char *condition)
{
    millis now = members->clock->now;
    add_outbreak(members, condition, (struct label){0},
                 now + CONDITION_SPREAD * members->settings->timeout);
    if (!members->wards.sift_at)
        members->wards.sift_at = now + members->settings->heartbeat;
}

void faults_amend(struct chart *chart, const struct node *node)
{
    for (size_t i = chart->record.faults.count; i-- > 0;) {
        struct fault *fault = chart->record.faults.items[i];
        if (fault->condition || !token_equal(fault->id, node->id))
            continue;
        free(fault->what);
        fault->what = describe(node, NULL);
        chart->changed = true;
        if (node->death->expected)
            strike_fault(chart, i);
    }
}

void faults_clear(struct membership *members, struct chart *chart)
{
    if (chart->sighting)
        drop_sighting(&members->wards, chart->sighting);
    while (chart->record.faults.count)
        remove_fault(chart, 0);
}

/* How many of the first `count` are no older than that. */
static size_t count_within(const struct chart *chart, size_t count, millis wall, millis time)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += wall - chart->record.faults.items[i]->time < time;
    return found;
}

/* Of the latest `found` among the first `count`. */
static char *explain(const struct chart *chart, size_t count, size_t found, millis time,
                     bool quarantined)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%zu fault%s within %s", found, found == 1 ? "" : "s",
               duration_format(time).text);
    if (quarantined)
        buf_puts(&text, ", so it is in quarantine until an operator clears this");
    for (size_t told = 0; told < found && told < MOST_TOLD; told++) {
        const struct fault *fault = chart->record.faults.items[count - 1 - told];
        buf_printf(&text, "%s %.16sZ %s", told ? ";" : ":", time_format(fault->time).text,
                   fault->what);
    }
    return text_clean(text.data, LIMIT_CONDITION_MESSAGE);
}

/* Takes the message. */
static void set_offence(struct chart *chart, enum health status, char *message, millis wall)
{
    /* strike_fault() needs it to be no older than its faults, though the clock has stepped back. */
    for (size_t i = 0; i < chart->record.faults.count; i++)
        wall = millis_max(wall, chart->record.faults.items[i]->time);
    struct condition *old = chart_condition(chart, REPEAT_OFFENDER, false);
    struct condition wanted = {(char *)REPEAT_OFFENDER, status, SOURCE_HEAD,
                               old && old->status == status ? old->since : wall, message};
    if (!shape_equal(&condition_shape, old, message ? &wanted : NULL)) {
        if (old)
            conditions_remove(&chart->record.conditions, old);
        if (message)
            conditions_add(&chart->record.conditions, &wanted);
        chart->changed = true;
    }
    free(message);
}

/* When the next fault is too old for the warning, or to be kept. */
static millis next_expiry(const struct membership *members, const struct chart *chart, millis kept)
{
    millis left = NEVER;
    for (size_t i = 0; i < chart->record.faults.count; i++) {
        millis age = millis_max(members->clock->real.wall - chart->record.faults.items[i]->time, 0);
        left = millis_min(left, (age < WARNING_TIME ? WARNING_TIME : kept) - age);
    }
    return after(members->clock->now, left);
}

millis faults_judge(struct membership *members, struct chart *chart)
{
    const struct quarantine *rule = &members->settings->quarantine;
    millis wall = members->clock->real.wall, kept = millis_max(WARNING_TIME, rule->within);
    for (size_t i = chart->record.faults.count; i-- > 0;) {
        if (wall - chart->record.faults.items[i]->time >= kept)
            remove_fault(chart, i);
    }
    const struct sighting *sighting = chart->sighting;
    if (sighting && members->clock->now < sighting->counts_at)
        return sighting->counts_at;

    size_t count = chart->record.faults.count;
    size_t recent = count_within(chart, count, wall, WARNING_TIME);
    size_t barred = count_within(chart, count, wall, rule->within);
    const struct condition *offence = chart_condition(chart, REPEAT_OFFENDER, false);
    if (offence && offence->status == HEALTH_FAILING)
        return NEVER;
    if (rule->faults && (int64_t)barred >= rule->faults)
        set_offence(chart, HEALTH_FAILING, explain(chart, count, barred, rule->within, true), wall);
    else
        set_offence(chart, HEALTH_WARNING,
                    recent >= WARNING_FAULTS ? explain(chart, count, recent, WARNING_TIME, false)
                                             : NULL,
                    wall);
    return next_expiry(members, chart, kept);
}

static void excuse(struct membership *members, struct sighting *sighting)
{
    struct chart *chart = sighting->chart;
    for (size_t i = chart->record.faults.count; i-- > 0;) {
        if (chart->record.faults.items[i]->time >= sighting->since)
            strike_fault(chart, i);
    }
    drop_sighting(&members->wards, sighting);
    chart_review(members, chart);
}

static int by_kind(const void *left, const void *right)
{
    const struct sighting *a = *(struct sighting *const *)left;
    const struct sighting *b = *(struct sighting *const *)right;
    int order = strcmp(or_empty(a->condition), or_empty(b->condition));
    return order ? order : strcmp(a->chart->name, b->chart->name);
}

/* These are all deaths, or all one condition. */
static void sift_kind(struct membership *members, struct sighting *const group[], size_t count)
{
    AUTO_FREE struct casualty *casualties = xcalloc(count, sizeof *casualties);
    for (size_t i = 0; i < count; i++)
        casualties[i] = (struct casualty){
            group[i]->labels, view_find(members->committed->view, group[i]->chart->name) != NULL};
    incidents_find(casualties, count, view_index(members->committed->view));
    for (size_t i = 0; i < count; i++) {
        if (casualties[i].shared.key)
            add_outbreak(members, group[i]->condition, casualties[i].shared, group[i]->until);
    }
    for (size_t i = 0; i < count; i++) {
        if (casualties[i].shared.key)
            excuse(members, group[i]);
    }
}

/* Takes the oldest so many. Of those that stay unexplained, half make way if there are more. */
static void sift(struct membership *members)
{
    struct wards *wards = &members->wards;
    struct sighting *all[MOST_SIGHTINGS], *sighting, *next;
    size_t count = 0, looks = 0;
    DL_FOREACH_SAFE (wards->sightings, sighting, next) {
        if (looks++ == MOST_SIGHTINGS)
            break;
        if (is_explained(members, sighting->condition, sighting->labels))
            excuse(members, sighting);
        else
            all[count++] = sighting;
    }
    bool more = looks > MOST_SIGHTINGS;
    size_t before = wards->sighting_count;
    qsort(all, count, sizeof(struct sighting *), by_kind);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && text_equal(all[end]->condition, all[start]->condition))
            end++;
        sift_kind(members, all + start, end - start);
    }
    size_t stuck = count - (before - wards->sighting_count);
    for (; more && stuck > MOST_SIGHTINGS / 2; stuck--)
        drop_sighting(wards, wards->sightings);
    wards->sift_at = more ? members->clock->now : 0;
}

void faults_tick(struct membership *members)
{
    struct wards *wards = &members->wards;
    millis now = members->clock->now;
    if (wards->sift_at && now >= wards->sift_at)
        sift(members);
    struct sighting *sighting, *next;
    if (wards->sift_at)
        return;
    DL_FOREACH_SAFE (wards->sightings, sighting, next) {
        if (now >= sighting->until)
            drop_sighting(wards, sighting);
    }
}

void faults_free(struct membership *members)
{
    while (members->wards.outbreaks)
        drop_outbreak(&members->wards, members->wards.outbreaks);
}
