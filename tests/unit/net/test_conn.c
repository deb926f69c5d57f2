#include <dirent.h>
#include <signal.h>
#include <stdio.h>

#include "common/base/files.h"
#include "tests/unit/net/peers.h"

static struct listener *listener;

static void set_up(void)
{
    open_peers();
    listener = listener_open(loop, &server_address, serve, NULL, NULL);
    ck_assert_ptr_nonnull(listener);
}

static void tear_down(void)
{
    free_peers();
    listener_close(listener);
    close_loop();
}

START_TEST(frames_of_every_size_make_the_round_trip)
{
    server_reaction = echo;
    struct peer *client = dial(&server_address, NULL);
    for (size_t size = 1; size <= LIMIT_FRAME; size *= 4) {
        assert_echoes(client, size);
        if (size > 4)
            assert_echoes(client, size - 4);
    }
    ck_assert_int_eq(client->opened, 1);
    ck_assert_int_eq(served[0]->opened, 0);
}
END_TEST

START_TEST(frames_are_found_however_the_bytes_are_cut)
{
    static const char bytes[] = "\0\0\0\3one\0\0\0\5three";
    int fd = raw_dial();
    struct peer *server = await_served(0);
    for (size_t cut = 1; cut < sizeof bytes - 1; cut++) {
        server->frames = 0;
        raw_send(fd, bytes, cut);
        run_for(3);
        RUN_UNTIL(server->frames == (cut >= 7));
        raw_send(fd, bytes + cut, sizeof bytes - 1 - cut);
        RUN_UNTIL(server->frames == 2);
        ck_assert_str_eq(server->last.data, "three");
    }
    close(fd);
}
END_TEST

START_TEST(a_bad_length_closes_that_connection_alone)
{
    static const struct {
        uint32_t length;
        const char *words;
    } cases[] = {{0, "empty"}, {LIMIT_FRAME + 1, "over the limit"}, {UINT32_MAX, "4294967295"}};
    server_reaction = echo;
    struct peer *bystander = dial(&server_address, NULL);
    await_served(0);
    for (size_t i = 0; i < COUNT(cases); i++) {
        int fd = raw_dial();
        raw_announce(fd, cases[i].length);
        assert_closes(await_served(i + 1), ERROR_INVALID, cases[i].words);
        size_t received = 0;
        RUN_UNTIL(raw_drain(fd, &received));
        close(fd);
    }
    assert_echoes(bystander, 10);
}
END_TEST

static void limit_to_three(struct peer *peer)
{
    conn_limit_frames(peer->conn, 3);
}

START_TEST(a_new_limit_holds_from_the_next_frame)
{
    server_reaction = limit_to_three;
    struct peer *client = dial(&server_address, NULL);
    say(client, "first");
    say(client, "two");
    say(client, "four");
    assert_closes(await_served(0), ERROR_INVALID, "4 bytes, over the limit of 3");
    ck_assert_int_eq(served[0]->frames, 2);
}
END_TEST

static size_t send_megabytes(struct peer *peer, size_t count)
{
    AUTO_FREE char *data = xcalloc(MIB, 1);
    for (size_t i = 0; i < count; i++)
        conn_send(peer->conn, data, MIB);
    return count * (MIB + 4);
}

START_TEST(a_reader_that_stalls_loses_nothing)
{
    int fd = raw_dial();
    struct peer *server = await_served(0);
    size_t total = send_megabytes(server, 48);
    ck_assert_uint_eq(conn_backlog(server->conn), total);
    RUN_UNTIL(conn_backlog(server->conn) < total);
    total += send_megabytes(server, 1);
    run_for(20);
    ck_assert_uint_gt(conn_backlog(server->conn), MIB);
    ck_assert_int_eq(server->drained, 0);

    size_t received = 0;
    RUN_UNTIL(!raw_drain(fd, &received) && received == total && server->drained);
    ck_assert_uint_eq(conn_backlog(server->conn), 0);
    ck_assert_int_eq(server->drained, 1);
    close(fd);
}
END_TEST

static void check_count(struct peer *peer)
{
    if (strtol(peer->last.data, NULL, 10) != peer->frames)
        ck_abort_msg("frame %d is %.10s", peer->frames, peer->last.data);
}

START_TEST(order_holds_while_the_socket_fills_and_empties)
{
    server_reaction = check_count;
    struct peer *client = dial(&server_address, NULL);
    struct peer *server = await_served(0);
    static char frame[40 * KIB];
    for (int i = 1; i <= 1000; i++) {
        snprintf(frame, sizeof frame, "%d", i);
        conn_send(client->conn, frame, sizeof frame - (size_t)i);
        run_for(0);
    }
    RUN_UNTIL(server->frames == 1000);
}
END_TEST

START_TEST(a_flood_gets_a_bounded_share_of_each_turn)
{
    struct peer *client = dial(&server_address, NULL);
    struct peer *server = await_served(0);
    for (int i = 0; i < 200000; i++)
        say(client, "1234");
    while (server->frames < 200000) {
        int before = server->frames;
        run_for(0);
        if (server->frames - before > 16 * KIB / 8 + 1)
            ck_abort_msg("%d frames in one turn", server->frames - before);
    }
}
END_TEST

START_TEST(no_handler_runs_after_a_handler_closes)
{
    server_reaction = peer_close;
    struct peer *client = dial(&server_address, NULL);
    say(client, "one");
    say(client, "two");
    assert_closes(client, ERROR_UNREACHABLE, "closed");
    ck_assert_int_eq(served[0]->frames, 1);
    ck_assert_int_eq(served[0]->closed, 0);
}
END_TEST

static void close_all_served(struct peer *peer)
{
    (void)peer;
    for (size_t i = 0; i < served_count; i++)
        peer_close(served[i]);
}

START_TEST(a_handler_may_close_others_whose_input_is_waiting)
{
    server_reaction = close_all_served;
    struct peer *clients[20];
    for (size_t i = 0; i < COUNT(clients); i++)
        clients[i] = dial(&server_address, NULL);
    await_served(COUNT(clients) - 1);
    for (size_t i = 0; i < COUNT(clients); i++)
        say(clients[i], "hello");
    int frames = 0;
    for (size_t i = 0; i < COUNT(clients); i++) {
        RUN_UNTIL(clients[i]->closed);
        frames += served[i]->frames;
    }
    ck_assert_int_eq(frames, 1);
}
END_TEST

START_TEST(a_dial_may_be_closed_at_any_stage)
{
    for (int i = 0; i < 300; i++) {
        struct peer *client = dial(&server_address, NULL);
        say(client, "hello");
        for (int turns = i % 30; turns > 0; turns--)
            run_for(0);
        peer_close(client);
        run_for(0);
        ck_assert_int_eq(client->closed, 0);
    }
    for (size_t i = 0; i < served_count; i++)
        RUN_UNTIL(served[i]->closed);
}
END_TEST

START_TEST(finishing_delivers_what_was_queued_even_before_the_dial_ends)
{
    struct peer *client = dial(&server_address, NULL);
    send_megabytes(client, 1);
    say(client, "goodbye");
    peer_finish(client);
    assert_closes(await_served(0), ERROR_UNREACHABLE, "closed");
    ck_assert_str_eq(served[0]->last.data, "goodbye");
    ck_assert_int_eq(client->opened + client->drained + client->closed, 0);
}
END_TEST

START_TEST(freeing_the_loop_lets_a_connection_finish)
{
    int fd = raw_dial();
    say(await_served(0), "goodbye");
    peer_finish(served[0]);
    listener_close(listener);
    listener = NULL;
    close_loop();
    size_t received = 0;
    open_loop();
    RUN_UNTIL(raw_drain(fd, &received));
    ck_assert_uint_eq(received, 4 + strlen("goodbye"));
    close(fd);
}
END_TEST

START_TEST(finishing_gives_up_on_a_peer_that_never_reads)
{
    int fd = raw_dial();
    size_t total = send_megabytes(await_served(0), 48);
    peer_finish(served[0]);
    run_for(2100);
    size_t received = 0;
    RUN_UNTIL(raw_drain(fd, &received));
    ck_assert_uint_lt(received, total);
    close(fd);
}
END_TEST

START_TEST(a_reset_closes_without_a_signal)
{
    signal(SIGPIPE, SIG_DFL);
    for (size_t i = 0; i < 30; i++) {
        int fd = raw_dial();
        struct peer *server = await_served(i);
        raw_announce(fd, 100);
        send_megabytes(server, i % 3 * 4);
        run_for(0);
        raw_reset(fd);
        say(server, "too late");
        assert_closes(server, ERROR_UNREACHABLE, "closed");
        ck_assert_int_eq(server->frames, 0);
    }
}
END_TEST

START_TEST(a_dial_to_nobody_is_refused_and_never_opens)
{
    listener_close(listener);
    listener = NULL;
    for (int i = 0; i < 50; i++) {
        struct peer *client = dial(&server_address, NULL);
        ck_assert_int_eq(client->closed, 0);
        assert_closes(client, ERROR_UNREACHABLE, "connection refused");
        ck_assert_int_eq(client->opened, 0);
    }
}
END_TEST

START_TEST(both_ends_agree_on_their_addresses)
{
    struct peer *client = dial(&server_address, NULL);
    struct peer *server = await_served(0);
    RUN_UNTIL(client->opened);
    struct address own, seen;
    ck_assert(conn_peer_address(client->conn, &seen) && address_equal(&seen, &server_address));
    ck_assert(conn_own_address(client->conn, &own) && conn_peer_address(server->conn, &seen));
    ck_assert(address_equal(&own, &seen));
    ck_assert(!conn_peer_uid(server->conn, &(uint64_t){0}));
}
END_TEST

static char *read_thread_file(const char *thread, const char *name)
{
    AUTO_FREE char *path = xasprintf("/proc/self/task/%s/%s", thread, name);
    struct buf text = {0};
    file_read(path, MIB, &text, NULL);
    return buf_take(&text);
}

START_TEST(the_threads_of_nng_take_no_signals)
{
    dial(&server_address, NULL);
    await_served(0);
    int checked = 0;
    DIR *folder = opendir("/proc/self/task");
    ck_assert_ptr_nonnull(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        AUTO_FREE char *status = read_thread_file(entry->d_name, "status");
        const char *field = strstr(status, "SigBlk:");
        if (!field || !strstr(status, "Name:\tnng"))
            continue;
        unsigned long long blocked = strtoull(field + strlen("SigBlk:"), NULL, 16) << 1;
        ck_assert((blocked >> SIGTERM & 1) && (blocked >> SIGINT & 1) && (blocked >> SIGPIPE & 1));
        checked++;
    }
    closedir(folder);
    ck_assert_int_gt(checked, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, frames_of_every_size_make_the_round_trip);
    tcase_add_test(tests, frames_are_found_however_the_bytes_are_cut);
    tcase_add_test(tests, a_bad_length_closes_that_connection_alone);
    tcase_add_test(tests, a_new_limit_holds_from_the_next_frame);
    tcase_add_test(tests, a_reader_that_stalls_loses_nothing);
    tcase_add_test(tests, order_holds_while_the_socket_fills_and_empties);
    tcase_add_test(tests, a_flood_gets_a_bounded_share_of_each_turn);
    tcase_add_test(tests, no_handler_runs_after_a_handler_closes);
    tcase_add_test(tests, a_handler_may_close_others_whose_input_is_waiting);
    tcase_add_test(tests, a_dial_may_be_closed_at_any_stage);
    tcase_add_test(tests, finishing_delivers_what_was_queued_even_before_the_dial_ends);
    tcase_add_test(tests, freeing_the_loop_lets_a_connection_finish);
    tcase_add_test(tests, finishing_gives_up_on_a_peer_that_never_reads);
    tcase_add_test(tests, a_reset_closes_without_a_signal);
    tcase_add_test(tests, a_dial_to_nobody_is_refused_and_never_opens);
    tcase_add_test(tests, both_ends_agree_on_their_addresses);
    tcase_add_test(tests, the_threads_of_nng_take_no_signals);
}
