/* One event's samples, due and received, by thread, by CPU and over time. */
#pragma once

#include "report/audit/audit.h"

extern const struct column breakdown_thread_columns[], breakdown_cpu_columns[],
    breakdown_interval_columns[];

/* Makes the three tables of an event that has its counts. They own their rows. */
void breakdown_add(const struct audit *audit, struct audit_event *event);
void breakdown_free(struct audit_event *event);
