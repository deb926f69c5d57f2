/* Requests that wait for a head which is away. */
#include <errno.h>
#include <malloc.h>

#include "tests/unit/client/fixture.h"

enum {
    QUEUE_LIMIT = 64 * 1024,
    /* More than the head takes at once. */
    MANY = 100,
};

static muster_call *calls[1024];
static size_t call_count;

/* The sanitizers have allocators of their own. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static int64_t memory_in_use(void)
{
    return (int64_t)(__sanitizer_get_current_allocated_bytes
                         ? __sanitizer_get_current_allocated_bytes()
                         : mallinfo2().uordblks);
}

static muster_call *start_listing(void)
{
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_NODES);
    return muster_start(client, request, &error);
}

static void fill_queue(void)
{
    kill_head();
    muster_options_set_queue_limit(options, QUEUE_LIMIT);
    muster_options_set_reconnect_timeout(options, MUSTER_NEVER);
    reconnect();
    while ((calls[call_count] = start_listing()))
        ck_assert_uint_lt(++call_count, COUNT(calls));
    assert_fails(false, MUSTER_QUEUE_FULL, "65536 bytes");
    ck_assert_uint_gt(call_count, QUEUE_LIMIT / 4096);
}

static void free_calls(void)
{
    while (call_count > 0)
        muster_call_free(calls[--call_count]);
}

START_TEST(full_queue_takes_no_more_memory)
{
    int64_t empty = memory_in_use();
    fill_queue();
    for (int i = 0; i < 10000; i++)
        assert_fails(start_listing(), MUSTER_QUEUE_FULL, "queue");
    ck_assert_int_lt(memory_in_use() - empty, 4 * QUEUE_LIMIT);
}

static void *list_nodes(void *unused)
{
    assert_names(muster_nodes(client, NULL, &error), "");
    return unused;
}

START_TEST(blocking_call_waits_for_room_and_nothing_is_lost)
{
    fill_queue();
    pthread_t blocked = start_thread(list_nodes, NULL);
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_NODES);
    muster_request_set_timeout(request, BRIEF);
    assert_fails(muster_run(client, request, &error), MUSTER_UNREACHABLE, "head");
    ck_assert_int_eq(pthread_tryjoin_np(blocked, NULL), EBUSY);

    start_head();
    pthread_join(blocked, NULL);
    for (size_t i = 0; i < call_count; i++)
        assert_names(muster_call_result(calls[i], &error), "");
}

START_TEST(blocking_call_behind_a_full_queue_keeps_its_reconnect_timeout)
{
    fill_queue();
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_NODES);
    muster_request_set_blocking(request, true);
    muster_call *behind = muster_start(client, request, &error);
    assert_works(behind);
    assert_fails(start_listing(), MUSTER_QUEUE_FULL, "queue");
    start_head();
    assert_names(muster_call_result(behind, &error), "");
    muster_call_free(behind);

    free_calls();
    kill_head();
    muster_options_set_queue_limit(options, 0);
    muster_options_set_reconnect_timeout(options, BRIEF);
    reconnect();
    calls[call_count++] = start_listing();
    assert_fails(muster_nodes(client, NULL, &error), MUSTER_UNREACHABLE, "head");
    ck_assert(muster_call_wait(calls[0], 0));
}

START_TEST(withdrawing_a_call_makes_room_at_once)
{
    int64_t empty = memory_in_use();
    fill_queue();
    for (int i = 0; i < 10000; i++) {
        muster_call_free(calls[0]);
        calls[0] = start_listing();
        assert_works(calls[0]);
    }
    ck_assert_int_lt(memory_in_use() - empty, 4 * QUEUE_LIMIT);
}

START_TEST(one_request_always_fits)
{
    muster_options_set_queue_limit(options, 0);
    reconnect();
    list_nodes(NULL);
}

/* Each rotation replaces the file, so it ends as the last one to take effect left it. */
START_TEST(requests_keep_their_order_across_a_crash)
{
    AUTO_REQUEST muster_request *request = muster_request_new(MUSTER_ROTATE);
    muster_request_set_role(request, "viewer");
    while (call_count < MANY)
        assert_works(calls[call_count++] = muster_start(client, request, &error));
    ck_assert(muster_call_wait(calls[0], PATIENCE));
    kill_head();
    start_head();

    AUTO_RESULT muster_result *last = muster_call_result(calls[MANY - 1], &error);
    assert_works(last);
    for (size_t i = 0; i < call_count; i++)
        ck_assert_msg(muster_call_wait(calls[i], 0), "call %zu was overtaken", i);
    char text[1024] = "";
    int file = open("head/viewer.join", O_RDONLY);
    ck_assert(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
    ck_assert_str_eq(muster_result_text(last), text);
}

void add_tests(TCase *tests)
{
    use_cluster(tests);
    tcase_add_checked_fixture(tests, NULL, free_calls);
    tcase_add_test(tests, full_queue_takes_no_more_memory);
    tcase_add_test(tests, blocking_call_waits_for_room_and_nothing_is_lost);
    tcase_add_test(tests, blocking_call_behind_a_full_queue_keeps_its_reconnect_timeout);
    tcase_add_test(tests, withdrawing_a_call_makes_room_at_once);
    tcase_add_test(tests, one_request_always_fits);
    tcase_add_test(tests, requests_keep_their_order_across_a_crash);
}
