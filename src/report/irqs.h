/* Time in each interrupt and softirq. With a scope of threads, only what landed on them. */
#pragma once

#include "report/report.h"

struct irq_row {
    const char *kind, *source, *name;
    int64_t number, cpu;
    int64_t count, total_ns, on_threads_ns, max_ns;
    int64_t mean_ns, interval_ns;
    uint32_t index;
};

extern const struct column irqs_columns[];

struct report *irqs_report_create(const struct analysis_context *context, bool per_cpu);

/* "hardirq" or "softirq". */
const char *irqs_kind_name(const struct irq *irq);
