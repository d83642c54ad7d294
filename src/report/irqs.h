/* Time in each interrupt and softirq. With a scope of threads, only what landed on them. */
#pragma once

#include "report/report.h"

extern const struct column irqs_columns[];

struct report *irqs_report_create(const struct report_context *context, bool per_cpu);

/* "hardirq" or "softirq". */
const char *irqs_kind_name(const struct irq *irq);
