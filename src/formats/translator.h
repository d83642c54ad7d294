/* Turns tracepoints, in time order, into events. They repeat a task's name each time; events give
 * it once, and again when it changes. */
#pragma once

#include "event/source.h"
#include "tracepoint/task_state.h"

#define TRANSLATOR_RECENT_TASKS 1024

/* What was last told of a task. */
struct told {
    const char *name;
    int32_t tid, pid, priority;
    bool left_in_s, is_woken; /* kept while the vote on states is open */
};

struct translator_cpu {
    bool witnessed; /* the ledger has been told who runs there */
    int32_t running, previous;
};

/* A switch in `events` whose state may yet turn out to mean the other thing. */
struct unsure_switch {
    size_t index;
    int64_t time_ns;
    enum task_state states[2]; /* by whether the kernel's are shifted */
};

/* A zeroed one, with `source` set, is ready. */
struct translator {
    struct source *source;
    event_list events;
    struct told recent[TRANSLATOR_RECENT_TASKS]; /* by the low bits of the tid */
    struct map tasks;                            /* by tid: those that have had to leave `recent` */
    VEC(struct translator_cpu) cpus;
    int64_t time_ns; /* of the latest tracepoint */
    bool in_window;
    int64_t switches, surprises; /* all, and those from a task that no switch had put there */
    int64_t repeats;             /* of those, the ones that are just like their CPU's last */

    struct state_vote vote;
    VEC(struct unsure_switch) unsure;
    bool in_dump;
    bool overrun;       /* the trace's start was overwritten, to a different time on each CPU */
    int64_t lost_early; /* before the first tracepoint */
    /* Judged from the start of the trace, until an event shows otherwise. */
    bool lacks_switches;
    bool lacks_exits[IRQ_SOFT + 1]; /* by class */
};

/* False if it makes no sense, and is counted as lost. Its CPU must be below EVENT_MAX_CPUS. */
bool translator_feed(struct translator *translator, const struct tracepoint *point);
/* Moves the time on, for a record that is no tracepoint. The first one opens the window. */
void translator_advance(struct translator *translator, int64_t time_ns);
/* After the last one. `name` is the file's, for a warning. */
void translator_finish(struct translator *translator, const char *name);
void translator_free(struct translator *translator);

/* True only if a TRACEPOINT_OTHER with this owner would tell it nothing but the time. */
static inline bool translator_knows(const struct translator *translator, int64_t cpu, int32_t pid,
                                    int32_t tid)
{
    const struct told *told = &translator->recent[(uint32_t)tid % TRANSLATOR_RECENT_TASKS];
    return told->tid == tid && told->name && told->pid == pid &&
           (uint64_t)cpu < translator->cpus.count && translator->cpus.items[cpu].witnessed;
}
