/* Why the figure that top has from /proc differs from the ledger's, for a CPU or a thread. */
#pragma once

#include "report/cpus.h"
#include "report/threads.h"

enum mismatch_cause {
    MISMATCH_NONE, /* they agree, or there are no readings */
    MISMATCH_TICKS,
    MISMATCH_STEAL,
    MISMATCH_INTERRUPTS,
    MISMATCH_WAKEUPS,
    MISMATCH_UNKNOWN,
    MISMATCH_ROUNDING,
    MISMATCH_READINGS,
    MISMATCH_CAUSES,
};

/* All are shares of one CPU. */
struct mismatch {
    enum mismatch_cause cause;
    double ours, claimed;
    double cause_share;
};

struct mismatch mismatch_of_cpu(const struct cpu_row *row);
struct mismatch mismatch_of_thread(const struct thread_row *row);
