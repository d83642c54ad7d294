/* All that the diagnosis may look at: the wait graph, and the interval's finished reports. */
#pragma once

#include "analysis/graph/graph.h"
#include "analysis/waits/site_sum.h"
#include "report/audit/audit.h"
#include "report/cpus.h"
#include "report/idle.h"

struct diagnosis_input {
    const struct analysis_context *context;
    const struct period *period;
    int64_t wall_ns;
    const struct graph *graph;
    const struct activity *activity;
    const struct cpu_row *cpus; /* every CPU, whatever the scope, in order */
    size_t cpu_count;
    const struct cpu_row *machine; /* their sum */
    const struct report *waits, *idle;
    const struct audit *audit;
    const struct load_history *history;
    struct replayer *replayer; /* NULL unless gains are wanted */
    struct strpool *strings;   /* for texts that a result points to */
};

/* NULL if the trace has no such CPU. */
const struct cpu_row *input_cpu(const struct diagnosis_input *input, int cpu);
/* Whether the scope takes in both the thread and the CPU where it ran most. */
bool input_concerns(const struct diagnosis_input *input, const struct thread_activity *thread);
/* Whether the user has named threads, so that even what is usually harmless is of interest. */
bool input_is_narrowed(const struct diagnosis_input *input);
/* The average number of idle CPUs in a list such as "0-3,8"; NULL is all. Negative if unknown. */
double input_idle_cpus(const struct diagnosis_input *input, const char *list);
/* The idle time of one cause that is attributed to the waits at a place. */
int64_t input_idle_ns(const struct diagnosis_input *input, enum cause cause,
                      const struct place *place);

/* For each of its CPUs, how much of the busy time was the scope's. The caller frees it. */
double *input_scoped_shares(const struct diagnosis_input *input);
