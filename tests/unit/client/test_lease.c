/* Placing work, holding it through the head's crash, and reading what the head lists. */
#include "tests/unit/client/fixture.h"

static muster_member *join_with_gpus(const char *name, double gpus)
{
    muster_profile *profile = muster_profile_new(name);
    muster_profile_set_label(profile, "gpu", "h100");
    muster_profile_set_resource(profile, "gpu", gpus);
    muster_member *member = muster_join(options, profile, &error);
    muster_profile_free(profile);
    muster_node_free(muster_member_wait(member, PATIENCE, &error));
    return member;
}

static muster_lease *ask_for(const char *selector, double gpus)
{
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_PLACE);
    muster_request_set_selector(request, selector);
    muster_request_set_resource(request, "gpu", gpus);
    muster_request_set_wait(request, MUSTER_NEVER);
    muster_lease *lease = muster_lease_open(client, request, &error);
    assert_works(lease);
    return lease;
}

static muster_result *run(muster_operation operation)
{
    AUTO_REQUEST muster_request *request = muster_request_new(operation);
    muster_result *result = muster_run(client, request, &error);
    assert_works(result);
    return result;
}

static double count_leases(const char *which)
{
    AUTO_RESULT muster_result *status = run(MUSTER_STATUS);
    return muster_result_number(status, "leases", which);
}

START_TEST(a_lease_outlives_the_head_and_ends_with_its_nodes_reason)
{
    muster_member *member = join_with_gpus("a", 8);
    muster_lease *lease = ask_for("gpu", 1);
    assert_names(muster_lease_next(lease, PATIENCE, &error), "a");
    kill_head();
    start_head();
    assert_names(muster_lease_next(lease, PATIENCE, &error), "a");
    ck_assert(count_leases("held") == 1);

    assert_works(muster_member_leave(member, "preempted", "回收 ☁", &error));
    for (muster_result *news; (news = muster_lease_next(lease, PATIENCE, &error));)
        muster_result_free(news);
    ck_assert_pstr_eq(muster_node_death_message(muster_error_node(error)), "回收 ☁");
    assert_fails(false, MUSTER_NODE_DIED, "node a was preempted (expected): 回收 ☁");
    muster_lease_close(lease);
    muster_member_close(member);
}

START_TEST(a_release_can_be_waited_for_in_slices)
{
    muster_member *member = join_with_gpus("a", 8);
    muster_lease *lease = ask_for("gpu", 1);
    assert_names(muster_lease_next(lease, PATIENCE, &error), "a");
    kill_head();
    assert_fails(muster_lease_release(lease, 0, &error), MUSTER_TIMED_OUT, "release");
    assert_fails(muster_lease_release(lease, BRIEF, &error), MUSTER_TIMED_OUT, "release");
    assert_fails(muster_lease_next(lease, 0, &error), MUSTER_CANCELLED, "");
    start_head();
    assert_works(muster_lease_release(lease, PATIENCE, &error));
    ck_assert(count_leases("held") == 0);
    assert_works(muster_lease_release(lease, 0, &error));
    muster_lease_close(lease);
    muster_member_close(member);
}

START_TEST(leases_and_waiting_requests_are_listed_in_full)
{
    muster_member *member = join_with_gpus("a", 2);
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_PLACE);
    muster_request_set_resource(request, "gpu", 1.5);
    muster_request_set_ttl(request, 3600000);
    AUTO_RESULT muster_result *placed = muster_run(client, request, &error);
    muster_lease *waiters[] = {ask_for("gpu", 1), ask_for("gpu=H100", 1)};
    wait_until(count_leases("waiting") == 2);

    AUTO_RESULT muster_result *list = run(MUSTER_LEASES);
    const muster_lease_info *held = muster_result_lease_info(list, 0);
    ck_assert_str_eq(muster_lease_info_id(held), muster_result_lease(placed, 0));
    ck_assert_str_eq(muster_lease_info_state(held), "held");
    ck_assert(muster_lease_info_detached(held) && !muster_lease_info_waiting(held));
    ck_assert_int_eq(muster_lease_info_expires(held) - muster_lease_info_since(held), 3600000);
    ck_assert_str_eq(muster_lease_info_resource_name(held, 0), "gpu");
    ck_assert(muster_lease_info_resource(held, "gpu") == 1.5 && muster_lease_info_count(held) == 1);
    ck_assert_str_eq(muster_lease_info_node_name(held, 0), "a");
    ck_assert_str_eq(muster_lease_info_node_id(held, 0),
                     muster_node_id(muster_result_node(placed, 0)));
    ck_assert(!muster_lease_info_node_id(held, 1) && !muster_lease_info_explanation(held));
    assert_contains(muster_lease_info_by(held), "@");

    ck_assert_str_eq(muster_lease_info_waiting(muster_result_lease_info(list, 1)), "busy");
    const muster_lease_info *hopeless = muster_result_lease_info(list, 2);
    ck_assert_str_eq(muster_lease_info_waiting(hopeless), "impossible");
    ck_assert_str_eq(muster_lease_info_selector(hopeless), "gpu=H100");
    ck_assert(!muster_lease_info_detached(hopeless) && !muster_lease_info_expires(hopeless));
    AUTO_TEXT char *why = muster_lease_info_explanation(hopeless);
    assert_contains(why, "h100");
    AUTO_TEXT char *json = muster_lease_info_json(hopeless);
    assert_contains(json, "\"waiting\": \"impossible\"");
    ck_assert_ptr_null(muster_result_lease_info(list, 3));

    for (size_t i = 0; i < COUNT(waiters); i++)
        muster_lease_close(waiters[i]);
    ck_assert(count_leases("waiting") == 0);
    muster_member_close(member);
}

static muster_result *select_by(const char *const keys[], const char *const values[], size_t count)
{
    AUTO_TEXT char *selector = muster_selector_of_map(keys, values, count);
    return muster_nodes(client, selector, &error);
}

START_TEST(a_map_is_a_selector)
{
    muster_member *a = join("a", "eu"), *b = join("b", "us");
    const char *keys[] = {"zone", "muster/name"};
    assert_names(select_by(NULL, NULL, 0), "ab");
    assert_names(select_by(keys, (const char *[]){"in(eu,us)", "!a"}, 2), "b");
    assert_fails(select_by(keys, (const char *[]){"eu\", \"x\": \"y"}, 1), MUSTER_INVALID, "zone");
    assert_fails(select_by(keys, (const char *[]){"\xff"}, 1), MUSTER_INVALID, "zone");
    muster_member_close(a);
    muster_member_close(b);
}

void add_tests(TCase *tests)
{
    use_cluster(tests);
    tcase_add_test(tests, a_lease_outlives_the_head_and_ends_with_its_nodes_reason);
    tcase_add_test(tests, a_release_can_be_waited_for_in_slices);
    tcase_add_test(tests, leases_and_waiting_requests_are_listed_in_full);
    tcase_add_test(tests, a_map_is_a_selector);
}
