#include "agent/cloud/poller.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/thread.h"

#define INTERVAL SECOND
#define STOP_WAIT (SECOND / 2)
/* Asking for labels takes turns with asking for a notice, so it must not fail often. */
#define LONGEST_RETRY MINUTE

enum {
    /* A service that fails now and then is one trouble, not many. */
    ANSWERS_TO_RECOVER = 30,
};

struct poller {
    pthread_t thread;
    int stop_fd, news_fd; /* eventfds */
    pthread_mutex_t lock; /* for the next three */
    struct labels *labels;
    bool answered;
    struct preemption notice;

    /* The rest is the thread's. */
    const struct provider *provider;
    char *endpoint;
    struct metadata metadata;
    millis labels_due;   /* NEVER once they have come */
    millis labels_retry; /* 0 until they have failed */
    int answers_owed;    /* before the last trouble with notices is over */
    bool doubted;        /* the time of the present notice */
};

static bool stopped_within(const struct poller *poller, millis time)
{
    return poll(&(struct pollfd){poller->stop_fd, POLLIN}, 1, (int)millis_max(time, 0)) > 0;
}

static struct labels *labels_of(char *const facts[FACT_COUNT])
{
    static const char *const keys[FACT_COUNT] = {
        [FACT_ZONE] = "muster/zone",
        [FACT_REGION] = "muster/region",
        [FACT_INSTANCE_TYPE] = "muster/instance-type",
        [FACT_MARKET] = "muster/market",
    };
    struct label pairs[FACT_COUNT];
    size_t count = 0;
    for (int i = 0; i < FACT_COUNT; i++) {
        struct error error;
        if (!facts[i] || !facts[i][0])
            continue;
        if (label_value_check(facts[i], &error))
            pairs[count++] = (struct label){keys[i], facts[i]};
        else
            log_warning("the cloud's value for %s is left out: %s", keys[i], error.message);
    }
    return labels_new(pairs, count, NULL);
}

static void ask_for_labels(struct poller *poller)
{
    char *facts[FACT_COUNT] = {0};
    struct error error;
    if (poller->provider->read_facts(&poller->metadata, facts, &error)) {
        struct labels *labels = labels_of(facts);
        pthread_mutex_lock(&poller->lock);
        poller->labels = labels;
        pthread_mutex_unlock(&poller->lock);
        poller->labels_due = NEVER;
    } else {
        if (!poller->labels_retry && !stopped_within(poller, 0))
            log_warning("cannot read the cloud's labels from %s%s; still trying", poller->endpoint,
                        error.message);
        poller->labels_retry = millis_clamp(2 * poller->labels_retry, INTERVAL, LONGEST_RETRY);
        poller->labels_due = clock_now() + poller->labels_retry;
    }
    eventfd_write(poller->news_fd, 1);
    for (int i = 0; i < FACT_COUNT; i++)
        free(facts[i]);
}

static void ask_for_notice(struct poller *poller)
{
    struct preemption notice = {0};
    struct error error;
    if (!poller->provider->read_notice(&poller->metadata, &notice, &error)) {
        if (!poller->answers_owed && !stopped_within(poller, 0))
            log_warning("cannot read preemption notices from %s%s; still trying", poller->endpoint,
                        error.message);
        poller->answers_owed = ANSWERS_TO_RECOVER;
        free(notice.message);
        return;
    }
    if (poller->answers_owed && --poller->answers_owed == 0)
        log_info("preemption notices can be read from %s again", poller->endpoint);
    bool doubtful = notice.message && notice.deadline == NEVER;
    if (doubtful && !poller->doubted)
        log_warning("the time in the cloud's notice cannot be right, so it sets no deadline: %s",
                    notice.message);
    poller->doubted = notice.message && (doubtful || poller->doubted);

    pthread_mutex_lock(&poller->lock);
    free(poller->notice.message);
    poller->notice = notice;
    poller->answered = true;
    pthread_mutex_unlock(&poller->lock);
    eventfd_write(poller->news_fd, 1);
}

static void *run(void *argument)
{
    struct poller *poller = argument;
    millis next;
    do {
        next = clock_now() + INTERVAL;
        if (clock_now() >= poller->labels_due)
            ask_for_labels(poller);
        ask_for_notice(poller);
    } while (!stopped_within(poller, next - clock_now()));
    return NULL;
}

static void destroy(struct poller *poller)
{
    http_free(poller->metadata.http);
    free(poller->metadata.token);
    free(poller->metadata.machine);
    labels_unref(poller->labels);
    free(poller->notice.message);
    if (poller->stop_fd >= 0)
        close(poller->stop_fd);
    if (poller->news_fd >= 0)
        close(poller->news_fd);
    pthread_mutex_destroy(&poller->lock);
    free(poller->endpoint);
    free(poller);
}

static bool begin(struct poller *poller, struct error *error)
{
    poller->stop_fd = eventfd(0, EFD_CLOEXEC);
    poller->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (poller->stop_fd < 0 || poller->news_fd < 0)
        return FAIL_ERRNO(error, "cannot make a descriptor");
    poller->metadata.http = http_new(poller->endpoint, poller->stop_fd, error);
    return poller->metadata.http && thread_start(&poller->thread, run, poller, error);
}

struct poller *poller_start(const struct provider *provider, const char *endpoint,
                            struct error *error)
{
    struct poller *poller = NEW(struct poller);
    poller->provider = provider;
    poller->endpoint = xstrdup(endpoint);
    pthread_mutex_init(&poller->lock, NULL);
    if (begin(poller, error))
        return poller;
    destroy(poller);
    return NULL;
}

void poller_stop(struct poller *poller)
{
    eventfd_write(poller->stop_fd, 1);
    /* Only a look-up of the endpoint's name cannot be cancelled. It is left behind. */
    if (thread_join_within(poller->thread, STOP_WAIT))
        destroy(poller);
}

int poller_fd(const struct poller *poller)
{
    return poller->news_fd;
}

struct labels *poller_take_labels(struct poller *poller)
{
    pthread_mutex_lock(&poller->lock);
    struct labels *labels = poller->labels;
    poller->labels = NULL;
    pthread_mutex_unlock(&poller->lock);
    return labels;
}

bool poller_take_notice(struct poller *poller, struct preemption *notice)
{
    eventfd_read(poller->news_fd, &(eventfd_t){0});
    pthread_mutex_lock(&poller->lock);
    bool answered = poller->answered;
    *notice = poller->notice;
    poller->answered = false;
    poller->notice.message = NULL;
    pthread_mutex_unlock(&poller->lock);
    return answered;
}
