/* Runs any seed or range of seeds. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/checks/truth.h"
#include "tests/sim/seed.h"

static const char usage[] = "Usage: simulate SEED          runs one seed, and prints its trace\n"
                            "       simulate FIRST LAST    runs a range, and prints its failures\n";

static char last_words[48];

static void on_crash(int signal)
{
    (void)!write(STDOUT_FILENO, last_words, strlen(last_words));
    raise(signal);
}

static void name_the_seed_on(int signal)
{
    /* A sanitizer's own handler tells more. With abort_on_error=1 it ends in ours. */
    struct sigaction old;
    if (sigaction(signal, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(signal, &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_RESETHAND},
                  NULL);
}

static bool parse_seed(const char *text, uint64_t *seed)
{
    char *end;
    errno = 0;
    *seed = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && !*end && !errno && *seed < UINT64_MAX;
}

struct tally {
    uint64_t failures;
    millis time;
    size_t events;
    size_t verdicts[REASON_COUNT];
};

static void add_up(struct tally *tally, const struct world *world)
{
    tally->failures += world->broken != NULL;
    tally->time += world->now;
    tally->events += world->truth->log_count;
    for (size_t i = 0; i < world->truth->log_count; i++) {
        const struct node *node = world->truth->log[i].event->node;
        if (node && node->death)
            tally->verdicts[node->death->reason]++;
    }
}

static void print_tally(const struct tally *tally, uint64_t seeds)
{
    printf("%" PRIu64 " of %" PRIu64 " seeds failed; %" PRId64 " simulated minutes, %zu events\n",
           tally->failures, seeds, tally->time / MINUTE, tally->events);
    for (int reason = REASON_STOPPED; reason < REASON_COUNT; reason++)
        printf("%s %zu%s", reason_names[reason], tally->verdicts[reason],
               reason + 1 < REASON_COUNT ? ", " : "\n");
}

int main(int argc, char **argv)
{
    uint64_t first, last;
    if (argc < 2 || argc > 3 || !parse_seed(argv[1], &first) ||
        !parse_seed(argv[argc - 1], &last) || last < first) {
        fputs(usage, stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    name_the_seed_on(SIGABRT);
    name_the_seed_on(SIGSEGV);

    struct tally tally = {0};
    for (uint64_t seed = first; seed <= last; seed++) {
        snprintf(last_words, sizeof last_words, "seed %" PRIu64 ": crash\n", seed);
        struct world *world = seed_run(seed, argc == 2);
        if (world->broken)
            printf("seed %" PRIu64 ": %s: %s\n", seed, world->broken, world->complaint);
        add_up(&tally, world);
        world_free(world);
    }
    print_tally(&tally, last - first + 1);
    return tally.failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
