/* What an agent does around its session. */
#include "tests/bench/swarm/swarm.h"

#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <time.h>
#include <utlist.h>

#define ACK "\222\243ack"
#define ACCEPTED "\222\250accepted"
#define ENDED "\222\245ended"
#define DEATHS "\246deaths"
#define EPOCH "\245epoch"

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void on_refresh(void *bee)
{
    ((struct bee *)bee)->wants_route = true;
}

/* Or each dial from another source would count as a change of address. */
static bool own_address(void *wire, struct address *address)
{
    (void)wire;
    *address = (struct address){"127.0.0.1"};
    return true;
}

static void on_page(void *owner, struct page *page)
{
    struct bee *bee = owner;
    if (page->reset)
        errx(1, "%s may have missed deaths", bee->name);
    bee->is_ready = true;
    bee->pages_owed++;
}

static void on_failure(void *owner, const struct error *error)
{
    errx(1, "%s lost its watch: %s", ((struct bee *)owner)->name, error->message);
}

static void on_save(void *bee, const struct saved_life *life)
{
    (void)life;
    ((struct bee *)bee)->saves_owed++;
}

static void on_change(void *bee)
{
    (void)bee;
}

static void on_log(void *bee, enum log_level level, const char *line)
{
    (void)bee, (void)level, (void)line;
}

static void make_token(void *bee, char token[TOKEN_SIZE])
{
    (void)bee;
    token_new(token);
}

static const struct session_effects effects = {
    on_refresh, wire_dial, wire_send, wire_close, own_address, on_page,
    on_failure, on_save,   on_change, on_log,     make_token,
};

static void on_timer(struct timer *timer)
{
    struct bee *bee = CONTAINER_OF(timer, struct bee, timer);
    session_tick(bee->session, clock_now());
    bee_settle(bee);
}

static struct labels *ten_labels(int64_t number)
{
    AUTO_FREE char *text = xasprintf(
        "muster/os=linux,muster/arch=amd64,muster/region=eu-west-1,"
        "muster/zone=eu-west-1%c,muster/instance-type=p5.48xlarge,muster/market=%s,"
        "gpu=%s,rack=r%03d,team=team-%d,kernel=6.1.0-%d",
        (int)('a' + number % 3), number % 4 ? "spot" : "on-demand", number % 2 ? "h100" : "a100",
        (int)(number / 40 % 500), (int)(number % 12), (int)(number % 5));
    return labels_parse(text, NULL);
}

void bee_add(struct swarm *swarm, bool is_fleeting)
{
    struct bee *bee = NEW(struct bee);
    *bee = (struct bee){
        .swarm = swarm,
        .name = xasprintf("%s-%06" PRId64, swarm->prefix, swarm->made),
        .session = session_new(&effects, bee, NEVER, random_seed(), clock_now()),
        .timer.fire = on_timer,
        .is_fleeting = is_fleeting,
    };
    DL_APPEND(swarm->bees, bee);
    swarm->count++;

    char boot[TOKEN_SIZE];
    token_new(boot);
    struct profile profile = {bee->name, NULL, (char *)MUSTER_VERSION, ten_labels(swarm->made++),
                              resources_parse("cpu=192,gpu=8,memory=2Ti", NULL)};
    session_join(bee->session, &(struct membership){&profile, boot, .held_back = true},
                 clock_now());
    labels_unref(profile.labels);
    resources_unref(profile.resources);
    struct request deaths = {.op = OP_WATCH, .deaths_only = true, .brief = true};
    bee->watch = session_call(bee->session, &deaths, NEVER, bee, clock_now(), NULL);
    bee_settle(bee);
}

void bee_leave(struct bee *bee)
{
    session_leave(
        bee->session,
        &(struct goodbye){REASON_STOPPED, .message = (char *)"the agent received SIGTERM"},
        clock_now());
}

void bee_kill(struct bee *bee)
{
    struct swarm *swarm = bee->swarm;
    timers_set(&swarm->timers, &bee->timer, NEVER);
    session_free(bee->session);
    DL_DELETE(swarm->bees, bee);
    swarm->count--;
    swarm->joined -= bee->has_joined;
    free(bee->name);
    free(bee);
}

void bee_freeze(struct bee *bee)
{
    wires_abandon(bee);
    bee_kill(bee);
}

static bool starts_with(const char *frame, size_t size, const char *start)
{
    return size >= strlen(start) && memcmp(frame, start, strlen(start)) == 0;
}

/*
 * Counts a page's deaths and cuts them out of it. Decoding them is work that a real fleet spreads
 * over all its machines, and that one core could not do for ten thousand.
 */
static size_t take_deaths(struct bee *bee, char *frame, size_t size)
{
    enum {
        HEAD_BYTES = 24,
        TAIL_BYTES = 64
    };
    char *key = size > TAIL_BYTES ? memmem(frame, HEAD_BYTES, DEATHS, strlen(DEATHS)) : NULL;
    char *rest = key ? memmem(frame + size - TAIL_BYTES, TAIL_BYTES, EPOCH, strlen(EPOCH)) : NULL;
    if (!rest)
        return size;
    unsigned char *array = (unsigned char *)key + strlen(DEATHS);
    bee->deaths += array[0] == 0xdc ? array[1] << 8 | array[2] : array[0] & 0x0f;
    bee->heard_at = seconds_now();
    array[0] = 0x90;
    size_t left = (size_t)(frame + size - rest);
    memmove(array + 1, rest, left);
    return (size_t)((char *)array + 1 - frame) + left;
}

void bee_receive(struct bee *bee, struct dial *dial, char *frame, size_t size)
{
    struct swarm *swarm = bee->swarm;
    if (starts_with(frame, size, ACK)) {
        swarm->acks++;
        APPEND(swarm->round_trips, swarm->round_trip_count, seconds_now() - bee->beat_at);
    } else if (starts_with(frame, size, ACCEPTED)) {
        bee->accepted_at = seconds_now();
    } else if (starts_with(frame, size, ENDED)) {
        swarm->lives_lost += session_member_status(bee->session)->phase != MEMBER_LEAVING;
    } else {
        size = take_deaths(bee, frame, size);
    }
    session_receive(bee->session, dial, frame, size, clock_now());
}

/* One thing at a time, since each may ask for another. */
static bool do_chore(struct bee *bee)
{
    struct session *session = bee->session;
    if (bee->wants_route) {
        bee->wants_route = false;
        session_route(session, &bee->swarm->route, clock_now());
    } else if (bee->saves_owed) {
        bee->saves_owed--;
        session_saved(session, clock_now());
    } else if (bee->pages_owed) {
        bee->pages_owed--;
        session_consumed(session, bee->watch, clock_now());
    } else if (bee->is_ready && !bee->is_let_in) {
        bee->is_let_in = true;
        session_let_in(session, clock_now());
    } else if (!bee->has_joined && session_member_status(session)->phase == MEMBER_JOINED) {
        bee->has_joined = true;
        bee->swarm->joined++;
        if (bee->is_fleeting)
            bee_leave(bee);
    } else {
        return false;
    }
    return true;
}

void bee_settle(struct bee *bee)
{
    while (do_chore(bee))
        continue;
    const struct member_status *status = session_member_status(bee->session);
    if (status->phase < MEMBER_LEFT) {
        timers_set(&bee->swarm->timers, &bee->timer, session_deadline(bee->session));
        return;
    }
    bee->swarm->goodbyes += !status->problem.code;
    bee_kill(bee);
}
