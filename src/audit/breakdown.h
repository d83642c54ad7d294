/* One event's samples, due and received, by thread and by CPU. */
#pragma once

#include "audit/evidence.h"
#include "report/table.h"

extern const struct column breakdown_thread_columns[], breakdown_cpu_columns[];

/* `hz` is 0 if the samples due are unknown. These tables own their rows. */
struct table breakdown_by_thread(const struct evidence *evidence, size_t event, double hz);
struct table breakdown_by_cpu(const struct evidence *evidence, size_t event, double hz);
void breakdown_free(struct table *table);
