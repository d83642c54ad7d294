/* What well-known functions of run times, servers and the kernel say about a stack. The tables are
 * the only place that names a program. They are evidence; a stack that they do not know is judged
 * by its place among the others. */
#pragma once

#include "event/stack.h"

enum meaning {
    MEANS_NOTHING,
    /* Of a wait. */
    MEANS_HOME,    /* it waits for new work */
    MEANS_LOCK,    /* for a lock, whatever the system call */
    MEANS_PEER,    /* for room in a queue, or for an answer */
    MEANS_DELAY,   /* on purpose, in the middle of work */
    MEANS_SLEEP,   /* for a time to pass, though not in the system call for that */
    MEANS_BARRIER, /* for the slowest of its peers */
    MEANS_JOIN,    /* for a thread to end */
    MEANS_HANDLER, /* an event loop has called it */
    /* Of a wait, or of a sample. */
    MEANS_PAUSE,   /* garbage collection, or a safepoint */
    MEANS_RECLAIM, /* reclaim, swap, or throttling of writeback */
    /* Of a sample. */
    MEANS_SPIN,
    MEANS_TRANSFER, /* a system call moves data, or wakes a thread */
    MEANS_POLL,     /* one looks for input, and has found none so far */
    MEANS_START,    /* of a process or a thread, or its exit */
    MEANINGS
};

/* The stack may be NULL. `is_timer` says that the wait is a plain sleep. */
enum meaning known_wait(const struct stack *stack, bool is_timer);
/* Whether a function of this name waits for a lock. */
bool known_lock(const char *symbol);
/* `memo` remembers each frame's. */
enum meaning known_sample(const struct stack *stack, struct map *memo);
/* How many of its frames run an event loop. */
int known_loops(const struct stack *stack);
/* Whether it is in the like of Atomics.wait(), of which a program makes both locks and queues. */
bool known_is_bare_wait(const struct stack *stack);
/* Whether a function that calls that is named as if it took a lock. */
bool known_is_locks_name(const char *symbol);
/* Whether it is of a thread that is there to do what would block an event loop. */
bool known_is_worker(const struct stack *stack);
/* Whether it is of a thread that a run time keeps for itself. */
bool known_is_housekeeping(const struct stack *stack);
/* What sets the size of the run time's pool that it is a job of; or NULL. */
const char *known_pool_setting(const struct stack *stack);
/* A key for a Java thread's wait that does not depend on how its methods are compiled; 0 for any
 * other stack. */
uint64_t known_java_callers(const struct stack *stack);
/* Whether it is of Java's library, and says more than that the thread is parked. */
bool known_tells_librarys_wait(const struct frame *frame);
/* Whether it is how Java's main method waits for other threads, or for the signal to shut down. */
bool known_keeps_alive(const struct stack *stack);
/* Whether it waits on a semaphore, which may be a lock or a signal. */
bool known_is_semaphore(const struct stack *stack);
/* Whether it is in a function of the user's that a library's pool of workers has called. */
bool known_is_pools_job(const struct stack *stack);
/* Whether a thread of this name, which may be NULL, works for a garbage collector. */
bool known_collector(const char *thread);

/* The name of the system call that a sample's kernel frames are in, or NULL. */
const char *known_system_call(const struct stack *stack);
/* From a heap that is collected. */
bool known_is_allocating(const struct stack *stack);
bool known_is_go(const struct stack *stack);
/* The compiler's, for a go statement with arguments. */
bool known_is_go_wrapper(const struct frame *frame);
/* Whether a goroutine ranges over a channel, or otherwise asks if it is closed. */
bool known_receives_until_closed(const struct stack *stack);
bool known_is_forking(const struct stack *stack);

/* A frame with a name that is neither the kernel's, nor the C library's or a run time's. */
bool known_is_users(const struct frame *frame);
/* Whether a sample is of what the run time of a language does for its caller, such as allocating.
 */
bool known_is_run_times_work(const struct stack *stack);
/* A function of the library that comes with Python, Java or Node.js. */
bool known_is_library(const struct frame *frame);
/* The innermost frame of the user's, or NULL. Their own source is preferred to a package's, and
 * that to native code. */
const struct frame *known_users_frame(const struct stack *stack);
const char *known_users_function(const struct stack *stack, const char *otherwise);
/* That of the outermost; NULL if there is none, or if the stack stops short. */
const char *known_outermost_function(const struct stack *stack);
/* Those, and the user's JavaScript as a perf map names it, in a perf.data file or for a version
 * that is not read. Such names change with each compilation, so they do not serve to match stacks.
 */
bool known_is_source(const struct frame *frame);
