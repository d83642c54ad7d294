/* The messages of a Perfetto trace, as protos/perfetto/trace/perfetto_trace.proto has them. Ftrace
 * events gather in a bundle for each CPU. Perfetto sorts all by time, and within one CPU keeps
 * those of the same time in the order that they were written. */
#pragma once

#include <stdio.h>

#include "base/bytes.h"
#include "export/printable.h"
#include "ledger/ledger.h"

/* Zero it, then set `out`. */
struct packets {
    FILE *out;
    VEC(bytes) bundles; /* by CPU */
    bytes packet;
    struct printables names;
};

struct packet_task {
    int32_t tid, priority;
    const char *name; /* or NULL */
};

/* Where and when an ftrace event happens, and in which thread. */
struct packet_origin {
    int64_t time_ns;
    int cpu;
    int32_t tid;
};

void packets_switch(struct packets *packets, struct packet_origin origin,
                    const struct packet_task *prev, enum task_state state,
                    const struct packet_task *next);
void packets_waking(struct packets *packets, struct packet_origin origin,
                    const struct packet_task *woken, int target_cpu);
/* Perfetto forgets the tid; if it is a process's first, the process too. */
void packets_free_tid(struct packets *packets, struct packet_origin origin, int32_t tid);
/* An entry and an exit. */
void packets_irq(struct packets *packets, struct packet_origin origin, int64_t end_ns,
                 const struct irq *irq);
/* A slice on the track of the origin's thread. `detail` may be NULL; neither text is escaped. */
void packets_thread_slice(struct packets *packets, struct packet_origin origin, int64_t end_ns,
                          const char *name, const char *detail);

/* `parent` is 0 if unknown. */
void packets_process(struct packets *packets, int64_t time_ns, int64_t pid, int64_t parent,
                     const char *name);
void packets_thread(struct packets *packets, int64_t time_ns, int64_t tid, int64_t pid,
                    const char *name);

/* A track of our own, with an `id` above 0, and a slice on it. Their names are not escaped. */
void packets_track(struct packets *packets, int64_t id, const char *name);
void packets_track_slice(struct packets *packets, int64_t id, int64_t start_ns, int64_t end_ns,
                         const char *name);

/* Writes what is left, and frees the rest. The caller checks `out` for errors. */
void packets_close(struct packets *packets);
