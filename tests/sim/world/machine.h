/* A machine other than the head's: a disk, a service manager, and at most one Muster process. */
#pragma once

#include "client/session/own_conditions.h"
#include "client/session/session.h"
#include "tests/sim/world/network.h"

enum {
    ZONES = 3
};

/* What a machine's processes watch. Its place outlives them, like a cursor file. */
struct watcher {
    bool wanted;
    int zone; /* or -1 for any */
    bool deaths_only, snapshot;
    millis reading_time; /* for a page, at most */
    char *cursor;
    struct watcher_truth truth;
};

/* What the cloud says of a machine. */
struct metadata {
    struct notice notice; /* on the world's clock; its id and message are `message` */
    char message[TOKEN_SIZE];
    millis given;
    millis silent_until;
    struct alarm end;
};

/* The owner of a call that is not an errand. */
struct receiver {
    void (*page)(void *owner, struct page *page);
    void (*fail)(void *owner, const struct error *error);
    void *owner;
};

/* How one of a machine's boots ended. */
struct ending {
    int boot;
    bool orderly;
    enum cause cause;
};

struct machine {
    struct world *world;
    struct host host;
    char name[16];      /* the node's, or "" if it only watches */
    char *former;       /* the name that its next process says it had, or NULL */
    char *search;       /* for its address, or NULL */
    bool has_interface; /* with an address in 192.0.2.0/24 */
    int boot;
    int zone;
    millis heartbeat; /* that it asks for, or 0 */
    bool one_life;    /* if it obeys, it then wraps a command */
    bool obeys;       /* it acts on drains, as muster-agent does */
    bool has_hook, in_cloud;
    struct metadata cloud;
    bool thrashes;             /* its pauses are for lack of memory */
    bool unplugs;              /* its cuts both ways are of its own link */
    struct ending next_ending; /* for an exact timeline, if it has a boot */
    struct witness witness;
    struct ending *endings;
    size_t ending_count;
    bool diskless; /* its saved state goes with the power */
    /* The errands that it runs, if it has no name and no watch. */
    bool places, drains, nurses, tags, evicts, groups;
    struct watcher watcher;
    struct saved_life *disk;
    char *hook_record;
    struct hook_truth hook_truth; /* the run that the record must tell of */
    millis disk_slow_until;
    bool disk_harmed;          /* ever */
    char token[TOKEN_SIZE];    /* if it has chosen one, it enrols with that */
    struct own_conditions own; /* these last as long as the boot */
    condition_list reported;
    int ailments, failures; /* conditions that it has raised, ever, and the failing ones of them */

    struct process *process; /* the running one, or NULL */
    struct process **processes;
    size_t process_count;
    /* What follows when the process has ended. */
    struct alarm next;
    struct exit_report *exit_to_report;
    bool report_due, reboot_due;
    millis restart_delay; /* NEVER leaves it down */
};

/* A real session. It is kept after its end, for the checks. */
struct process {
    struct machine *machine;
    int number, boot;
    bool reporter;
    struct session_effects effects;
    struct session *session; /* NULL once it has ended */
    struct alarm tick, route, saved, exit, read, errand, review;
    bool routed;
    struct save *saves;
    struct agent *agent; /* or NULL */
    struct call *watch;
    struct receiver watch_receiver;
    struct held_page *pages;
    size_t page_count;
    struct process_truth truth;
};

/* Nothing runs on it yet. A NULL name makes one that only watches. */
struct machine *machine_new(struct world *world, const char *name);
/* Once it has lost power for good, and the head is gone. */
void machine_free(struct machine *machine);
/* Starts its service after the delay, unless that is running or about to. */
void machine_start(struct machine *machine, millis delay);
/* Another machine with its name and its disk as it now stands, and nothing running. */
struct machine *machine_clone(const struct machine *machine, bool same_boot);

/* Faults. `restart` is how long the service then stays down, or NEVER. */
enum kill {
    KILL_UNREPORTED, /* also the signal for a restart */
    KILL_REPORTED,
    KILL_OUT_OF_MEMORY,
};
void machine_kill(struct machine *machine, enum kill how, millis restart);
void machine_lose_power(struct machine *machine, millis restart);
/* The message is made here. After a shutdown the machine boots anew. */
void machine_leave(struct machine *machine, enum reason reason, bool chosen, millis restart);
void machine_relabel(struct machine *machine, int zone);
void machine_lose_state(struct machine *machine);
void machine_slow_disk(struct machine *machine, millis duration);
/* Its agent, if that can act now; or NULL. */
struct process *machine_able_agent(const struct machine *machine);
/* For its process, which has ended. */
void machine_vacated(struct machine *machine);

/* process.c */
void process_start(struct machine *machine, bool reporter);
/* With no goodbye, and its unfinished saves lost. */
void process_end(struct process *process);
void process_update(struct process *process);
void process_leave(struct process *process, const struct goodbye *goodbye);
millis process_now(const struct process *process);
void process_schedule(struct process *process);

/* ailments.c: what agent/conditions.c does around the real own_conditions. */
/* If its agent can act. The message is made here, and is the only one of its kind. */
void machine_ail(struct machine *machine, struct condition_arguments given);
void ailments_start(struct process *process);
/* As its boot ends. */
void ailments_forget(struct machine *machine);

/* watcher.c */
void watcher_start(struct process *process);
void watcher_end(struct process *process);

/* witness.c */
void witness_init(struct machine *machine);
/* As its present boot ends. */
void witness_note_ending(struct machine *machine);
/* NULL if that was not one of its earlier boots. */
const struct ending *witness_ending(const struct machine *machine, int boot);
