/* The ledger: the only state machine for CPUs and threads. Events go in; spans, episodes and
 * readings come out to sinks.
 *
 * Spans tile time: each nanosecond of each CPU and of each thread is in exactly one. They are cut
 * wherever an interval ends. Episodes are what histograms count: a whole slice or wait, told once,
 * when it ends. cpuwhy-ledger(7) has the rules. */
#pragma once

#include "event/source.h"

struct process {
    int32_t pid;
    uint64_t serial;  /* never reused, nor shared with a thread */
    const char *name; /* of its first thread, or NULL */
    uint32_t threads;
    int32_t ppid; /* 0 if unknown */
    /* The nearest ancestor that was no brief process itself when it started the next; or 0. */
    int32_t starter;
    int64_t birth_ns;    /* NO_VALUE if it is older than the trace */
    bool has_execed;     /* false for a forked copy of its parent, and if that is unknown */
    bool listens;        /* it has a listening socket */
    int32_t backlog;     /* the connections there that wait to be accepted */
    const char *runtime; /* its name and version, or NULL */
    bool runtime_is_read;
};

/* Who a thread is. Sinks may keep the pointer until `thread_done`. */
struct thread {
    int32_t tid;
    uint32_t slot;   /* a small index for a sink's own array; reused after the thread's end */
    uint64_t serial; /* never reused */
    const char *name;
    struct process *process; /* NULL if the source does not say */
    const char *cgroups[CGROUP_HIERARCHIES];
    int64_t pidns;        /* 0 if unknown */
    int64_t priority;     /* the kernel's: below 100 is real-time, 120 is nice 0; or NO_VALUE */
    const char *affinity; /* a list of CPUs such as "0-3,8", or NULL if unknown */
    const char *work;     /* the function that a kworker is busy with, or NULL */
    struct cgroup_limit limits[LIMIT_KINDS];
    int64_t birth_ns;  /* NO_VALUE if it is older than the trace */
    int64_t forked_ns; /* when it last created a process, or 0 */
    int32_t parent;    /* the process that created it; 0 if unknown */
    int32_t tree_root; /* an ancestor that was given to ledger_follow_tree, or 0 */
    bool kernel;
    bool in_program;
};

/* Or a deadline. No cgroup's quota holds such a thread, but a limit of its own class. */
static inline bool priority_is_realtime(int64_t priority)
{
    return priority >= DEADLINE_PRIORITY && priority < FIRST_FAIR_PRIORITY;
}

struct irq {
    uint32_t index; /* dense, for a sink's own array */
    enum irq_class class;
    int64_t number;
    const char *name;
    bool is_timer;
};

/* `irq` may be NULL. */
static inline bool irq_is_timer(const struct irq *irq)
{
    return irq && irq->is_timer;
}

/* How a thread left the CPU. Strings are NULL where unknown. */
struct wait {
    const struct stack *stack;
    int64_t stack_weight; /* see STACK_WEIGHT_ONE */
    enum task_state state;

    /* The rest is about a sleep, and means nothing if the state is TASK_RUNNABLE. */
    bool has_site; /* the source gave the next three */
    enum reason reason;
    int32_t depth; /* of the user stack, in bytes; 0 if unknown */
    const char *call;
    const char *object; /* a file, a global variable or a work function */
    int64_t address;    /* of a futex, or 0 */

    /* Known only of a long sleep. */
    int32_t owner;   /* the thread that holds what it waits for, or 0 */
    bool is_untimed; /* it is on a private futex, with no time limit */
};

enum waker_kind { WOKEN_UNSEEN, WOKEN_BY_THREAD, WOKEN_BY_INTERRUPT, WOKEN_TO_DIE };

struct waker {
    enum waker_kind kind;
    int32_t slack_ns; /* how long after `due_ns` the thread allowed its timer to expire */
    /* When the timer that woke it was due, to the microsecond; 0 if none did, or that is unknown.
     * It is never after the wake-up, but is before the sleep's start if the thread asked for a time
     * that had passed. */
    int64_t due_ns;
    /* The user stack of the real-time thread that the timer interrupted, and that thread's serial.
     * It is NULL unless the woken one could not preempt that thread. */
    const struct stack *interrupted;
    uint64_t interrupted_serial;
    uint64_t serial;       /* of a thread, which may have ended since */
    const char *work;      /* that thread's at the time */
    const struct irq *irq; /* NULL if the source does not name it */
};

enum term { TERM_RUNNING, TERM_IDLE, TERM_QUEUED, TERM_THROTTLED, TERM_BLOCKED, TERM_UNKNOWN };

/* For a CPU: running, idle or unknown. For a thread: any but idle. */
struct span {
    int64_t start_ns, end_ns;
    int64_t irq_ns;  /* the part taken by interrupts, which is not this span's term */
    int64_t idle_ns; /* queued: the part for which the CPU sat idle */
    /* Queued: the length, so far, of the wait that this span is part of. Blocked: that of the
     * sleep, if the span ends it and its start was seen; otherwise 0. */
    int64_t wait_ns;
    enum term term;
    int cpu;   /* -1 where there is none */
    bool open; /* blocked: the sleep reaches beyond the interval */
    bool lost; /* unknown, for a CPU: because of lost events */
    const struct thread *thread;

    /* For a thread that is off the CPU; the pointers hold only during the call. */
    int last_cpu; /* -1 if not known */
    const struct wait *wait;
    const struct waker *waker; /* blocked: NULL unless the span ends the sleep, and no kill did */
};

/* A deadline thread spends most of each period throttled or having yielded. A source that cannot
 * see that has it as queued, which then is no sign that it wanted a CPU. */
static inline bool span_may_be_paced(const struct span *span, const struct source_info *info)
{
    return span->thread->priority == DEADLINE_PRIORITY && span->term == TERM_QUEUED &&
           !(info->sees & SEES_THROTTLING);
}

/* A stretch in one handler, without what nested inside it. */
struct irq_span {
    int64_t start_ns, end_ns;
    int64_t whole_ns; /* in the handler's last stretch, the sum of them all; otherwise -1 */
    int cpu;
    const struct irq *irq;
    const struct thread *victim; /* NULL on an idle CPU, and for ksoftirqd's own softirqs */
    bool uninvited;              /* a hardirq, or a softirq that ran on the way out of one */
};

enum episode_kind {
    EPISODE_SLICE, /* switch-in to switch-out */
    EPISODE_IDLE,  /* the same for a CPU's idle task; it has no thread */
    EPISODE_OFF,   /* switch-out to switch-in */
    EPISODE_BUSY,  /* the same for a CPU's idle task */
    EPISODE_WAIT,  /* runnable to switch-in */
};

#define EPISODE_KINDS (EPISODE_WAIT + 1)

/* How a slice ended; for time off the CPU, how the slice before it did. */
enum ending {
    ENDING_PREEMPTED,
    ENDING_BLOCKED,
    ENDING_EXITED,
    ENDING_NEW,
    ENDING_IDLE,
    ENDING_THROTTLED,
    ENDINGS
};

/* How a thread, or the idle task, came to a CPU. Numbers are NO_VALUE where unknown. */
struct arrival {
    int64_t off_ns;     /* since its last switch-out; 0 for a thread that has had none */
    int64_t queued_ns;  /* of that, runnable */
    int64_t unmoved_ns; /* of that, before its last move to another CPU */
    int64_t priority;
    enum task_state state; /* in which it was off */
};

struct episode {
    int64_t start_ns, end_ns;
    enum episode_kind kind;
    enum ending ending; /* meaningless for a slice that has not ended */
    int cpu;
    bool ended; /* false when the interval, or a gap, ends first */
    bool whole; /* both ends were seen, and no gap lies between them */
    const struct thread *thread;

    /* How a thread's slice ended, or the one before its time off the CPU; otherwise NULL. */
    const struct wait *wait;
    const struct arrival *arrival; /* of a slice or an idle time; otherwise NULL */
    /* For a slice or an idle time that has ended: who follows. NULL for the idle task, and for a
     * thread that we have not met. */
    const struct thread *next;
    int32_t next_tid;
};

/* A wake-up, or a move to another CPU. */
struct queue_event {
    int64_t time_ns;
    int cpu;                      /* where it was done; -1 for a move that no event told of */
    const struct thread *current; /* on that CPU; NULL for the idle task, or if not known */
    const struct thread *thread;
    int from_cpu, to_cpu; /* of a move */
};

/* What the kernel's counters said between two readings, beside what happened. */
struct reading {
    int cpu;                     /* -1 for a thread */
    const struct thread *thread; /* NULL for a CPU */
    int64_t end_ns, span_ns;
    int64_t claimed_ns; /* busy time in /proc/stat, or utime + stime */
    int64_t true_ns, unknown_ns;
    int64_t columns_ns, irq_ns, steal_ns; /* CPUs only: all columns, irq + softirq, steal */
    int64_t frequency_khz;                /* CPUs only; 0 if not known */
};

/* What a profiler noted. */
struct mark {
    int64_t time_ns; /* 0 if it has none */
    int64_t value;
    const struct stack *stack;   /* of a sample, or NULL */
    const struct thread *thread; /* NULL for the idle task, and if it is not known */
    enum mark_kind kind;
    int32_t tid, cpu, event; /* -1 where unknown; a sample always has its event */
    bool was_running;        /* the ledger, too, has the thread on a CPU */
    bool in_softirq;
};

/* An EVENT_GOROUTINES. The ledger books nothing by it. */
struct goroutine_sample {
    int64_t time_ns, value;
    const struct stack *stack;
    const struct thread *thread; /* one of their process */
    int32_t count;
    uint8_t flags;
};

/* Embed it first in a report. Any function may be NULL. */
struct sink {
    void (*cpu_span)(struct sink *sink, const struct span *span);
    void (*thread_span)(struct sink *sink, const struct span *span);
    void (*irq_span)(struct sink *sink, const struct irq_span *span);
    void (*episode)(struct sink *sink, const struct episode *episode);
    /* Once for each: at sched_waking, or at sched_wakeup if the source has only that. */
    void (*wakeup)(struct sink *sink, const struct queue_event *wakeup);
    void (*migration)(struct sink *sink, const struct queue_event *migration);
    void (*reading)(struct sink *sink, const struct reading *reading);
    void (*mark)(struct sink *sink, const struct mark *mark);
    void (*goroutines)(struct sink *sink, const struct goroutine_sample *sample);
    /* The last word on a thread: it has ended, or the interval has. */
    void (*thread_done)(struct sink *sink, const struct thread *thread);
    unsigned unwanted_episodes; /* `1 << kind` for each kind that `episode` is spared */
};

enum oddity {
    ODDITY_MISSED_SWITCHES,
    ODDITY_MISSED_WAKEUPS,
    ODDITY_STALE_WAKEUPS,
    ODDITY_MISSED_EXITS,
    ODDITY_UNPAIRED_IRQS,
    ODDITY_LATE_EVENTS,
    ODDITIES
};

/* Counts for the current interval. */
struct tally {
    int64_t events[EVENT_KINDS];
    int64_t marks[MARK_KINDS];
    int64_t oddities[ODDITIES];
    int64_t lost_events;
    int64_t gaps;    /* that the source reported */
    bool is_partial; /* it has only some tasks */
};

struct ledger;

/* `info` must outlive the ledger, which follows it as the source learns more. */
struct ledger *ledger_create(const struct source_info *info);
void ledger_destroy(struct ledger *ledger);

void ledger_feed(struct ledger *ledger, const struct event *event);
/* Feeds them up to the first that is not before `edge_ns` or is an EVENT_WINDOW. Returns how many.
 */
size_t ledger_feed_before(struct ledger *ledger, const struct event *events, size_t count,
                          int64_t edge_ns);
/* False once the events so far have gone past EVENT_MAX_THREADS. Feeding itself never fails, so
 * ask after each batch. */
bool ledger_check_limits(const struct ledger *ledger, struct error *error);

/* No event is to come before `time_ns`, so what is open reaches that far. It books nothing. */
void ledger_advance(struct ledger *ledger, int64_t time_ns);

/* A sink hears of everything from the last cut to the next, by the functions that it has now. */
void ledger_attach(struct ledger *ledger, struct sink *sink);
/* Ends an interval: books all that is open up to `time_ns`, detaches the sinks, and hands over the
 * interval's counts. */
struct tally ledger_cut(struct ledger *ledger, int64_t time_ns);

/* Before the last cut, checks what we believe against an event from after it, which is not booked.
 * True once every CPU is confirmed or found wanting. `gap` becomes the event that would have told
 * us what we learnt, or has the kind 0. */
bool ledger_confirm(struct ledger *ledger, const struct event *later, struct event *gap);

/* Events from which a fresh ledger learns all that this one knows about the present. */
void ledger_checkpoint(const struct ledger *ledger, int64_t time_ns, event_list *out);

/* `subject` is the kind of event that first told of the name or the stack, or else EVENT_SAVED. */
typedef void saved_handler(void *user, const struct event *event, enum event_kind subject);
/* A checkpoint knows nothing of the past. These events give another ledger, which has no sinks yet,
 * exactly this one's state, so that it books all that follows in the same way. */
void ledger_save(const struct ledger *ledger, int64_t time_ns, saved_handler *put, void *user);

/* Spares the names that it holds from the pool's next sweep. */
void ledger_keep_names(const struct ledger *ledger, struct strpool *strings);

bool ledger_has_cpu(const struct ledger *ledger, int cpu);
/* A profile may have samples from a CPU that the ledger has no books for. */
bool ledger_has_sampled_cpu(const struct ledger *ledger, int cpu);
/* Every CPU's number is below this. */
int ledger_cpu_limit(const struct ledger *ledger);
/* Whether a `thread_done` is for the interval's end, not the thread's. */
bool ledger_is_cutting(const struct ledger *ledger);

/* From now on, the descendants of this process have a `tree_root`. */
void ledger_follow_tree(struct ledger *ledger, int32_t pid);
/* NULL unless it is alive. */
const struct process *ledger_process(const struct ledger *ledger, int32_t pid);

const struct thread *ledger_find_thread(const struct ledger *ledger, int32_t tid);

/* Live threads by slot; a free slot gives NULL. */
size_t ledger_slots(const struct ledger *ledger);
const struct thread *ledger_thread(const struct ledger *ledger, size_t slot);

/* Time on a CPU that no reading of the thread's counters covers yet; at least 1 while it runs. */
int64_t ledger_unread_ns(const struct ledger *ledger, const struct thread *thread);
/* The sleep that the thread is in, and since when it is known to be; NULL if it is in none. */
const struct wait *ledger_sleep(const struct thread *thread, int64_t *start_ns);
/* The span of a CPU that is not booked yet, as it looks now. */
struct span ledger_open_span(const struct ledger *ledger, int id);
/* The same for the handler that it is in; `irq` is NULL if there is none. */
struct irq_span ledger_open_irq(const struct ledger *ledger, int id);
/* The same for a thread that is off the CPU: its sleep, then its wait. Returns how many there are.
 */
size_t ledger_open_waits(const struct ledger *ledger, size_t slot, struct span spans[2]);
/* No queued span that is yet to come starts before this. */
int64_t ledger_oldest_wait_ns(const struct ledger *ledger);

/* What a profile's marks have said so far. */
struct marked {
    int64_t rate; /* as in MARK_RATE */
    bool has_samples, has_switches, by_cpu;
};

struct marked_cpu {
    bool is_throttled, is_full;
};

struct marked ledger_marked(const struct ledger *ledger);
struct marked_cpu ledger_marked_cpu(const struct ledger *ledger, int cpu);
/* Whether they leave the thread on a CPU, which is -1 if unknown, with no loss since. */
bool ledger_is_marked_in(const struct ledger *ledger, const struct thread *thread, int32_t *cpu);

const char *ledger_oddity_name(enum oddity oddity);
