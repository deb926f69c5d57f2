/* Blocking and asynchronous requests. */
#include "tests/unit/client/fixture.h"

static muster_result *run(const muster_request *request)
{
    return muster_run(client, request, &error);
}

START_TEST(nodes_come_by_name_and_follow_the_filters)
{
    muster_member *b = join("b", "eu"), *a = join("a", "us");
    live_and_leave("d", "eu", NULL);
    live_and_leave("c", "eu", "preempted");
    assert_names(muster_nodes(client, NULL, &error), "ab");
    assert_names(muster_nodes(client, "{\"zone\": \"!us\"}", &error), "b");
    assert_names(muster_nodes(client, "zone=mars", &error), "");

    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_NODES);
    muster_request_set_all(request, true);
    assert_names(run(request), "abcd");
    muster_request_set_state(request, "dead");
    assert_names(run(request), "cd");
    muster_request_set_missing(request, true);
    assert_names(run(request), "d");
    muster_member_close(a);
    muster_member_close(b);
}

START_TEST(deaths_come_newest_first_and_follow_the_filters)
{
    live_and_leave("a", "eu", "crashed");
    live_and_leave("b", "eu", "idle");
    live_and_leave("c", "us", NULL);
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_DEATHS);
    assert_names(run(request), "cba");
    muster_request_set_count(request, 2);
    assert_names(run(request), "cb");
    muster_request_set_reason(request, "idle");
    assert_names(run(request), "b");
    muster_request_set_reason(request, NULL);
    muster_request_set_unexpected(request, true);
    assert_names(run(request), "a");
    muster_request_set_since(request, time_on(CLOCK_REALTIME) + PATIENCE);
    assert_names(run(request), "");
}

START_TEST(status_is_json)
{
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_STATUS);
    AUTO_RESULT muster_result *result = run(request);
    assert_works(result);
    AUTO_TEXT char *json = muster_result_json(result);
    assert_contains(json, "\"healthy\": true");
    assert_contains(json, muster_version());
    ck_assert_str_eq(muster_result_text(result), "");
}

START_TEST(errors_are_typed)
{
    AUTO_REQUEST muster_request *node = muster_request_new(MUSTER_NODE);
    muster_request_set_node(node, "nobody");
    ck_assert(!muster_run(client, node, NULL) && !run(node));
    ck_assert_str_eq(muster_error_name(error), "not-found");
    assert_fails(false, MUSTER_NOT_FOUND, "nobody");

    AUTO_REQUEST muster_request *wait = muster_request_new(MUSTER_WAIT);
    muster_request_set_timeout(wait, BRIEF);
    assert_fails(run(wait), MUSTER_TIMED_OUT, "gave up after 300ms");
    assert_fails(muster_backup(client, "none/backup", &error), MUSTER_FAILED, "none/backup");

    muster_options_set_join(options, "head/viewer.join");
    reconnect();
    assert_fails(muster_backup(client, "backup", &error), MUSTER_REFUSED, "admin.join");
    ck_assert(access("backup", F_OK) != 0);
}

START_TEST(backup_is_for_its_owner_alone)
{
    struct stat status;
    assert_works(muster_backup(client, "backup", &error));
    ck_assert(stat("backup", &status) == 0 && status.st_size > 0);
    ck_assert_int_eq(status.st_mode & 0777, 0600);
}

START_TEST(replaced_secret_is_refused)
{
    ck_assert(link("head/viewer.join", "old.join") == 0);
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_ROTATE);
    muster_request_set_role(request, "viewer");
    muster_request_set_grace(request, _i ? MUSTER_NEVER : 0);
    assert_names(run(request), "");
    muster_options_set_join(options, "old.join");
    reconnect();
    if (_i)
        assert_names(muster_nodes(client, NULL, &error), "");
    else
        assert_fails(muster_nodes(client, NULL, &error), MUSTER_REFUSED, "rotated");
}

START_TEST(descriptor_tells_of_a_finished_call)
{
    muster_call *call = start_waiting("zone=eu");
    ck_assert(!muster_call_wait(call, BRIEF));
    struct pollfd fd = {muster_fd(client), POLLIN};
    muster_fd_clear(client);
    muster_member *member = join("a", "eu");
    do {
        ck_assert_int_eq(poll(&fd, 1, PATIENCE), 1);
        muster_fd_clear(client);
    } while (!muster_call_wait(call, 0));
    wait_until((muster_fd_clear(client), poll(&fd, 1, 0) == 0));

    /* A call that has finished keeps its result. */
    assert_names(muster_call_result(call, &error), "a");
    muster_call_cancel(call);
    assert_names(muster_call_result(call, &error), "a");
    muster_call_free(call);
    muster_member_close(member);
}

START_TEST(each_call_gets_the_whole_reconnect_timeout)
{
    kill_head();
    muster_options_set_reconnect_timeout(options, BRIEF);
    reconnect();
    for (int i = 0; i < 2; i++) {
        int64_t start = time_on(CLOCK_BOOTTIME);
        assert_fails(muster_nodes(client, NULL, &error), MUSTER_UNREACHABLE, "waited");
        ck_assert_int_ge(time_on(CLOCK_BOOTTIME) - start, BRIEF);
    }
    ck_assert_int_ge(muster_stale(client), 2 * BRIEF);

    start_head();
    wait_until(muster_stale(client) == -1);
    assert_names(muster_nodes(client, NULL, &error), "");
}

START_TEST(call_outlasts_a_head_that_is_killed)
{
    muster_call *call = start_waiting("zone=eu");
    assert_names(muster_nodes(client, NULL, &error), ""); /* so the head has the wait too */
    kill_head();
    ck_assert(!muster_call_wait(call, 0));
    start_head();
    muster_member *member = join("a", "eu");
    assert_names(muster_call_result(call, &error), "a");
    muster_call_free(call);
    muster_member_close(member);
}

static void *expect_cancelled(void *call)
{
    assert_fails(muster_call_result(call, &error), MUSTER_CANCELLED, "cancelled");
    return NULL;
}

START_TEST(cancelling_wakes_whoever_waits_and_frees_the_place)
{
    /* More than may be open at once, here or at the head. */
    for (int i = 0; i < 100; i++) {
        muster_call *call = start_waiting(NULL);
        pthread_t waiter = start_thread(expect_cancelled, call);
        assert_names(muster_nodes(client, NULL, &error), "");
        muster_call_cancel(call);
        pthread_join(waiter, NULL);
        muster_call_free(call);
    }
}

START_TEST(waits_leave_room_for_other_requests)
{
    muster_call *calls[49];
    for (size_t i = 0; i < COUNT(calls); i++)
        calls[i] = start_waiting(NULL);
    assert_fails(muster_call_result(calls[48], &error), MUSTER_REFUSED, "at most 48");
    assert_names(muster_nodes(client, NULL, &error), "");
    ck_assert(!muster_call_wait(calls[47], 0));
    for (size_t i = 0; i < COUNT(calls); i++)
        muster_call_free(calls[i]);
}

/* The bits of `_i`: the client is closed first; the head is away. */
START_TEST(client_and_its_calls_close_in_either_order)
{
    muster_watch *watch = start_watching();
    muster_call *call = start_waiting(NULL);
    if (_i & 2)
        kill_head();
    if (_i & 1) {
        muster_close(client);
        client = NULL;
        ck_assert(muster_call_wait(call, 0));
        assert_fails(muster_call_result(call, &error), MUSTER_CANCELLED, "closed");
        assert_fails(muster_watch_next(watch, 0, &error), MUSTER_CANCELLED, "closed");
    }
    muster_call_free(call);
    muster_watch_close(watch);
}

static void *keep_asking(void *selector)
{
    for (int i = 0; i < 50; i++) {
        muster_call *abandoned = start_waiting("zone=mars");
        assert_names(muster_nodes(client, selector, &error), strstr(selector, "eu") ? "a" : "b");
        muster_call_free(abandoned);
    }
    return NULL;
}

START_TEST(many_threads_each_get_their_own_answers)
{
    static char selectors[][8] = {"zone=eu", "zone=us"};
    muster_member *a = join("a", "eu"), *b = join("b", "us");
    pthread_t threads[12];
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(keep_asking, selectors[i % 2]);
    kill_head();
    start_head();
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    muster_member_close(a);
    muster_member_close(b);
}

void add_tests(TCase *tests)
{
    use_cluster(tests);
    tcase_add_test(tests, nodes_come_by_name_and_follow_the_filters);
    tcase_add_test(tests, deaths_come_newest_first_and_follow_the_filters);
    tcase_add_test(tests, status_is_json);
    tcase_add_test(tests, errors_are_typed);
    tcase_add_test(tests, backup_is_for_its_owner_alone);
    tcase_add_loop_test(tests, replaced_secret_is_refused, 0, 2);
    tcase_add_test(tests, descriptor_tells_of_a_finished_call);
    tcase_add_test(tests, each_call_gets_the_whole_reconnect_timeout);
    tcase_add_test(tests, call_outlasts_a_head_that_is_killed);
    tcase_add_test(tests, cancelling_wakes_whoever_waits_and_frees_the_place);
    tcase_add_test(tests, waits_leave_room_for_other_requests);
    tcase_add_loop_test(tests, client_and_its_calls_close_in_either_order, 0, 4);
    tcase_add_test(tests, many_threads_each_get_their_own_answers);
}
