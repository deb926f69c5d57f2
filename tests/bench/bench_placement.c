/* A query and a placement among 100,000 nodes, each against a plain scan of the same nodes. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/base/random.h"
#include "common/place/place.h"

enum {
    NODES = 100000,
    ROUNDS = 31,
    /* Calls in a row, of which the first finds the cache as the other method left it. */
    CALLS = 5,
};

/* Each term is common, and only the three together are rare: the hard case for an index. */
#define QUERY "zone=z1,gpu=g2,team=t3"

struct fleet {
    struct pool pool;
    struct host *hosts;
    struct wish *wish;
};

/* Returns a number on which the two methods must agree. */
typedef size_t method(const struct fleet *fleet);

static void add_host(struct fleet *fleet, int number, uint64_t *random)
{
    int zone = (int)random_between(random, 1, 4), gpu = (int)random_between(random, 1, 5);
    int team = (int)random_between(random, 1, 6), spot = (int)random_between(random, 0, 1);
    AUTO_FREE char *text = xasprintf("host=n%d,rack=r%d,os=linux,arch=amd64,zone=z%d,gpu=g%d,"
                                     "team=t%d,spot=%d",
                                     number, number / 40, zone, gpu, team, spot);
    AUTO_FREE char *load = xasprintf("cpu=%d", (int)random_between(random, 0, 64));
    struct labels *labels = labels_parse(text, NULL);
    struct resources *total = resources_parse("cpu=64,gpu=8,memory=512Gi", NULL);
    struct resources *taken = resources_parse(load, NULL);
    pool_add(&fleet->pool, &fleet->hosts[number], labels, total);
    host_take(&fleet->hosts[number], taken, +1);
    labels_unref(labels);
    resources_unref(total);
    resources_unref(taken);
}

static struct wish *make_wish(void)
{
    struct demand demand = {xstrdup(QUERY), .resources = resources_parse("cpu=8,gpu=1", NULL)};
    choice_list_add(&demand.prefer, "spot=1");
    struct wish *wish = wish_new(&demand, NULL);
    shape_clear(&demand_shape, &demand);
    return wish;
}

static size_t query_by_index(const struct fleet *fleet)
{
    host_list found = {0};
    pool_select(&fleet->pool, fleet->wish->selectors[0], &found);
    free(found.items);
    return found.count;
}

static size_t query_by_scan(const struct fleet *fleet)
{
    size_t count = 0;
    for (size_t i = 0; i < NODES; i++)
        count += selector_matches(fleet->wish->selectors[0], fleet->hosts[i].labels);
    return count;
}

static size_t place_by_index(const struct fleet *fleet)
{
    struct placement placement = place(&fleet->pool, fleet->wish);
    size_t chosen = (size_t)(placement.hosts.items[0] - fleet->hosts);
    free(placement.hosts.items);
    return chosen;
}

static size_t place_by_scan(const struct fleet *fleet)
{
    const struct wish *wish = fleet->wish;
    size_t chosen = 0;
    double least = 4;
    for (size_t i = 0; i < NODES; i++) {
        const struct host *host = &fleet->hosts[i];
        if (!selector_matches(wish->selectors[0], host->labels) ||
            !host_can_serve(&fleet->pool, host, wish))
            continue;
        double cost = host->load + (selector_matches(wish->prefer[0], host->labels) ? 0 : 2);
        if (cost < least) {
            least = cost;
            chosen = i;
        }
    }
    return chosen;
}

/* Processor time, which leaves out that given to other programs. */
static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}

static size_t time_calls(const struct fleet *fleet, method *run, double times[CALLS])
{
    size_t answer = 0;
    for (int i = 0; i < CALLS; i++) {
        double start = microseconds();
        answer = run(fleet);
        times[i] = microseconds() - start;
    }
    return answer;
}

static bool compare(const struct fleet *fleet, const char *what, method *index, method *scan)
{
    double quick[ROUNDS * CALLS], slow[ROUNDS * CALLS], cold[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t expected = time_calls(fleet, scan, &slow[round * CALLS]);
        if (time_calls(fleet, index, &quick[round * CALLS]) != expected) {
            fprintf(stderr, "the index and the scan disagree on the %s\n", what);
            return false;
        }
        cold[round] = quick[round * CALLS];
    }
    double by_index = median(quick, COUNT(quick)), by_scan = median(slow, COUNT(slow));
    printf("%-10s %8.1f %8.0f %7.0f %20.1f\n", what, by_index, by_scan, by_scan / by_index,
           median(cold, COUNT(cold)));
    return true;
}

int main(void)
{
    static struct host hosts[NODES];
    struct fleet fleet = {.hosts = hosts, .wish = make_wish()};
    uint64_t random = 1;
    pool_init(&fleet.pool);
    for (int i = 0; i < NODES; i++)
        add_host(&fleet, i, &random);

    printf("%s matches %zu of %d nodes. Medians, in microseconds:\n", QUERY, query_by_scan(&fleet),
           NODES);
    printf("%-10s %8s %8s %7s %20s\n", "", "index", "scan", "ratio", "index, after a scan");
    bool agreed = compare(&fleet, "query", query_by_index, query_by_scan) &&
                  compare(&fleet, "placement", place_by_index, place_by_scan);

    for (int i = 0; i < NODES; i++)
        pool_remove(&fleet.pool, &hosts[i]);
    pool_clear(&fleet.pool);
    wish_free(fleet.wish);
    return agreed ? EXIT_SUCCESS : EXIT_FAILURE;
}
