/* Watches, and lists of past events. */
#include "tests/unit/client/fixture.h"

static muster_watch *open_watch(const muster_request *request)
{
    muster_watch *watch = muster_watch_open(client, request, &error);
    assert_works(watch);
    return watch;
}

static void assert_end(muster_watch *watch)
{
    ck_assert(!muster_watch_next(watch, PATIENCE, &error) && !error);
    muster_watch_close(watch);
}

START_TEST(event_tells_all_about_itself)
{
    int64_t start = time_on(CLOCK_REALTIME);
    muster_watch *watch = start_watching();
    assert_fails(muster_watch_next(watch, 0, &error), MUSTER_TIMED_OUT, "nothing came");
    live_and_leave("a", "eu", "preempted");
    AUTO_EVENT muster_event *joined = take_event(watch, "joined", "a");
    AUTO_EVENT muster_event *died = take_event(watch, "died", "a");
    AUTO_TEXT char *cursor = muster_watch_cursor(watch);
    muster_watch_close(watch);

    ck_assert_int_eq(muster_event_seq(died), muster_event_seq(joined) + 1);
    ck_assert(muster_event_time(died) >= start &&
              muster_event_time(died) <= time_on(CLOCK_REALTIME));
    ck_assert_str_eq(muster_event_message(joined), "");
    ck_assert_str_eq(muster_event_message(died), "farewell");
    ck_assert_str_eq(muster_event_cursor(died), cursor);
    ck_assert_ptr_null(muster_event_snapshot(died, 0));
    AUTO_TEXT char *json = muster_event_json(died);
    assert_contains(json, cursor);
    assert_contains(json, "\"reason\": \"preempted\"");
}

START_TEST(past_events_end_and_can_be_taken_up_at_a_cursor)
{
    live_and_leave("a", "eu", NULL);
    live_and_leave("b", "us", NULL);
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_EVENTS);
    muster_request_set_selector(request, "zone=us");
    muster_watch *watch = open_watch(request);
    expect_event(watch, "head-started", NULL);
    AUTO_EVENT muster_event *joined = take_event(watch, "joined", "b");
    AUTO_TEXT char *cursor = muster_watch_cursor(watch);
    ck_assert_str_eq(cursor, muster_event_cursor(joined));
    expect_event(watch, "died", "b");
    assert_end(watch);

    muster_request_set_cursor(request, cursor);
    watch = open_watch(request);
    expect_event(watch, "died", "b");
    assert_end(watch);
    muster_request_set_until(request, 0);
    assert_end(open_watch(request));
}

START_TEST(snapshot_or_a_foreign_cursor_gives_a_reset)
{
    muster_member *b = join("b", "eu"), *a = join("a", "eu");
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_WATCH);
    if (_i)
        muster_request_set_cursor(request, "0123456789abcdef0123456789abcdef-1");
    else
        muster_request_set_snapshot(request, true);
    muster_watch *watch = open_watch(request);
    AUTO_EVENT muster_event *reset = take_event(watch, "reset", NULL);
    ck_assert_int_eq(muster_event_seq(reset), 0);
    ck_assert_str_eq(muster_node_name(muster_event_snapshot(reset, 0)), "a");
    ck_assert_str_eq(muster_node_name(muster_event_snapshot(reset, 1)), "b");
    ck_assert_ptr_null(muster_event_snapshot(reset, 2));
    expect_event(watch, "ready", NULL);
    muster_watch_close(watch);
    muster_member_close(a);
    muster_member_close(b);
}

START_TEST(descriptor_tells_of_deaths)
{
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_WATCH);
    muster_request_set_deaths_only(request, true);
    muster_watch *watch = open_watch(request);
    expect_event(watch, "ready", NULL);
    muster_fd_clear(client);
    live_and_leave("a", "eu", NULL);
    ck_assert_int_eq(poll(&(struct pollfd){muster_fd(client), POLLIN}, 1, PATIENCE), 1);
    expect_event(watch, "died", "a");
    muster_watch_close(watch);
}

static void relabel(muster_member *member, int number)
{
    char zone[16], selector[32];
    snprintf(zone, sizeof zone, "%d", number);
    snprintf(selector, sizeof selector, "zone=%d", number);
    muster_profile *profile = muster_profile_new("a");
    muster_profile_set_label(profile, "zone", zone);
    assert_works(muster_member_update(member, profile, &error));
    muster_profile_free(profile);
    muster_call *call = start_waiting(selector);
    assert_names(muster_call_result(call, &error), "a");
    muster_call_free(call);
}

/* Each change is a page of its own, so the watch runs out of credit long before it is read. */
START_TEST(unread_watch_misses_and_repeats_nothing_across_crashes)
{
    const int changes = 60;
    muster_member *member = join("a", "eu");
    muster_watch *watch = start_watching();
    for (int number = 1; number <= changes; number++) {
        relabel(member, number);
        if (number == 3 || number == changes / 2) {
            kill_head();
            start_head();
        }
    }

    int64_t seq = 0;
    int starts = 0;
    for (int seen = 0; seen < changes;) {
        AUTO_EVENT muster_event *event = muster_watch_next(watch, PATIENCE, &error);
        assert_works(event);
        const char *type = muster_event_type(event);
        if (strcmp(type, "ready") == 0)
            continue;
        ck_assert(seq == 0 || muster_event_seq(event) == seq + 1);
        seq = muster_event_seq(event);
        starts += strcmp(type, "head-started") == 0;
        if (strcmp(type, "updated") == 0)
            ck_assert_int_eq(strtol(muster_node_label(muster_event_node(event), "zone"), NULL, 10),
                             ++seen);
    }
    ck_assert_int_eq(starts, 2);
    muster_watch_close(watch);
    muster_member_close(member);
}

START_TEST(watch_ends_at_the_reconnect_timeout)
{
    kill_head();
    muster_options_set_reconnect_timeout(options, BRIEF);
    reconnect();
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_WATCH);
    muster_watch *watch = open_watch(request);
    for (int i = 0; i < 2; i++)
        assert_fails(muster_watch_next(watch, PATIENCE, &error), MUSTER_UNREACHABLE, "waited");
    ck_assert_ptr_null(muster_watch_cursor(watch));
    muster_watch_close(watch);
}

static void *expect_cancelled(void *watch)
{
    assert_fails(muster_watch_next(watch, MUSTER_NEVER, &error), MUSTER_CANCELLED, "cancelled");
    return NULL;
}

START_TEST(cancelling_wakes_the_reader)
{
    muster_watch *watch = start_watching();
    pthread_t reader = start_thread(expect_cancelled, watch);
    assert_names(muster_nodes(client, NULL, &error), "");
    muster_watch_cancel(watch);
    pthread_join(reader, NULL);
    muster_watch_close(watch);
}

void add_tests(TCase *tests)
{
    use_cluster(tests);
    tcase_add_test(tests, event_tells_all_about_itself);
    tcase_add_test(tests, past_events_end_and_can_be_taken_up_at_a_cursor);
    tcase_add_loop_test(tests, snapshot_or_a_foreign_cursor_gives_a_reset, 0, 2);
    tcase_add_test(tests, descriptor_tells_of_deaths);
    tcase_add_test(tests, unread_watch_misses_and_repeats_nothing_across_crashes);
    tcase_add_test(tests, watch_ends_at_the_reconnect_timeout);
    tcase_add_test(tests, cancelling_wakes_the_reader);
}
