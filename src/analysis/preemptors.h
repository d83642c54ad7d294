/* Which other programs had the CPU while a thread was queued. Unlike the blame report it looks only
 * at each CPU's last few slices, so that a wait costs little however many threads there are. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/cpu_holders.h"

#define PREEMPTORS_REMEMBERED 8

struct preemptor {
    struct identity who; /* its main thread here */
    const char *program;
    int64_t priority;
    int64_t ns, long_ns; /* all, and in waits that were long */
    int64_t lead_ns;
    bool several; /* threads */
};

typedef VEC(struct preemptor) preemptor_list;

struct slice_holder {
    struct identity who;
    const char *program; /* NULL for the idle task */
    int64_t priority;
};

/* A zeroed one is empty. */
struct recent_slices {
    size_t count;
    struct holding holdings[2 * PREEMPTORS_REMEMBERED]; /* the older half goes when it is full */
    struct slice_holder holders[PREEMPTORS_REMEMBERED];
};

void preemptors_note(struct recent_slices *recent, const struct span *cpu_span);
/* `open` is the span of the CPU that is not booked yet. A thread of its own program is a preemptor
 * only if it has a higher priority. */
void preemptors_charge(const struct recent_slices *recent, const struct span *open,
                       const struct span *wait, bool is_long, preemptor_list *preemptors);

/* False if either is unknown. */
static inline bool priority_is_higher(int64_t priority, int64_t than)
{
    return priority != NO_VALUE && than != NO_VALUE && priority < than;
}
