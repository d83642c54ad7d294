/* Turns tracepoints, in time order, into events. They repeat a task's name each time; events give
 * it once, and again when it changes. */
#pragma once

#include "event/source.h"
#include "formats/state_poll.h"
#include "tracepoint/timer_table.h"

struct translator_cpu {
    bool witnessed;   /* the ledger has been told who runs there */
    bool is_stranger; /* the switch to `running` was the first to name it so */
    int32_t running, previous;
    uint8_t open_irqs; /* a bit for softirqs, and one for the others */
    int64_t irq_ns;    /* of the latest entry or exit */
};

/* A zeroed one, with `source` set, is ready. */
struct translator {
    struct source *source;
    event_list events;
    struct task_cache tasks;
    VEC(struct translator_cpu) cpus;
    int64_t time_ns; /* of the latest tracepoint */
    bool in_window;
    int64_t switches, surprises; /* all, and those from a task that no switch had put there */
    int64_t repeats;             /* of those, the ones that are just like their CPU's last */

    struct state_poll poll;
    struct timer_table timers;
    bool doubts_ids;    /* they are binary, so that damage leaves them readable */
    unsigned strangers; /* which tasks the switch at hand is the first to name so */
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
/* The same, for a trace that may have no switch. It is then an error, unless anything will do; and
 * if it is damaged, that is given as the cause. */
bool translator_conclude(struct translator *translator, const char *name, enum wanted_events wanted,
                         struct error *error);
void translator_free(struct translator *translator);

/* True only if a TRACEPOINT_OTHER with this owner would tell it nothing but the time. */
static inline bool translator_knows(const struct translator *translator, int64_t cpu, int32_t pid,
                                    int32_t tid)
{
    const struct told *told = &translator->tasks.recent[task_cache_slot(tid)];
    return told->tid == tid && told->name && told->pid == pid &&
           (uint64_t)cpu < translator->cpus.count && translator->cpus.items[cpu].witnessed;
}
