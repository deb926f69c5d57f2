#include "common/net/net.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/thread.h"
#include "common/net/stream.h"

#include <nng/supplemental/tls/tls.h>

/* The table costs the kernel 8 bytes a descriptor, and the hard limit may be a billion. */
enum {
    TABLE_SIZE = 65536
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool started, is_server;
/* The certificate last pinned, kept parsed: a process nearly always knows only one. */
static char *pinned_text;
static nng_tls_config *pinned;

size_t net_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

size_t net_prepare_server(void)
{
    is_server = true;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    /* Once there are threads, each doubling of the table stalls accept() for an RCU period. */
    size_t allowed = net_descriptor_limit();
    int low = open("/", O_PATH | O_CLOEXEC);
    if (low >= 0) {
        int high = fcntl(low, F_DUPFD_CLOEXEC, allowed < TABLE_SIZE ? allowed - 1 : TABLE_SIZE - 1);
        if (high >= 0)
            close(high);
        close(low);
    }
    return allowed;
}

/*
 * Each frame wakes two of nng's threads. As batch threads they do not cut in on the loop when they
 * share its core, and so each takes several frames at a time. They inherit the policy.
 */
static void swap_policy(int from, int to)
{
    if (is_server && sched_getscheduler(0) == from)
        sched_setscheduler(0, to, &(struct sched_param){0});
}

static int start_nng(void)
{
#if NNG_MINOR_VERSION >= 7
    /* Callbacks only post, names are resolved elsewhere, and nothing expires. */
    nng_init_set_parameter(NNG_INIT_NUM_TASK_THREADS, 2);
    nng_init_set_parameter(NNG_INIT_NUM_EXPIRE_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_POLLER_THREADS, 1);
    nng_init_set_parameter(NNG_INIT_NUM_RESOLVER_THREADS, 1);
#endif
    /* nng starts all its threads in the first call that needs any. */
    sigset_t before = signals_block();
    int policy = sched_getscheduler(0);
    swap_policy(SCHED_OTHER, SCHED_BATCH);
    nng_aio *aio = NULL;
    int cause = nng_aio_alloc(&aio, NULL, NULL);
    nng_aio_free(aio);
    swap_policy(SCHED_BATCH, policy);
    signals_restore(&before);
    return cause;
}

bool net_start(struct error *error)
{
    pthread_mutex_lock(&lock);
    int cause = started ? 0 : start_nng();
    started = cause == 0;
    pthread_mutex_unlock(&lock);
    return cause == 0 || FAIL(error, ERROR_FAILED, "cannot start nng: %s", nng_strerror(cause));
}

static void forget_pin(void)
{
    if (pinned)
        nng_tls_config_free(pinned);
    pinned = NULL;
    replace_text(&pinned_text, NULL);
}

static int parse_pin(const char *certificate)
{
    forget_pin();
    int cause = nng_tls_config_alloc(&pinned, NNG_TLS_MODE_CLIENT);
    /*
     * mbedTLS 3 runs TLS 1.3 on one table of keys for the whole process, which its default build
     * does not lock. Two handshakes at once then spoil each other, and a good head is refused.
     */
    if (!cause)
        cause = nng_tls_config_version(pinned, NNG_TLS_1_2, NNG_TLS_1_2);
    if (!cause)
        cause = nng_tls_config_ca_chain(pinned, certificate, NULL);
    if (!cause)
        cause = nng_tls_config_auth_mode(pinned, NNG_TLS_AUTH_MODE_REQUIRED);
    if (!cause)
        cause = nng_tls_config_server_name(pinned, CERTIFICATE_NAME);
    if (!cause)
        pinned_text = xstrdup(certificate);
    return cause;
}

int net_pin(nng_stream_dialer *dialer, const char *certificate)
{
    pthread_mutex_lock(&lock);
    int cause = pinned_text && strcmp(pinned_text, certificate) == 0 ? 0 : parse_pin(certificate);
    if (!cause)
        cause = nng_stream_dialer_set_ptr(dialer, NNG_OPT_TLS_CONFIG, pinned);
    pthread_mutex_unlock(&lock);
    return cause;
}

void net_shutdown(void)
{
    pthread_mutex_lock(&lock);
    forget_pin();
    if (started)
        nng_fini();
    started = false;
    pthread_mutex_unlock(&lock);
}
