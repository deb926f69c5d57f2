/* A core, its timer, and the two threads that take its work to the store. */
#include "head/join_files.h"
#include "head/server_parts.h"

#include "common/net/worker.h"
#include "head/history.h"

struct reign {
    struct server *server;
    struct store *store;
    struct core *core;
    struct timer timer;
    millis deadline; /* the timer's */
    struct worker *writer, *reader;
    bool ending;
};

struct store_job {
    struct job job;
    struct reign *reign;
    struct query *query;
    const struct batch *batch;
    struct store_summary summary;
    struct error error;
};

struct core *reign_core(const struct reign *reign)
{
    return reign->core;
}

void reign_schedule(struct reign *reign)
{
    millis deadline = core_deadline(reign->core);
    if (deadline < reign->deadline) {
        reign->deadline = deadline;
        loop_set_timer(reign->server->loop, &reign->timer, deadline);
    }
}

static void tick(struct timer *timer)
{
    struct reign *reign = CONTAINER_OF(timer, struct reign, timer);
    if (!standby_may_serve(reign->server))
        return;
    reign->deadline = NEVER;
    core_tick(reign->core, door_has_queue(reign->server->door), instant_now());
    reign_schedule(reign);
}

static bool write_files(const struct server *server, const struct identity *identity,
                        struct error *error)
{
    if (server->standby)
        return standby_write_join_files(server->standby, identity, error);
    struct join_target target = server_join_target(server, server->known);
    return write_join_files(identity, &target, error);
}

/* A rotation is not done until its join file is there, so this counts as part of the commit. */
static bool follow_identity(struct store_job *work)
{
    for (size_t i = work->batch->count; i-- > 0;) {
        if (is_identity_record(&work->batch->changes[i])) {
            struct identity *identity =
                identity_from_record(&work->batch->changes[i], &work->error);
            bool written = identity && write_files(work->reign->server, identity, &work->error);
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
        history_answer(work->reign->store, work->query);
    else if (store_commit(work->reign->store, work->batch, &work->summary, &work->error) &&
             follow_identity(work))
        work->error.code = ERROR_NONE;
}

static void finish_on_store(struct job *job)
{
    struct store_job *work = CONTAINER_OF(job, struct store_job, job);
    struct reign *reign = work->reign;
    const struct error *error = work->error.code ? &work->error : NULL;
    if (work->query)
        core_answered(reign->core, work->query, instant_now());
    else if (!error || !reign->ending) /* nothing is tried again then, and nobody was promised it */
        core_committed(reign->core, &work->summary, error, instant_now());
    free(work);
    reign_schedule(reign);
}

static void submit(struct reign *reign, struct worker *lane, const struct batch *batch,
                   struct query *query)
{
    struct store_job *work = NEW(struct store_job);
    *work = (struct store_job){{work_on_store, finish_on_store}, reign, query, batch};
    worker_submit(lane, &work->job);
}

static void commit(void *context, const struct batch *batch)
{
    struct reign *reign = context;
    submit(reign, reign->writer, batch, NULL);
}

static void ask(void *context, struct query *query)
{
    struct reign *reign = context;
    submit(reign, query->kind == QUERY_LIFE ? reign->writer : reign->reader, NULL, query);
}

static void write_log(void *context, enum log_level level, const char *line)
{
    (void)context;
    log_line(level, "%s", line);
}

static const struct core_effects effects = {
    link_send, link_backlog, link_admit, link_close, commit, ask, write_log, make_random_token,
};

static bool load_core(struct reign *reign, struct contents *contents, struct error *error)
{
    const struct server *server = reign->server;
    const struct head_settings *settings = server->settings;
    struct core_settings core = {
        .timeout = settings->timeout,
        .heartbeat = settings->heartbeat,
        .hold_limit = settings->hold_limit,
        .keep_events = settings->keep_events,
        .store = server->standby ? "etcd" : "sqlite",
        .address = server->endpoint.advertised,
        .join = server_join_target(server, server->known),
    };
    struct identity *identity = contents->identity;
    contents->identity = NULL;
    reign->core = core_new(&core, &effects, reign, identity, instant_now());
    core_set_heads(reign->core, server->known, server->heads);
    for (size_t i = 0; i < contents->records.count; i++) {
        if (!core_load(reign->core, &contents->records.changes[i], error))
            return FAIL_AT(error, "%s", server->home->place);
    }
    /* Only now, so that a store which is refused leaves the join files as they were. */
    return server->standby || write_join_files(identity, &core.join, error);
}

static void reign_free(struct reign *reign)
{
    reign->ending = true;
    if (reign->reader)
        worker_free(reign->reader);
    if (reign->writer)
        worker_free(reign->writer);
    loop_set_timer(reign->server->loop, &reign->timer, NEVER);
    core_free(reign->core);
    free(reign);
}

bool reign_begin(struct server *server, struct store *store, struct contents *contents,
                 struct error *error)
{
    struct reign *reign = NEW(struct reign);
    *reign = (struct reign){server, store, .timer.fire = tick, .deadline = NEVER};
    reign->writer = worker_new(server->loop, error);
    reign->reader = reign->writer ? worker_new(server->loop, error) : NULL;
    bool loaded = reign->reader && load_core(reign, contents, error);
    struct store_summary summary = contents->summary;
    contents_clear(contents);
    if (!loaded) {
        reign_free(reign);
        return false;
    }
    server->reign = reign;
    core_start(reign->core, &summary, instant_now());
    reign_schedule(reign);
    links_serve_waiting(server);
    return true;
}

void reign_end(struct server *server)
{
    if (!server->reign)
        return;
    core_stop(server->reign->core, instant_now());
    reign_free(server->reign);
    server->reign = NULL;
}
