#include "head/server.h"

#include <string.h>

#include "common/net/notify.h"
#include "common/net/worker.h"
#include "head/core/core.h"
#include "head/door/door.h"
#include "head/endpoint.h"
#include "head/history.h"

struct server {
    struct loop *loop;
    struct store *store;
    struct endpoint endpoint;
    struct join_target join;
    struct door *door;
    struct core *core;
    struct timer timer;
    millis deadline; /* the timer's */
    struct worker *writer, *reader;
    struct buf frame; /* kept between sends */
};

struct link {
    struct server *server;
    struct conn *conn;
    struct peer *peer;
};

struct store_job {
    struct job job;
    struct server *server;
    struct query *query;
    const struct batch *batch;
    struct store_summary summary;
    struct error error;
};

static struct instant now(void)
{
    return (struct instant){clock_now(), clock_wall()};
}

/* Follows every input. */
static void schedule(struct server *server)
{
    millis deadline = core_deadline(server->core);
    if (deadline < server->deadline) {
        server->deadline = deadline;
        loop_set_timer(server->loop, &server->timer, deadline);
    }
}

static void tick(struct timer *timer)
{
    struct server *server = CONTAINER_OF(timer, struct server, timer);
    server->deadline = NEVER;
    core_tick(server->core, door_has_queue(server->door), now());
    schedule(server);
}

static void on_frame(void *context, const void *data, size_t size)
{
    struct link *link = context;
    struct server *server = link->server; /* the core may close the link */
    core_receive(server->core, link->peer, data, size, now());
    schedule(server);
}

static void on_drained(void *context)
{
    struct link *link = context;
    core_drained(link->server->core, link->peer);
    schedule(link->server);
}

static void on_closed(void *context, const struct error *why)
{
    struct link *link = context;
    core_closed(link->server->core, link->peer, why->code == ERROR_UNREACHABLE, now());
    schedule(link->server);
    free(link);
}

static void on_accepted(void *context, struct conn *conn)
{
    static const struct conn_handler handler = {
        .frame = on_frame, .drained = on_drained, .closed = on_closed};
    struct server *server = context;
    struct address address;
    struct link *link = NEW(struct link);
    link->server = server;
    link->conn = conn;
    link->peer = core_connect(server->core, link,
                              conn_peer_address(conn, &address) ? address.host : "unknown", now());
    conn_start(conn, &handler, link);
}

static void send_message(void *context, const struct message *message)
{
    struct link *link = context;
    struct buf *frame = &link->server->frame;
    buf_truncate(frame, 0);
    message_encode(message, frame);
    conn_send(link->conn, frame->data, frame->size);
}

static size_t backlog(void *context)
{
    return conn_backlog(((struct link *)context)->conn);
}

static void admit(void *context)
{
    struct link *link = context;
    door_admit(link->server->door, link->conn);
}

static void close_link(void *context)
{
    struct link *link = context;
    conn_finish(link->conn);
    free(link);
}

/* A rotation is not done until its join file is there, so this counts as part of the commit. */
static bool follow_identity(const struct server *server, const struct batch *batch,
                            struct error *error)
{
    for (size_t i = batch->count; i-- > 0;) {
        if (is_identity_record(&batch->changes[i])) {
            struct identity *identity = identity_from_record(&batch->changes[i], error);
            bool written = identity && write_join_files(identity, &server->join, error);
            identity_free(identity);
            return written;
        }
    }
    return true;
}

static void work_on_store(struct job *job)
{
    struct store_job *work = CONTAINER_OF(job, struct store_job, job);
    if (work->query)
        history_answer(work->server->store, work->query);
    else if (store_commit(work->server->store, work->batch, &work->summary, &work->error))
        follow_identity(work->server, work->batch, &work->error);
}

static void finish_on_store(struct job *job)
{
    struct store_job *work = CONTAINER_OF(job, struct store_job, job);
    struct server *server = work->server;
    if (work->query)
        core_answered(server->core, work->query, now());
    else
        core_committed(server->core, &work->summary, work->error.code ? &work->error : NULL, now());
    free(work);
    schedule(server);
}

static void submit(struct server *server, struct worker *lane, const struct batch *batch,
                   struct query *query)
{
    struct store_job *work = NEW(struct store_job);
    work->job = (struct job){work_on_store, finish_on_store};
    work->server = server;
    work->batch = batch;
    work->query = query;
    worker_submit(lane, &work->job);
}

static void commit(void *context, const struct batch *batch)
{
    struct server *server = context;
    submit(server, server->writer, batch, NULL);
}

static void ask(void *context, struct query *query)
{
    struct server *server = context;
    submit(server, query->kind == QUERY_LIFE ? server->writer : server->reader, NULL, query);
}

static void write_log(void *context, enum log_level level, const char *line)
{
    (void)context;
    log_line(level, "%s", line);
}

static const struct core_effects effects = {
    send_message, backlog, admit, close_link, commit, ask, write_log, make_random_token,
};

static bool open_door(struct server *server, const struct head_settings *settings,
                      const struct identity *identity, struct error *error)
{
    struct endpoint *endpoint = &server->endpoint;
    if (!endpoint_resolve(endpoint, settings, error))
        return false;
    struct door_settings door = {
        .address = endpoint->address,
        .certificate = endpoint->tls ? identity->certificate : NULL,
        .key = endpoint->tls ? identity->key : NULL,
        .accepted = on_accepted,
        .context = server,
    };
    server->door = door_open(server->loop, &door, error);
    if (!server->door)
        return false;
    endpoint_bound(endpoint, settings, door.address.port);
    server->join = (struct join_target){endpoint->advertised, endpoint->tls, settings->state_dir};
    return true;
}

static bool load_records(struct core *core, const struct batch *records, const char *state_dir,
                         struct error *error)
{
    for (size_t i = 0; i < records->count; i++) {
        if (!core_load(core, &records->changes[i], error))
            return FAIL_AT(error, "%s", state_dir);
    }
    return true;
}

static bool start_core(struct server *server, const struct head_settings *settings,
                       struct home *home, struct error *error)
{
    struct core_settings core = {
        .timeout = settings->timeout,
        .heartbeat = settings->heartbeat,
        .hold_limit = settings->hold_limit,
        .keep_events = settings->keep_events,
        .store = store_names[settings->store],
        .join = server->join,
    };
    struct identity *identity = home->identity;
    home->identity = NULL;
    server->core = core_new(&core, &effects, server, identity, now());
    /* In this order, so that a store which is refused leaves the join files as they were. */
    if (!load_records(server->core, &home->records, settings->state_dir, error) ||
        !write_join_files(identity, &server->join, error)) {
        core_free(server->core);
        server->core = NULL;
        return false;
    }
    batch_clear(&home->records);
    core_start(server->core, &home->summary, now());
    schedule(server);
    return true;
}

/* A store that hangs is no reason for a restart: heartbeats go on, and the status tells of it. */
static bool check(void *context, struct buf *status)
{
    core_describe(((struct server *)context)->core, status);
    return true;
}

struct server *server_start(struct loop *loop, const struct head_settings *settings,
                            struct home *home, struct error *error)
{
    struct server *server = NEW(struct server);
    server->loop = loop;
    server->store = home->store;
    server->timer.fire = tick;
    server->deadline = NEVER;
    server->writer = worker_new(loop, error);
    server->reader = server->writer ? worker_new(loop, error) : NULL;
    if (!server->reader || !open_door(server, settings, home->identity, error) ||
        !start_core(server, settings, home, error)) {
        server_stop(server);
        return NULL;
    }
    endpoint_announce(&server->endpoint, settings);
    notify_start(loop, check, server);
    return server;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    notify_stop();
    if (server->core)
        core_stop(server->core, now());
    door_close(server->door);
    if (server->reader)
        worker_free(server->reader);
    if (server->writer)
        worker_free(server->writer);
    loop_set_timer(server->loop, &server->timer, NEVER);
    core_free(server->core);
    endpoint_clear(&server->endpoint);
    buf_free(&server->frame);
    free(server);
}
