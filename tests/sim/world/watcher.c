/* A process's watch: pages wait until they are read, and only then does its cursor move. */
#include "tests/sim/world/machine.h"

#include <stdio.h>
#include <utlist.h>

#include "tests/sim/checks/checks.h"

struct held_page {
    event_list events;
    struct cursor place;
    size_t timeline;
    struct held_page *prev, *next;
};

static void take_page(void *owner, struct page *page);
static void take_failure(void *owner, const struct error *error);

static void open_watch(struct process *process)
{
    struct watcher *watcher = &process->machine->watcher;
    char selector[24];
    snprintf(selector, sizeof selector, "zone=%d", watcher->zone);
    struct request request = {
        .op = OP_WATCH,
        .selector = watcher->zone < 0 ? NULL : selector,
        .log.cursor = watcher->cursor,
        .log.snapshot = watcher->snapshot,
        .log.deaths_only = watcher->deaths_only,
        .log.brief = watcher->deaths_only,
    };
    process->watch_receiver = (struct receiver){take_page, take_failure, process};
    process->watch = session_call(process->session, &request, NEVER, &process->watch_receiver,
                                  process_now(process), NULL);
}

static void take_time(struct process *process)
{
    struct machine *machine = process->machine;
    bool healing = machine->world->truth->healing;
    alarm_in(&process->read,
             healing ? 0 : world_between(machine->world, 0, machine->watcher.reading_time));
}

static void drop_page(struct process *process)
{
    AUTO_FREE struct held_page *page = process->pages;
    DL_DELETE(process->pages, page);
    process->page_count--;
    event_list_clear(&page->events);
}

static void read_page(void *owner)
{
    struct process *process = owner;
    struct watcher *watcher = &process->machine->watcher;
    if (process->watch) {
        const struct held_page *page = process->pages;
        check_page(process->machine, &page->events, page->place.seq, page->timeline);
        free(watcher->cursor);
        watcher->cursor = cursor_format(page->place.epoch, page->place.seq);
        drop_page(process);
        session_consumed(process->session, process->watch, process_now(process));
    } else {
        open_watch(process);
    }
    if (process->pages)
        take_time(process);
    process_schedule(process);
}

static void take_page(void *owner, struct page *page)
{
    struct process *process = owner;
    struct held_page *held = NEW(struct held_page);
    held->events = page->events;
    page->events = (event_list){0};
    snprintf(held->place.epoch, TOKEN_SIZE, "%s", page->epoch);
    held->place.seq = page->seq;
    held->timeline = process->truth.current->truth.timeline;
    if (!process->pages)
        take_time(process);
    DL_APPEND(process->pages, held);
    check_pages_held(process->machine, ++process->page_count);
}

/* It starts again from its cursor. */
static void take_failure(void *owner, const struct error *error)
{
    struct process *process = owner;
    struct machine *machine = process->machine;
    TRACE(machine->world, machine->host.name, "its watch fails: %s", error->message);
    watcher_end(process);
    alarm_in(&process->read, machine->world->settings.heartbeat);
}

void watcher_start(struct process *process)
{
    struct machine *machine = process->machine;
    alarm_init(&process->read, machine->world, &machine->host, read_page, process);
    if (machine->watcher.wanted && !process->reporter)
        open_watch(process);
}

void watcher_end(struct process *process)
{
    while (process->pages)
        drop_page(process);
    process->watch = NULL;
    alarm_in(&process->read, NEVER);
}
