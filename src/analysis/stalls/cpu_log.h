/* The recent past of each CPU: who had it, what interrupted it, and the profile's samples. The
 * threads' histories say that a thread was queued or ran; this says behind whom, and in what. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/stalls/entry_list.h"

struct cpu_past {
    struct entry_list holders, irqs;
    int64_t heard_ns; /* its last switch or interrupt */
    int silences;
    bool has_tick; /* the source has shown its timer */
};

/* Zero it, then call cpu_log_init. */
struct cpu_log {
    const struct source_info *info;
    int64_t least_ns; /* shorter slices and interrupts are left out */
    struct entry_store store, sample_store;
    VEC(struct cpu_past) cpus;
    struct entry_list samples;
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
