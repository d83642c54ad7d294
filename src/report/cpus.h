/* The ledger of each CPU, beside what /proc/stat said. */
#pragma once

#include "report/report.h"

struct cpu_row {
    int64_t cpu, wall_ns;
    int64_t task_ns, hardirq_ns, softirq_ns, idle_ns, unknown_ns;
    int64_t busy_ns, lost_ns, steal_ns, switches;
    int64_t procstat_busy_ns, procstat_irq_ns, procstat_total_ns, procstat_span_ns;
    int64_t frequency_khz;
};

extern const struct column cpus_columns[];

/* Its table has the CPUs of the scope in order, and their sum as its total. */
struct report *cpus_report_create(const struct analysis_context *context);
