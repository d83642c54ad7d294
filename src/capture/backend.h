/* A way to hear of the running machine's scheduler. Each has rings for the feed's readers to drain,
 * and decodes their records into the feed. */
#pragma once

#include "capture/feed.h"
#include "capture/live.h"
#include "capture/proc/proc.h"
#include "capture/profiler/chain_output.h"

/* Of a thread that sleeps. */
struct user_registers {
    uint64_t pc, values[REGISTERS];   /* by their DWARF numbers */
    uint64_t stack_start, stack_size; /* what is worth copying; the size is 0 if none is known */
    uint64_t thread_pointer;          /* or 0 */
};

/* Implementations embed it first in a block from malloc. `stop`, `count_skipped` and `keep_names`
 * may be NULL. */
struct backend {
    const char *name;
    unsigned sees;
    bool is_strict;
    size_t ring_bytes;   /* of each CPU */
    int64_t patience_ns; /* how long its rings may be left alone */
    int64_t lag_ns;      /* for how long its events must wait in the feed */
    /* The processes that it follows, if it does not see whole CPUs; otherwise NULL. It then tells
     * of their mappings too. */
    const struct map *processes;

    struct rings rings;

    /* Resumes after a loss, and follows CPUs that went offline or came online. Sets `*resumed` if
     * any CPU is traced again after a gap, which calls for a task snapshot. The readers are held.
     */
    bool (*follow)(struct backend *backend, const proc_cpu_list *online, bool *resumed,
                   struct error *error);
    /* Spares the machine its hooks. What has been drained can still be decoded. */
    void (*stop)(struct backend *backend);
    void (*destroy)(struct backend *backend); /* what the implementation holds */
    /* Reports the events that the kernel has skipped since the last call. */
    void (*count_skipped)(struct backend *backend, int64_t time_ns);
    /* For a frugal reader: sleeps until `until_ns`, or 3 ms more. False if a signal comes first, or
     * enough events that it should drain. */
    bool (*doze)(struct backend *backend, int64_t until_ns);
    /* For a task snapshot: adds to the answers from /proc, or corrects them. */
    void (*answer)(struct backend *backend, event_list *answers);
    /* May be NULL. `registers` has a struct user_registers for some tids; it fills those in. */
    void (*read_registers)(struct backend *backend, const struct map *registers);
    /* May be NULL. From now on, stacks of that address space come with their chain of frames, and
     * so do the samples that `hook` is given. */
    bool (*follow_chain)(struct backend *backend, const struct chain_key *key,
                         const struct chain_layout *layout, struct chain_hook *hook);
    /* Spares the names that it holds from the next sweep of the feed's. */
    void (*keep_names)(struct backend *backend);
};

/* Starts tracing on the CPUs in `online`. An error's cause ends at its first semicolon. */
typedef struct backend *backend_creator(struct feed *feed, const proc_cpu_list *online,
                                        const struct live_options *options, struct error *error);

backend_creator bpf_backend_create, perf_backend_create, user_backend_create;

/* The one that the options name, or else the best that works. It gives the feed its readers, which
 * the caller starts, and stops before it destroys the back end. */
backend_creator backend_create;
void backend_destroy(struct backend *backend);

/* The default size of a ring for each CPU: `usual`, or less where memory is short or CPUs many. */
size_t backend_ring_bytes(const struct live_options *options, size_t cpus, size_t usual);
/* How long it may be left alone at the highest rate that a CPU can fill it. */
int64_t backend_patience_ns(const struct live_options *options, size_t ring_bytes);
