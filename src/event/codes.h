/* The kinds of event, and the codes in their `flags`. It includes nothing, so BPF programs share
 * it.
 *
 * Recordings store these numbers (see cpuwhy-trace(5)), so they never change. New kinds take new
 * numbers, and older readers skip them. */
#pragma once

enum event_kind {
    EVENT_WINDOW = 1, /* booking starts; events before it only establish state */
    EVENT_SWITCH = 2, /* `current` leaves in state `flags`, `tid` enters; 0 is the idle task */
    EVENT_WAKING = 3, /* `current`, or an interrupt on top of it (`flags`), starts to wake `tid` */
    EVENT_WAKEUP = 4, /* the wake-up of `tid` is complete; `value` is its CPU plus 1, or 0 */
    EVENT_WAKEUP_NEW = 5, /* as EVENT_WAKEUP, for a thread that has never run */
    EVENT_MIGRATE = 6,    /* `tid` moves to CPU `value` */
    EVENT_FORK = 7,       /* `current` creates `tid`, called `name`, in process `value` */
    EVENT_EXEC = 8,       /* the thread that was `value` has run exec and is now `tid` */
    EVENT_NAME = 9, /* `tid` is called `name` and is in process `value`; either may be unset */
    EVENT_IRQ_ENTRY = 10, /* interrupt `value` of class `flags`, called `name` */
    EVENT_IRQ_EXIT = 11,  /* the innermost interrupt, of class `flags`, ends */
    EVENT_RUNNING = 12,   /* `tid` is seen on the CPU, though no switch said so */
    EVENT_GAP = 13,       /* events are missing in the way that `flags` says; `value` of them */
    EVENT_RESUME = 14,    /* a GAP_OVERFLOW ends */
    EVENT_SNAPSHOT_BEGIN = 15, /* a task snapshot of all threads starts */
    EVENT_THREAD =
        16, /* its answer for `tid`: process `value`, parent `current`, `name`, `cpu`, `flags` */
    EVENT_SNAPSHOT_END =
        17,             /* a thread that has not answered or been seen since its start is gone */
    EVENT_COUNTER = 18, /* counter `flags` of `cpu` or of `tid` reads `value` */
    EVENT_CGROUP = 19,  /* `tid` is in cgroup `name` of hierarchy `flags` */
    EVENT_PIDNS = 20,   /* `tid` is in the pid namespace with inode `value` */
    EVENT_PROGRAM = 21, /* `tid` is the traced program, or descends from it */
    EVENT_EXIT = 22,    /* `tid` has begun to exit; it ends at its last switch */
    EVENT_WAIT = 23,    /* `tid` blocks for reason `flags`, in call `name`, `current` bytes deep */
    EVENT_OBJECT = 24, /* what it waits on there: the file or variable `name`, at address `value` */
    EVENT_STACK = 25,  /* `tid` leaves the CPU with `stack`, a sample of weight `value` */
    EVENT_THROTTLE = 26, /* a limit has held `tid` for `value` ns more; `flags` 1 if it does now */
    EVENT_AFFINITY = 27, /* `tid` may run on the CPUs in the list `name` */
    EVENT_PRIORITY = 28, /* `tid` has the kernel's priority `value` minus 1 */
    EVENT_WORK = 29,     /* the kworker `tid` starts on the work function `name` */
    EVENT_MARK = 30,   /* of a profiler: `flags` says what, about sampled event `current` minus 1 */
    EVENT_SLEEP = 31,  /* if `tid` has slept for `value` ns, it waits for the thread `current` */
    EVENT_LIMIT = 32,  /* `tid` is held to `value` of the limit_kind `flags` by cgroup `name` */
    EVENT_LISTEN = 33, /* the process of `tid` listens if `flags` is 1, with a backlog of `value` */
    /* The waking of `tid` just before came from a timer that was due `value` whole microseconds
       ago, with `current` ns of slack. It expired in the waker_context `flags`, on top of `stack`.
     */
    EVENT_TIMER = 34,
    EVENT_RUNTIME = 35, /* the process of `tid` has the run time `name`; `flags` 1 if it is read */
    EVENT_SAVED = 36,   /* a part of the ledger's whole state: see ledger/saved_fields.h */
    EVENT_SAVED_STACK = 37, /* one that is a `stack` */
    /* `current` goroutines of the process of `tid` are in the state `flags`, at `stack`. `value` is
       the mutex or channel for which they queue, or else a full channel that they hold; or 0. */
    EVENT_GOROUTINES = 38,
    EVENT_KINDS
};

/* Of a saved state. A reader makes no use of one with another layout. */
#define SAVED_LAYOUT 1

/* In a trace from a pid namespace, a task outside it has the host's id plus this. */
#define TID_OUTSIDE 10000000

/* The kernel's priorities. Those between the first two are real-time ones. */
#define DEADLINE_PRIORITY (-1)
#define FIRST_FAIR_PRIORITY 100
#define DEFAULT_PRIORITY 120

enum task_state {
    TASK_RUNNABLE = 0,
    TASK_SLEEPING = 1,
    TASK_UNINTERRUPTIBLE = 2,
    TASK_IOWAIT = 3,
    TASK_PARKED = 4, /* a kernel thread with nothing to do */
    TASK_STOPPED = 5,
    TASK_DEAD = 6,
    TASK_UNSURE = 7, /* in a task snapshot, or as the source loses sight of it */
};

/* The state is in the low bits of the flags of EVENT_SWITCH and EVENT_THREAD. */
#define TASK_STATE_MASK 0x0f
#define SWITCH_WAKE_UNDER_WAY 0x10 /* a waking that came before this switch is not over yet */
#define SWITCH_THROTTLED 0x20      /* it is runnable, and a limit has stopped it */
#define THREAD_IS_KERNEL 0x10
#define THREAD_HAS_SLEPT 0x20  /* since the start, if this is the first that is heard of it */
#define THREAD_HAS_EXECED 0x40 /* of a first thread: it is no mere copy of its parent */

/* Why a thread blocks. */
enum reason {
    REASON_OTHER = 0,
    REASON_IO = 1,
    REASON_LOCK = 2,
    REASON_TIMER = 3,
    REASON_POLL = 4,
    REASON_PIPE = 5,
    REASON_NET = 6,
    REASON_CHILD = 7,
    REASON_MEMORY = 8,
    REASON_PARKED = 9,
    REASON_CONDITION = 10, /* on a futex: a lock, a timer or parked, as only its wakers can tell */
    REASONS
};

/* The reason is in the low bits of the flags of EVENT_WAIT. With this flag, that event, or an
 * EVENT_OBJECT or EVENT_STACK, is about the sleep that a task snapshot or an EVENT_SLEEP has found.
 * Without it, they are about the thread's next one, and the first two hold for later ones as well.
 */
#define REASON_MASK 0x1f
#define ABOUT_TASK_SNAPSHOT 0x80

/* With this bit, a site's depth is instead a number for its position in an interpreted program. */
#define SITE_IS_POSITION (1 << 30)

/* The name of that interpreter's global lock in an EVENT_OBJECT. */
#define PYTHON_GIL "Python's GIL"

/* In the flags of EVENT_SLEEP: it is on a private futex, with no time limit. */
#define SLEEP_IS_UNTIMED 0x01

/* The call of a futex that other processes may use. Those of private ones start with "futex" too.
 */
#define SHARED_FUTEX_CALL "futex:shared"

/* A stack's weight is how many more switch-outs at its site it stands for, in these parts of one.
 */
#define STACK_WEIGHT_ONE 16

/* In the low bits of the flags of EVENT_GOROUTINES. */
enum goroutine_state {
    GOROUTINE_OTHER = 0,
    GOROUTINE_RUNNABLE = 1,
    GOROUTINE_MUTEX = 2,
    GOROUTINE_SEND = 3, /* also in a select */
    GOROUTINE_RECEIVE = 4,
    GOROUTINE_SELECT = 5,
    GOROUTINE_SLEEP = 6,
    GOROUTINE_NET = 7,
    GOROUTINE_GC = 8,
    GOROUTINE_GROUP = 9,
    GOROUTINE_CONDITION = 10,
    GOROUTINE_POOL = 11, /* for a database's connection, a semaphore, or a token on a channel */
    GOROUTINE_STATES
};

#define GOROUTINE_STATE_MASK 0x1f
#define GOROUTINES_AT_BUFFER \
    0x20 /* `value` is the capacity of the channel that they receive from */
#define GOROUTINES_HAVE_GONE_ON 0x40 /* they were in that state at the reading before */
#define GOROUTINES_READING 0x80      /* one begins, and stands for the last `value` ns */

enum waker_context {
    WAKER_UNSTATED = 0,
    WAKER_HARDIRQ = 1,
    WAKER_SOFTIRQ = 2,
    WAKER_KILL = 3 /* it is woken only to die */
};

enum irq_class { IRQ_DEVICE = 0, IRQ_VECTOR = 1, IRQ_SOFT = 2 };

enum gap_kind {
    GAP_LOST = 0,     /* on `cpu`, at some time since its last event */
    GAP_OVERFLOW = 1, /* on `cpu`, from now until EVENT_RESUME; a task snapshot follows that */
    GAP_ALL = 2,      /* on every CPU, from now until the next task snapshot */
    GAP_OFFLINE = 3,  /* `cpu` went offline at some time since its last event */
    GAP_UNPLACED = 4, /* only a count: the ledger finds the place by contradiction */
    GAP_PARTIAL = 5,  /* the trace has only some tasks, so no wait that is still open is sure */
    GAP_SWITCH = 6,   /* `cpu` has missed a switch, as an event from after the end showed */
};

/* Cumulative nanoseconds, but for the frequency. A CPU's first seven come together, in order. */
enum counter {
    COUNTER_USER = 0, /* with nice */
    COUNTER_SYSTEM = 1,
    COUNTER_IRQ = 2,
    COUNTER_SOFTIRQ = 3,
    COUNTER_IDLE = 4,
    COUNTER_IOWAIT = 5,
    COUNTER_STEAL = 6,
    COUNTER_FREQUENCY_KHZ = 7,
    COUNTER_THREAD_SYSTEM = 8, /* stime */
    COUNTER_THREAD_CPU = 9,    /* utime + stime */
};

#define PROCSTAT_COUNTERS (COUNTER_STEAL + 1)

enum cgroup_hierarchy { CGROUP_UNIFIED = 0, CGROUP_V1_CPU = 1, CGROUP_HIERARCHIES };

enum limit_kind { LIMIT_CPU = 0, LIMIT_MEMORY = 1, LIMIT_KINDS };

/* In the low bits of the flags of EVENT_MARK. Rates and samples due are in MARK_PARTS of one. */
enum mark_kind {
    MARK_SAMPLE = 0,      /* of `tid`, at `stack`; `value` is its period, or 0 */
    MARK_THROTTLE = 1,    /* the kernel stops the event's stream `value` */
    MARK_UNTHROTTLE = 2,  /* and starts it again */
    MARK_LOST = 3,        /* `value` records of any kind found the ring full */
    MARK_LOST_IN_ALL = 4, /* the same losses again, as perf reads them from an event at the end */
    MARK_DROPPED = 5,     /* `value` samples that the hardware dropped */
    MARK_IN = 6,          /* a record of a switch, which tells of one side only */
    MARK_OUT = 7,         /* `value` of both is 1 if it is of a whole CPU */
    MARK_EXEC = 8,
    MARK_EXIT = 9,
    MARK_OTHER = 10,    /* any other record that took room in the ring */
    MARK_COUNTED = 11,  /* the event's counter has passed `value` more periods */
    MARK_ENABLED = 12,  /* it has wanted a counter for `value` ns more */
    MARK_RUNNING = 13,  /* and had one for this long */
    MARK_RATE = 14,     /* from now on, a second on any CPU is due `value` samples */
    MARK_FULL = 15,     /* the CPU's ring has no room for a sample */
    MARK_ROOM = 16,     /* until now */
    MARK_EXCLUDED = 17, /* a sample of `tid` at a privilege level that was not asked for */
    MARK_OFF_CPU = 18,  /* `tid` has slept for `value` ns at `stack`; only for WANTS_OFF_CPU */
    MARK_KINDS
};

#define MARK_PARTS 1000
#define MARK_MOST_VALUE ((1LL << 59) - 1)
#define MARK_KIND_MASK 0x1f
#define MARK_NO_TID 0x20
#define MARK_NO_CPU 0x40
#define MARK_NO_TIME 0x80
