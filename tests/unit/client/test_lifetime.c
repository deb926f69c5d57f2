/* Shutting down under other threads, forking, and waits that are taken up again. */
#include <sys/stat.h>

#include "tests/unit/client/fixture.h"

static void *wait_for_a_node(void *unused)
{
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_WAIT);
    assert_fails(muster_run(client, request, &error), MUSTER_CANCELLED, "closed");
    return unused;
}

static void *wait_for_an_event(void *watch)
{
    assert_fails(muster_watch_next(watch, MUSTER_NEVER, &error), MUSTER_CANCELLED, "closed");
    return NULL;
}

START_TEST(shutdown_gets_every_thread_out)
{
    muster_watch *watch = start_watching();
    pthread_t threads[] = {start_thread(wait_for_a_node, NULL), start_thread(wait_for_a_node, NULL),
                           start_thread(wait_for_an_event, watch)};
    assert_names(muster_nodes(client, NULL, &error), "");
    muster_shutdown(client);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    muster_shutdown(client);
    assert_fails(muster_nodes(client, NULL, &error), MUSTER_CANCELLED, "closed");
    assert_fails(muster_backup(client, "backup", &error), MUSTER_CANCELLED, "closed");
    muster_watch_close(watch);
}

static void *wait_to_join(void *member)
{
    assert_fails(muster_member_wait(member, MUSTER_NEVER, &error), MUSTER_CANCELLED, "closed");
    return NULL;
}

START_TEST(shutdown_ends_a_member_that_has_not_joined)
{
    kill_head();
    muster_profile *profile = muster_profile_new("a");
    muster_member *member = muster_join(options, profile, &error);
    pthread_t thread = start_thread(wait_to_join, member);
    muster_shutdown(muster_member_client(member));
    pthread_join(thread, NULL);
    assert_fails(muster_member_update(member, profile, &error), MUSTER_CANCELLED, "closed");
    assert_fails(muster_member_leave(member, NULL, NULL, &error), MUSTER_CANCELLED, "closed");
    muster_member_close(member);
    muster_profile_free(profile);
}

START_TEST(a_release_after_shutdown_does_not_claim_success)
{
    muster_member *member = join("a", "z");
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_PLACE);
    muster_lease *held = muster_lease_open(client, request, &error);
    muster_lease *released = muster_lease_open(client, request, &error);
    assert_names(muster_lease_next(held, PATIENCE, &error), "a");
    assert_works(muster_lease_release(released, PATIENCE, &error));
    muster_shutdown(client);
    assert_fails(muster_lease_release(held, PATIENCE, &error), MUSTER_CANCELLED, "closed");
    reconnect();
    assert_fails(muster_lease_release(held, PATIENCE, &error), MUSTER_CANCELLED, "closed");
    assert_works(muster_lease_release(released, PATIENCE, &error));
    muster_lease_close(held);
    muster_lease_close(released);
    muster_member_close(member);
}

static bool is_refused(bool worked)
{
    return !worked && muster_error_code(error) == MUSTER_FORKED &&
           strstr(muster_error_message(error), "connect after the fork");
}

START_TEST(a_forked_child_gets_errors_and_harms_nothing)
{
    muster_member *member = join("a", "z");
    muster_watch *watch = start_watching();
    muster_call *call = start_waiting("zone=y");
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_PLACE);
    muster_lease *lease = muster_lease_open(client, request, &error);
    muster_result_free(muster_lease_next(lease, PATIENCE, &error));
    muster_profile *profile = muster_profile_new("b");

    pid_t child = fork();
    if (child == 0) {
        bool refused = is_refused(muster_connect(options, &error)) &&
                       is_refused(muster_join(options, profile, &error)) &&
                       is_refused(muster_nodes(client, NULL, &error)) &&
                       is_refused(muster_backup(client, "backup", &error)) &&
                       is_refused(muster_call_result(call, &error)) &&
                       is_refused(muster_watch_next(watch, MUSTER_NEVER, &error)) &&
                       is_refused(muster_lease_next(lease, MUSTER_NEVER, &error)) &&
                       is_refused(muster_lease_release(lease, MUSTER_NEVER, &error)) &&
                       is_refused(muster_member_wait(member, MUSTER_NEVER, &error)) &&
                       is_refused(muster_member_update(member, profile, &error)) &&
                       is_refused(muster_member_leave(member, NULL, NULL, &error)) &&
                       muster_call_wait(call, MUSTER_NEVER) && muster_stale(client) >= 0;
        muster_call_free(call);
        muster_watch_close(watch);
        muster_lease_close(lease);
        muster_member_close(member);
        muster_close(client);
        _exit(refused ? 0 : 1);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);

    muster_member_close(join("b", "y"));
    expect_event(watch, "joined", "b");
    assert_names(muster_call_result(call, &error), "b");
    AUTO_RESULT muster_result *left = muster_nodes(client, NULL, &error);
    ck_assert_int_eq(muster_node_leases(muster_result_node(left, 0)), 1);
    muster_profile_free(profile);
    muster_call_free(call);
    muster_watch_close(watch);
    muster_lease_close(lease);
    muster_member_close(member);
}

START_TEST(a_goodbye_can_be_waited_for_in_slices)
{
    muster_member *member = join("a", "z");
    signal_head(SIGSTOP);
    assert_fails(muster_member_leave_within(member, "preempted", "first", 0, &error),
                 MUSTER_TIMED_OUT, "goodbye");
    kill(head.pid, SIGCONT);
    assert_works(muster_member_leave_within(member, "idle", "second", PATIENCE, &error));
    muster_member_close(member);

    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_DEATHS);
    AUTO_RESULT muster_result *deaths = muster_run(client, request, &error);
    ck_assert_str_eq(muster_node_death_message(muster_result_node(deaths, 0)), "first");
}

START_TEST(a_backup_can_be_driven_by_an_event_loop_or_abandoned)
{
    live_and_leave("a", "z", "stopped");
    kill_head();
    muster_download *abandoned = muster_download_open(client, "abandoned", &error);
    muster_download *download = muster_download_open(client, "backup", &error);
    assert_fails(muster_download_wait(abandoned, BRIEF, &error), MUSTER_TIMED_OUT, "");
    muster_download_close(abandoned);

    start_head();
    while (!muster_download_wait(download, 0, &error)) {
        assert_fails(false, MUSTER_TIMED_OUT, "");
        ck_assert(poll(&(struct pollfd){muster_fd(client), POLLIN}, 1, PATIENCE) == 1);
        muster_fd_clear(client);
    }
    assert_works(muster_download_wait(download, 0, &error));
    muster_download_close(download);
    struct stat file;
    ck_assert(stat("backup", &file) == 0 && file.st_size > 0 && (file.st_mode & 077) == 0);
    ck_assert(stat("abandoned", &file) < 0);
}

static bool take_line_with(const char *part, muster_level *level)
{
    AUTO_TEXT char *line = muster_log_next(client, level);
    return line && strstr(line, part);
}

START_TEST(the_log_is_kept_only_if_asked)
{
    kill_head();
    ck_assert_ptr_null(muster_log_next(client, NULL));
    muster_options_set_keep_log(options, true);
    reconnect();
    muster_level level;
    wait_until(take_line_with("cannot reach the head", &level));
    ck_assert_int_eq(level, MUSTER_LOG_WARNING);
    start_head();
    wait_until(take_line_with("connected to the head", &level));
    ck_assert_int_eq(level, MUSTER_LOG_INFO);
    kill_head();
}

void add_tests(TCase *tests)
{
    use_cluster(tests);
    tcase_add_test(tests, shutdown_gets_every_thread_out);
    tcase_add_test(tests, shutdown_ends_a_member_that_has_not_joined);
    tcase_add_test(tests, a_release_after_shutdown_does_not_claim_success);
    tcase_add_test(tests, a_forked_child_gets_errors_and_harms_nothing);
    tcase_add_test(tests, a_goodbye_can_be_waited_for_in_slices);
    tcase_add_test(tests, a_backup_can_be_driven_by_an_event_loop_or_abandoned);
    tcase_add_test(tests, the_log_is_kept_only_if_asked);
}
