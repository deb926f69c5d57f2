#include "tests/sim/world/errands.h"

#include <inttypes.h>
#include <string.h>

#include "common/model/value.h"
#include "tests/sim/checks/checks.h"

static struct world *world_of(const struct errand *errand)
{
    return errand->process->machine->world;
}

static void trace(const struct errand *errand, const char *what)
{
    TRACE(world_of(errand), errand->process->machine->host.name, "%s %.8s: %s",
          operation_names[errand->request.op], errand->request.key, what);
}

struct errand *errand_find(const struct world *world, const char *key)
{
    for (size_t i = 0; key && i < world->errand_count; i++) {
        if (strcmp(world->errands[i]->request.key, key) == 0)
            return world->errands[i];
    }
    return NULL;
}

static millis some_time(struct world *world)
{
    const struct settings *settings = &world->settings;
    return world_between(world, 1,
                         world_one_in(world, 2) ? settings->heartbeat : settings->timeout);
}

/* A head that is reloaded may have a far shorter timeout than this went by. */
static void go_on_in(struct errand *errand, millis delay)
{
    alarm_in(&errand->next, delay);
    if (!world_of(errand)->truth->healing)
        truth_not_healed_before(world_of(errand), world_of(errand)->now + delay);
}

static void go_on(void *owner);
static void read_pages(void *owner);

static struct errand *errand_new(struct process *process, enum operation op)
{
    struct world *world = process->machine->world;
    struct errand *errand = NEW(struct errand);
    *errand = (struct errand){process, {.op = op}, .asked = world->now, .dropped = NEVER};
    world_token(world, errand->request.key);
    alarm_init(&errand->next, world, &process->machine->host, go_on, errand);
    alarm_init(&errand->reading, world, &process->machine->host, read_pages, errand);
    APPEND(world->errands, world->errand_count, errand);
    return errand;
}

static void ask(struct errand *errand)
{
    struct process *process = errand->process;
    trace(errand, "asked");
    errand->call =
        session_call(process->session, &errand->request, NEVER, errand, process_now(process), NULL);
    process_schedule(process);
}

void errand_ask(struct process *process, const struct request *request)
{
    struct errand *errand = errand_new(process, request->op);
    struct request keyed = *request;
    memcpy(keyed.key, errand->request.key, TOKEN_SIZE);
    if (keyed.op == OP_DRAIN || keyed.op == OP_UNDRAIN)
        keyed.drain.message = keyed.key;
    if (keyed.op == OP_CONDITION)
        keyed.condition.message = keyed.key;
    shape_copy_into(&request_shape, &errand->request, &keyed);
    ask(errand);
}

static void ask_for_lease(struct process *process)
{
    struct world *world = process->machine->world;
    millis timeout = world->settings.timeout;
    struct errand *errand = errand_new(process, OP_PLACE);
    struct request *request = &errand->request;
    struct demand *demand = request->place.demand = shape_new(&demand_shape);
    struct resource cpu = {"cpu", world_between(world, 0, 4) * RESOURCE_UNIT / 2};
    errand->zone = world_one_in(world, 4) ? (int)world_between(world, 0, ZONES - 1) : -1;
    demand->selector = errand->zone < 0 ? NULL : xasprintf("zone=%d", errand->zone);
    demand->resources = resources_new(&cpu, 1, NULL);
    demand->count = world_one_in(world, 4) ? world_between(world, 2, 3) : 1;
    demand->pack = world_one_in(world, 2);
    if (!world_one_in(world, 3))
        request->place.wait = world_one_in(world, 2) ? NEVER : some_time(world);
    if (!world_one_in(world, 3))
        request->place.holder_timeout = world_between(world, timeout, timeout * 3 / 2);
    if (world_one_in(world, 3))
        request->place.ttl = some_time(world);
    TRACE(world, process->machine->host.name,
          "wants %" PRId64 " x %" PRId64 "m in zone %d; wait %" PRId64 ", ttl %" PRId64
          ", holder timeout %" PRId64,
          demand->count, cpu.amount, errand->zone, request->place.wait, request->place.ttl,
          request->place.holder_timeout);
    ask(errand);
    go_on_in(errand, some_time(world));
}

static void ask_for_drain(struct process *process)
{
    struct world *world = process->machine->world;
    const char *name =
        world->machines[world_between(world, 0, (int64_t)world->machine_count - 1)]->name;
    if (!name[0])
        return;
    struct errand *errand = errand_new(process, world_one_in(world, 3) ? OP_UNDRAIN : OP_DRAIN);
    struct request *request = &errand->request;
    request->drain.node = xstrdup(name);
    request->drain.message = xstrdup(request->key);
    if (process->machine->tags && !world_one_in(world, 3))
        request->drain.tag = xstrdup(world_one_in(world, 2) ? "rma" : "reboot");
    else if (process->machine->tags && request->op == OP_UNDRAIN)
        request->drain.all_tags = world_one_in(world, 2);
    if (request->op == OP_DRAIN) {
        request->drain.reason = (enum reason)world_between(world, REASON_IDLE, REASON_MAINTENANCE);
        request->drain.leave = world_one_in(world, 3);
        if (world_one_in(world, 2))
            request->drain.deadline = world_one_in(world, 2) ? 60 * MINUTE : some_time(world);
    }
    ask(errand);
}

/* Nodes raise "gpu" too, and the head the last. */
static void ask_for_condition(struct process *process)
{
    static const char *const names[] = {"gpu", "rma", REPEAT_OFFENDER};
    struct world *world = process->machine->world;
    char *node = world->machines[world_between(world, 0, (int64_t)world->machine_count - 1)]->name;
    if (!node[0])
        return;
    int64_t which = world_between(world, 0, world_one_in(world, 4) ? 2 : 1);
    struct name target = {node}, *targets = &target;
    struct request request = {
        .op = OP_CONDITION, .condition = {(char *)names[which]}, .targets.nodes = {&targets, 1}};
    request.condition.status =
        which == 2 || world_one_in(world, 2)
            ? HEALTH_OK
            : (enum health)world_between(world, HEALTH_WARNING, HEALTH_FAILING);
    errand_ask(process, &request);
}

/* The value is the request's key. */
static void ask_for_label(struct process *process)
{
    struct world *world = process->machine->world;
    const char *node =
        world->machines[world_between(world, 0, (int64_t)world->machine_count - 1)]->name;
    if (!node[0])
        return;
    struct errand *errand = errand_new(process, OP_LABEL);
    struct request *request = &errand->request;
    field_assign(request_find_argument(request, "nodes", NULL), request, value_of_text(node), NULL);
    if (world_one_in(world, 3))
        field_assign(request_find_argument(request, "remove", NULL), request,
                     value_of_text("owner"), NULL);
    else
        request->label.labels = labels_new(&(struct label){"owner", request->key}, 1, NULL);
    ask(errand);
}

static void ask_to_evict(struct process *process)
{
    struct world *world = process->machine->world;
    const char *node =
        world->machines[world_between(world, 0, (int64_t)world->machine_count - 1)]->name;
    if (!node[0])
        return;
    struct errand *errand = errand_new(process, OP_EVICT);
    struct request *request = &errand->request;
    field_assign(request_find_argument(request, "nodes", NULL), request, value_of_text(node), NULL);
    request->evict = (struct evict_arguments){
        world_one_in(world, 2) ? REASON_LOST : REASON_PREEMPTED, xstrdup(request->key)};
    ask(errand);
}

static void ask_to_wait(struct process *process)
{
    struct errand *errand = errand_new(process, OP_WAIT);
    errand->request.wait.count = 1;
    ask(errand);
}

static void cancel(struct errand *errand);

/* It speaks for processes on any machine, since the head takes a member's word for its node. */
static void act_on_group(struct process *process)
{
    struct world *world = process->machine->world;
    struct errand *last = NULL;
    int seats = 0;
    for (size_t i = 0; i < world->errand_count; i++) {
        struct errand *errand = world->errands[i];
        if (errand->process == process && errand->request.op == OP_GROUP && errand->call) {
            last = errand;
            seats++;
        }
    }
    char *node = world->machines[world_between(world, 0, (int64_t)world->machine_count - 1)]->name;
    struct request request = {.op = OP_GROUP, .group = {(char *)"job", node}};
    if (seats < 3 && node[0]) {
        request.group.rules = world->settings.group;
        errand_ask(process, &request);
    } else if (last && world_one_in(world, 3)) {
        cancel(last);
    } else if (last && last->group && world_one_in(world, 2)) {
        request = (struct request){.op = OP_REGROUP, .group = {(char *)"job"}};
        request.group.generation = last->group->generation;
        request.group.close = world_one_in(world, 4);
        errand_ask(process, &request);
    }
}

static void run_errand(void *owner)
{
    struct process *process = owner;
    struct world *world = process->machine->world;
    if (world->truth->healing)
        return;
    if (process->machine->groups && world_one_in(world, 2))
        act_on_group(process);
    else if (process->machine->drains && world_one_in(world, 2))
        ask_for_drain(process);
    else if (process->machine->nurses && world_one_in(world, 2))
        ask_for_condition(process);
    else if (process->machine->tags && world_one_in(world, 4))
        ask_for_label(process);
    else if (process->machine->evicts && world_one_in(world, 8))
        ask_to_evict(process);
    else
        (world_one_in(world, 8) ? ask_to_wait : ask_for_lease)(process);
    alarm_in(&process->errand, some_time(world) / 2);
}

static void drop(struct errand *errand)
{
    errand->call = NULL;
    errand->dropped = millis_min(errand->dropped, world_of(errand)->now);
    alarm_in(&errand->next, NEVER);
    truth_not_healed_before(world_of(errand), world_of(errand)->now);
}

static void cancel(struct errand *errand)
{
    trace(errand, "cancelled");
    errand->releasing = true;
    session_cancel(errand->process->session, errand->call, process_now(errand->process));
    process_schedule(errand->process);
    drop(errand);
    /* As the library does, since a cancellation is lost with its connection. */
    if (errand->request.op == OP_GROUP)
        errand_ask(errand->process,
                   &(struct request){.op = OP_REGROUP,
                                     .group = {(char *)"job", .member = errand->request.key}});
}

/* A holder goes on listening, and so must be told of this end like any other. */
static void release(struct errand *errand)
{
    struct errand *releaser = errand_new(errand->process, OP_RELEASE);
    releaser->request.release.lease = xstrdup(errand->request.key);
    errand->releasing = true;
    ask(releaser);
}

/* Once the faults are over nothing is cancelled, which could hide a request that starves. */
static void go_on(void *owner)
{
    struct errand *errand = owner;
    struct world *world = world_of(errand);
    bool healing = world->truth->healing;
    if (errand->request.op == OP_RELEASE)
        release(errand_find(world, errand->request.release.lease));
    else if (errand->granted && (healing || world_one_in(world, 3)))
        release(errand);
    else if (errand->call && !healing && world_one_in(world, 4))
        cancel(errand);
    else if (errand->granted || errand->call)
        go_on_in(errand, healing ? world->settings.heartbeat : some_time(world));
}

static void take_page(void *owner, struct page *page)
{
    struct errand *errand = owner;
    if (page->last) {
        errand->call = NULL;
        errand->over = world_of(errand)->now;
    }
    for (size_t i = 0; errand->request.op == OP_DRAIN && i < page->nodes.count; i++)
        check_drain_told(errand, page->nodes.items[i]);
    for (size_t i = 0; errand->request.op == OP_WAIT && i < page->nodes.count; i++)
        check_wait_told(errand, page->nodes.items[i]);
    if (errand->request.op == OP_GROUP) {
        check_group_told(errand, page->groups.items[0]);
        shape_free(&group_state_shape, errand->group);
        errand->group = shape_copy(&group_state_shape, page->groups.items[0]);
    } else if (errand->request.op == OP_PLACE) {
        const struct lease *lease = page->leases.items[0];
        trace(errand, lease_state_names[lease->state]);
        check_lease_told(errand, lease);
        errand->granted = lease->state == LEASE_HELD;
    } else {
        return;
    }
    if (!page->last) {
        errand->unread++;
        alarm_in(&errand->reading, 0);
    }
}

static void read_pages(void *owner)
{
    struct errand *errand = owner;
    for (; errand->call && errand->unread > 0; errand->unread--) {
        session_consumed(errand->process->session, errand->call, process_now(errand->process));
        process_schedule(errand->process);
    }
}

static void take_failure(void *owner, const struct error *error)
{
    struct errand *errand = owner;
    trace(errand, error->message);
    errand->call = NULL;
    if (errand->request.op == OP_GROUP && error->code != ERROR_NOT_FOUND)
        world_fail(world_of(errand), "member", "a member was turned away: %s", error->message);
    if (errand->request.op != OP_RELEASE)
        return;
    if (error->code == ERROR_NOT_FOUND)
        check_lease_over(errand_find(world_of(errand), errand->request.release.lease));
    else
        alarm_in(&errand->next, world_of(errand)->settings.heartbeat);
}

void errands_start(struct process *process)
{
    struct machine *machine = process->machine;
    alarm_init(&process->errand, machine->world, &machine->host, run_errand, process);
    if (!machine->places)
        return;
    process->effects.page = take_page;
    process->effects.fail = take_failure;
    alarm_in(&process->errand, some_time(machine->world));
}

void errands_end(struct process *process)
{
    struct world *world = process->machine->world;
    alarm_in(&process->errand, NEVER);
    for (size_t i = 0; i < world->errand_count; i++) {
        if (world->errands[i]->process == process)
            drop(world->errands[i]);
    }
}

void errands_free(struct world *world)
{
    for (size_t i = 0; i < world->errand_count; i++) {
        struct errand *errand = world->errands[i];
        alarm_in(&errand->reading, NEVER);
        shape_clear(&request_shape, &errand->request);
        lease_unref(errand->lease);
        lease_unref(errand->end);
        shape_free(&group_state_shape, errand->group);
        buf_free(&errand->record);
        free(errand);
    }
    free(world->errands);
}
