/* The ledger's own state, shared by the files of this folder and by nothing else.
 *
 * Time is booked late, when an event confirms what we believed. Until then a contradiction can
 * still turn it into unknown time. `since_ns` marks how far a CPU or a thread is booked.
 *
 * Each member that outlasts an event is also listed in saved_fields.c. */
#pragma once

#include "base/util.h"
#include "ledger/ledger.h"

#define IRQ_DEPTH 4
#define RECENT_TASKS 4096

enum __attribute__((packed)) phase { PHASE_UNKNOWN, PHASE_RUNNING, PHASE_QUEUED, PHASE_BLOCKED };

enum __attribute__((packed)) wake {
    WAKE_NONE,
    WAKE_EARLY, /* sched_waking came while it ran; only what follows tells whether it counts */
    WAKE_BEGUN,
    WAKE_DONE,
};

enum lookahead { LOOKAHEAD_NONE, LOOKAHEAD_HEARD, LOOKAHEAD_CONFIRMED };

struct irq_frame {
    const struct irq *irq;
    int64_t spent_ns;
    bool uninvited;
};

/* Where a counter and the ledger's own totals stood at the last reading. */
struct stand {
    int64_t time_ns, true_ns, unknown_ns;
    bool set;
};

/* What only some sources tell of a thread. It is kept apart because there may be millions. */
struct annex {
    struct wait next_wait;
    struct irq_frame softirq; /* in which it was switched out, as PREEMPT_RT allows */
    int64_t counter_ns;
    struct stand mark;
    int64_t marked_ns; /* when a profile last showed it on a CPU; 0 if it has left since */
    int32_t marked_cpu;
};

struct task {
    struct thread thread;   /* first, so that the two pointers convert */
    enum ending ending;     /* of its last slice */
    int cpu;                /* where it last ran or was moved to; -1 at first */
    int queue_cpu;          /* where it waits; -1 if not known */
    int left_cpu;           /* where it last left; -1 at first */
    uint32_t waiter_number; /* its index in the ledger's `waiters`, plus 1; or 0 */
    enum phase phase;
    enum wake wake;
    bool fresh;   /* no event has told its state yet */
    bool guessed; /* first seen being woken, so presumed asleep until then */
    bool off_whole, wait_whole;
    bool is_ksoftirqd, is_stopper, exiting;
    bool rolled;    /* /proc has shown it off the CPU, and it has not run since */
    bool roams;     /* it is likely to run on a CPU that we cannot see, while there is one */
    bool throttled; /* as far as we know, a quota holds it now */
    struct wait wait;
    struct waker waker;
    int64_t throttled_ns; /* booked in this wait */
    int64_t advance_ns;   /* of that, the part that no EVENT_THROTTLE has confirmed yet */

    int64_t since_ns;
    int64_t off_ns;    /* when it left the CPU, or was first known to be off it */
    int64_t queued_ns; /* when it became runnable, or would have if an early wake-up counts */
    int64_t moved_ns;  /* when an event last moved it to another CPU */
    int64_t idle_mark_ns;
    int64_t named_ns, heard_ns;

    int64_t on_cpu_ns, unknown_ns; /* over its whole life, for readings */
    struct annex *annex;           /* NULL until there is something to keep in it */
};

struct cpu {
    int id;
    bool known; /* we know who runs on it */
    bool lost;  /* it is unknown because events were lost */
    bool overflowing;
    bool slice_whole;
    enum lookahead lookahead;
    struct task *task; /* NULL while idle or unknown */
    enum term
        taskless; /* what it is while known to have no task: idle, unless the source is per task */

    int64_t since_ns;
    int64_t edge_ns; /* the last switch or interrupt edge; the next two run up to it */
    int64_t irq_ns,
        stolen_ns; /* interrupt time since `since_ns`: all, and that landed on the task */
    int64_t slice_ns;
    int64_t
        busy_ns; /* when it last left idle; NO_VALUE if a gap or the window's start came since */
    int64_t heard_ns;       /* its last event of any kind */
    int64_t gap_ns;         /* the end of its last gap */
    int64_t loss_ns;        /* the same for a gap that was reported; INT64_MAX while it lasts */
    int64_t irq_tail_ns;    /* when the last uninvited interrupt ended */
    struct arrival arrival; /* of the slice, if that is whole */
    struct irq_frame frames[IRQ_DEPTH];
    int depth;

    int64_t idle_ns, unknown_ns; /* totals, for readings */
    int64_t counters[PROCSTAT_COUNTERS], marked_counters[PROCSTAT_COUNTERS];
    int64_t frequency_khz;
    struct stand mark;
};

typedef VEC(struct sink *) sink_list;

#define SINK_FUNCTIONS(X) \
    X(cpu_span) \
    X(thread_span) \
    X(irq_span) X(episode) X(wakeup) X(migration) X(reading) X(mark) X(goroutines) X(thread_done)

struct ledger {
    const struct source_info *info;
    struct {
#define LIST_OF(function) sink_list function;
        SINK_FUNCTIONS(LIST_OF)
    } hearers; /* for each function, the sinks that have it */
    sink_list episode_hearers[EPISODE_KINDS];
    struct tally tally;

    int64_t now_ns;
    int64_t floor_ns;  /* the last cut: nothing before it can be booked any more */
    int64_t gap_ns;    /* the last time at which a gap may have hidden any thread's events */
    int64_t unseen_ns; /* the same for a CPU that may have run any of them for long */
    int unseen_cpus;   /* that are so now */
    bool sees_wakings, cutting;
    int64_t snapshot_ns; /* the start of the task snapshot under way, or NO_VALUE */
    int overflows; /* CPUs in an overflow: while there is one, only running threads are known */

    VEC(struct cpu *) cpus;
    VEC(struct task *) tasks; /* by slot */
    VEC(uint32_t) free_slots;
    VEC(struct task *) waiters; /* those that have begun a wait since the last gap that hid all */
    VEC(struct irq *) irqs;
    struct map by_tid, processes, irqs_by_key;
    struct map tree_roots; /* a set of pids */
    struct map used_tids;  /* a bit for each tid whose owner has ended, 64 to an entry */
    struct map ended_tids; /* the tids that have ended since the task snapshot began */
    uint64_t serials;
    VEC(bool) sampled_cpus;
    VEC(struct marked_cpu) marked_cpus;
    struct marked marked;
    int64_t marked_loss_ns;

    struct loading *loading; /* a saved state that is being read, or NULL */
    bool is_resumed;         /* from a saved state */

    struct task *recent[RECENT_TASKS]; /* some of `by_tid`, by the low bits of the tid */
};

/* What no sink hears is not worth building. */
#define IS_HEARD(ledger, function) ((ledger)->hearers.function.count > 0)
#define IS_EPISODE_HEARD(ledger, kind) ((ledger)->episode_hearers[kind].count > 0)

#define EMIT(ledger, function, argument) \
    do { \
        struct sink **sinks_ = (ledger)->hearers.function.items; \
        for (size_t left_ = (ledger)->hearers.function.count; left_; left_--, sinks_++) \
            (*sinks_)->function(*sinks_, argument); \
    } while (0)

static inline void emit_episode(const struct ledger *ledger, const struct episode *episode)
{
    const sink_list *hearers = &ledger->episode_hearers[episode->kind];
    struct sink **sinks = hearers->items;
    for (size_t left = hearers->count; left; left--, sinks++)
        (*sinks)->episode(*sinks, episode);
}

static inline enum term cpu_term(const struct cpu *cpu)
{
    return !cpu->known ? TERM_UNKNOWN : cpu->task ? TERM_RUNNING : cpu->taskless;
}

static inline bool cpu_is_in_hardirq(const struct cpu *cpu)
{
    return cpu->depth && cpu->frames[cpu->depth - 1].irq->class != IRQ_SOFT;
}

static inline struct cpu *cpu_find(const struct ledger *ledger, int id)
{
    return USUALLY((size_t)id < ledger->cpus.count) ? ledger->cpus.items[id] : NULL;
}

struct task *thread_table_search(const struct ledger *ledger, int64_t tid) __attribute__((pure));

static inline struct task *thread_table_recent(const struct ledger *ledger, int64_t tid)
{
    struct task *task = ledger->recent[(uint64_t)tid % RECENT_TASKS];
    return USUALLY(task) && USUALLY(task->thread.tid == tid) ? task : NULL;
}

static inline struct task *thread_table_find(const struct ledger *ledger, int64_t tid)
{
    struct task *task = thread_table_recent(ledger, tid);
    return USUALLY(task) ? task : thread_table_search(ledger, tid);
}

/* thread_table.c: which threads exist, and who they are. */
struct task *thread_table_get(struct ledger *ledger, int32_t tid) __attribute__((returns_nonnull));
/* Makes it the one that its tid finds, or no longer. */
void thread_table_index(struct ledger *ledger, struct task *task);
void thread_table_unindex(struct ledger *ledger, const struct task *task);
/* The root that the thread's children have, or 0. */
int32_t trees_root_of(const struct ledger *ledger, const struct thread *thread);
/* Marks the threads whose births were not seen. */
void trees_mark(struct ledger *ledger);

struct task *thread_table_add_new(struct ledger *ledger, int32_t tid);
void thread_table_remove(struct ledger *ledger, struct task *task);
void thread_table_feed(struct ledger *ledger, const struct event *event);
void thread_table_free(struct ledger *ledger);
void thread_table_remove_missing(struct ledger *ledger, struct task *task);
/* Creates it if the thread has none. */
struct annex *thread_table_extras(struct task *task) __attribute__((returns_nonnull));

/* exec.c: the change of ids when a thread other than the first runs exec. */
void exec_notice(struct ledger *ledger, int cpu, int32_t tid);
void exec_feed(struct ledger *ledger, const struct event *event);

/* offcpu.c: a thread between its slices. */
void offcpu_settle(struct ledger *ledger, struct task *task);
void offcpu_doubt(struct ledger *ledger, struct task *task);
void offcpu_presume_asleep(struct ledger *ledger, struct task *task);
void offcpu_forget_all(struct ledger *ledger);
void offcpu_list(struct ledger *ledger, struct task *task);
void offcpu_unlist(struct ledger *ledger, struct task *task);
void offcpu_begin(struct ledger *ledger, struct task *task, enum ending ending, int cpu);
/* The same for one that is switched out, once `cpu` is booked. */
void offcpu_leave(struct ledger *ledger, struct task *task, enum ending ending,
                  const struct cpu *cpu);
void offcpu_confirm_early_wake(struct task *task);
void offcpu_end(struct ledger *ledger, struct task *task, struct cpu *cpu);
void offcpu_cut(struct ledger *ledger, struct task *task);
void offcpu_wake(struct ledger *ledger, struct cpu *cpu, const struct event *event);
void offcpu_migrate(struct ledger *ledger, const struct event *event);
void offcpu_throttle(struct ledger *ledger, struct task *task, const struct event *event);

/* wait.c: where it blocks, and who wakes it. */
void wait_feed(struct task *task, const struct event *event);
void wait_feed_sleep(const struct ledger *ledger, struct task *task, const struct event *event);
void wait_feed_timer(const struct ledger *ledger, struct task *task, const struct event *event);
void wait_begin(struct task *task, enum task_state state);
void wait_note_waker(const struct cpu *cpu, const struct task *task, struct task *woken,
                     const struct event *event);
/* `about` has the time and the tid. */
void wait_checkpoint(const struct task *task, struct event about, event_list *out);

/* cpu.c: a CPU and the thread on it. */
struct cpu *cpu_get(struct ledger *ledger, int id);
bool cpu_is_running(const struct cpu *cpu, int32_t tid);
void cpu_book(struct ledger *ledger, struct cpu *cpu);
void cpu_lose(struct ledger *ledger, struct cpu *cpu, int64_t sure_ns);
void cpu_contradict(struct ledger *ledger, struct cpu *cpu);
void cpu_stumble(struct ledger *ledger, struct cpu *cpu);
void cpu_witness(struct ledger *ledger, struct cpu *cpu, int32_t tid);
void cpu_switch(struct ledger *ledger, struct cpu *cpu, const struct event *event);
void cpu_cut(struct ledger *ledger, struct cpu *cpu);
int64_t cpu_idle_ns(const struct cpu *cpu, int64_t now_ns);

/* irq.c: the interrupts on top of it. */
const struct irq *irq_identify(struct ledger *ledger, const struct event *event);
void irq_advance(struct ledger *ledger, struct cpu *cpu, int64_t to_ns, bool finished);
void irq_enter(struct ledger *ledger, struct cpu *cpu, const struct event *event);
void irq_exit(struct ledger *ledger, struct cpu *cpu, const struct event *event);

/* reading.c: the kernel's counters. */
void reading_feed(struct ledger *ledger, const struct event *event);

/* saved_read.c: taking up a saved state. */
void saved_feed(struct ledger *ledger, const struct event *event);
void saved_abandon(struct ledger *ledger);

/* mark.c: what a profiler noted. */
void mark_feed(struct ledger *ledger, const struct event *event);
