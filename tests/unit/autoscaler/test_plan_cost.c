/* The planner against brute force on small cases, and its bound on large ones. */
#include "common/base/random.h"
#include "tests/unit/autoscaler/scene.h"

enum {
    CASES = 1000,
    GROUPS = 3,
    MOST_REQUESTS = 6,
    CROWD = 10000,
};

static const char *const names[MOST_GROUPS] = {"a", "b", "c", "d", "e", "f", "g", "h"};

/* A case in plain numbers. A request's `allowed` has a bit for each group. */
static int capacity[GROUPS];
static struct {
    int size, allowed;
} requests[MOST_REQUESTS];
static struct {
    int group, left;
} bins[MOST_REQUESTS];

/* Tries request `at` in every bin so far, and in a new one of every group. */
static int64_t cheapest(size_t at, size_t bin_count)
{
    if (at == scene.waiting.count)
        return 0;
    int64_t best = INT32_MAX;
    for (size_t way = 0; way < bin_count + GROUPS; way++) {
        bool is_new = way >= bin_count;
        size_t bin = is_new ? bin_count : way;
        if (is_new) {
            bins[bin].group = (int)(way - bin_count);
            bins[bin].left = capacity[bins[bin].group];
        }
        size_t alike = 0;
        for (size_t i = 0; i < bin_count + is_new; i++)
            alike += bins[i].group == bins[bin].group;
        const struct plan_group *group = &groups[bins[bin].group];
        if (alike > group->max || bins[bin].left < requests[at].size ||
            !(requests[at].allowed >> bins[bin].group & 1))
            continue;
        bins[bin].left -= requests[at].size;
        int64_t cost = (is_new ? group->cost : 0) + cheapest(at + 1, bin_count + is_new);
        bins[bin].left += requests[at].size;
        best = cost < best ? cost : best;
    }
    return best;
}

enum family {
    EQUAL_SIZES,
    WHOLE_NODES,
    MIXED
};

static void draw_case(enum family family, uint64_t seed)
{
    reset_scene();
    for (int i = 0; i < GROUPS; i++) {
        capacity[i] = family == WHOLE_NODES ? 1 : (int)random_between(&seed, 3, 8);
        AUTO_FREE char *resources = xasprintf("cpu=%d", capacity[i]);
        int64_t cost = random_between(&seed, 1, 20);
        add_group(names[i], "", resources, cost,
                  family == MIXED ? MOST_REQUESTS : (size_t)random_between(&seed, 1, 3));
    }
    int size = family == WHOLE_NODES ? 1 : (int)random_between(&seed, 1, 4);
    for (int64_t i = 0, count = random_between(&seed, 1, MOST_REQUESTS); i < count; i++) {
        requests[i].size = family == MIXED ? (int)random_between(&seed, 1, 5) : size;
        int allowed = requests[i].allowed =
            family == EQUAL_SIZES ? 7 : (int)random_between(&seed, 1, 7);
        AUTO_FREE char *resources = xasprintf("cpu=%d", requests[i].size);
        AUTO_FREE char *selector = xasprintf(LABEL_GROUP " in (%s,%s,%s)", allowed & 1 ? "a" : "x",
                                             allowed & 2 ? "b" : "y", allowed & 4 ? "c" : "z");
        add_request(selector, resources, 1);
    }
}

static size_t unserved_count(void)
{
    size_t count = 0;
    for (size_t i = 0; i < OBSTACLE_COUNT; i++)
        count += plan.unserved[i].count;
    return count;
}

START_TEST(it_agrees_with_brute_force)
{
    int possible = 0, exact = 0;
    for (uint64_t seed = 0; seed < CASES; seed++) {
        draw_case(_i, seed);
        make_plan();
        int64_t least = cheapest(0, 0), cost = 0;
        ck_assert_msg((least < INT32_MAX) == (unserved_count() == 0), "seed %d", (int)seed);
        if (least == INT32_MAX)
            continue;
        for (size_t i = 0; i < plan.launch_count; i++) {
            cost += plan.launches[i].group->cost;
            add_start(plan.launches[i].group);
        }
        ck_assert_msg(cost >= least && cost <= (_i == MIXED ? 2 * least : least),
                      "seed %d: %d, where %d would do", (int)seed, (int)cost, (int)least);
        possible++;
        exact += cost == least;
        /* The next look finds those machines starting. */
        assert_plan("");
    }
    printf("family %d: the cheapest in %d of %d cases\n", _i, exact, possible);
    ck_assert_int_gt(possible, CASES / 2);
    ck_assert_int_ge(exact * 100, possible * 90);
}

static void add_sized_groups(void)
{
    for (int i = 0; i < MOST_GROUPS; i++) {
        AUTO_FREE char *resources = xasprintf("cpu=%d", 1 << i);
        add_group(names[i], "", resources, (i == 4 ? 9 : 10) << i, CROWD);
    }
}

START_TEST(a_crowd_of_one_kind_gets_the_best_value)
{
    add_sized_groups();
    for (int i = 0; i < CROWD; i++)
        add_request("", "cpu=1", 1);
    make_plan();
    ck_assert_uint_eq(plan.launch_count, CROWD / 16);
    for (size_t i = 0; i < plan.launch_count; i++)
        ck_assert_ptr_eq(plan.launches[i].group, &groups[4]);
}

START_TEST(a_crowd_of_many_kinds_takes_bounded_effort)
{
    add_sized_groups();
    for (int i = 0; i < CROWD; i++) {
        AUTO_FREE char *selector = xasprintf("job!=%d", i);
        add_request(selector, "cpu=100", 1);
    }
    make_plan();
    ck_assert_uint_le(plan.effort, 50000000);
    ck_assert_uint_gt(plan.launch_count, CROWD / 10);
    assert_unserved(OBSTACLE_UNSEEN, CROWD - plan.launch_count);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, reset_scene, reset_scene);
    tcase_add_loop_test(tests, it_agrees_with_brute_force, EQUAL_SIZES, MIXED + 1);
    tcase_add_test(tests, a_crowd_of_one_kind_gets_the_best_value);
    tcase_add_test(tests, a_crowd_of_many_kinds_takes_bounded_effort);
}
