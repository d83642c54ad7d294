/* Tracepoints that wait for their turn. perf writes out one CPU's ring at a time, so they come in
 * runs that are in order already. They stay where they were decoded, and only the runs are sorted.
 * Among those of the same time, a lower CPU goes first, and a CPU keeps its order. */
#pragma once

#include "base/util.h"
#include "base/vec.h"
#include "event/event.h"
#include "formats/perf/perf_waiting.h"

/* A rank is the CPU, and under it the number of the run. */
#define RANK_PER_CPU (UINT64_MAX / EVENT_MAX_CPUS)

/* Neighbours in one block, of one CPU, and in time order. */
struct perf_run {
    int64_t time_ns; /* of the first */
    uint64_t rank;   /* decides between equal times */
    struct waiting *first, *end;
    struct perf_block *block;
};

static inline int32_t perf_run_cpu(const struct perf_run *run)
{
    return (int32_t)(run->rank / RANK_PER_CPU);
}

/* A zeroed one is empty. */
struct perf_backlog {
    struct perf_block *block;           /* the one being filled */
    struct waiting *first, *next, *end; /* in it: the open run, the vacancy, and its end */
    int64_t time_ns, cpu;               /* of the last that was held */
    VEC(struct perf_run) heap;
    VEC(struct perf_run) fresh; /* copies of the newest, in the order of the file */
    VEC(struct perf_block *) slabs, spare_blocks;
    uint64_t runs;
};

void perf_backlog_add_block(struct perf_backlog *backlog);
void perf_backlog_close_run(struct perf_backlog *backlog);

/* The place that the next hold takes, to be filled in before that. */
static inline struct waiting *perf_backlog_vacancy(struct perf_backlog *backlog)
{
    if (RARELY(backlog->next == backlog->end))
        perf_backlog_add_block(backlog);
    return backlog->next;
}

/* `cpu` must be below EVENT_MAX_CPUS. */
static inline void perf_backlog_hold(struct perf_backlog *backlog, struct waiting *vacancy,
                                     int64_t time_ns, int64_t cpu)
{
    if (RARELY(cpu != backlog->cpu || time_ns < backlog->time_ns))
        perf_backlog_close_run(backlog);
    vacancy->time_ns = backlog->time_ns = time_ns;
    backlog->cpu = cpu;
    backlog->next = vacancy + 1;
}

/* Whether any is from before `limit_ns`. */
bool perf_backlog_has_due(struct perf_backlog *backlog, int64_t limit_ns);
/* After that was true: takes the oldest, and returns how many, from 1 to `most`. They are of one
 * CPU, and an array at `*taken`, which holds until the next vacancy is asked for. */
size_t perf_backlog_take(struct perf_backlog *backlog, int64_t limit_ns, size_t most,
                         struct waiting **taken, int32_t *cpu);
void perf_backlog_free(struct perf_backlog *backlog);
