/* The recent past of each CPU: who had it, what interrupted it, and the profile's samples. The
 * threads' histories say that a thread was queued or ran; this says behind whom, and in what. */
#pragma once

#include "analysis/analysis.h"

struct log_entry {
    int64_t start_ns, end_ns;
    uint64_t serial; /* of a holder, a victim or a sampled thread; or 0 */
    union {
        bool is_unknown;           /* of a holder */
        const struct irq *irq;     /* NULL for time that the hypervisor took */
        const struct stack *stack; /* of a sample */
    };
    const char *cgroup; /* of a sampled thread */
};

/* In the order of time. The older half goes when it is full. */
typedef VEC(struct log_entry) entry_list;

struct cpu_past {
    entry_list holders, irqs;
    int64_t heard_ns; /* its last switch or interrupt */
    int silences;
    bool has_tick; /* the source has shown its timer */
};

/* Zero it, then call cpu_log_init. */
struct cpu_log {
    const struct source_info *info;
    int64_t least_ns; /* shorter slices and interrupts are left out */
    size_t most;      /* entries in a list */
    VEC(struct cpu_past) cpus;
    entry_list samples;
};

void cpu_log_init(struct cpu_log *log, const struct analysis_context *context, bool is_complete);
void cpu_log_free(struct cpu_log *log);

/* Whether it has every tick, and so can tell when a guest's CPU did not run. */
static inline bool cpu_log_sees_steal(const struct source_info *info)
{
    return info->is_guest == 1 && info->tick_ns > 0 && info->sees & SEES_HARDIRQS;
}

void cpu_log_span(struct cpu_log *log, const struct span *cpu_span);
void cpu_log_irq(struct cpu_log *log, const struct irq_span *span);
void cpu_log_mark(struct cpu_log *log, const struct mark *mark);

/* The entry at `time_ns`, or NULL. It lowers `*until_ns` to when that changes. */
const struct log_entry *cpu_log_at(const entry_list *entries, int64_t time_ns, int64_t *until_ns);
/* The index of the first entry that ends after `time_ns`. */
size_t cpu_log_find(const entry_list *entries, int64_t time_ns);
