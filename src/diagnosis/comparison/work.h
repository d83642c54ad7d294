/* How the work done in a second changed between two traces. No trace counts work, so each main role
 * gives an estimate, and most of them must agree. cpuwhy-diff(1) names the measures. */
#pragma once

#include "diagnosis/comparison/thread_work.h"

/* Two runs of one program differ by up to this factor. */
#define SAME_WITHIN 1.1

enum trend { TREND_UNSURE, TREND_DOWN, TREND_SAME, TREND_UP, TRENDS };

enum work_measure { WORK_NOT_SHOWN, WORK_CPU_TIME, WORK_OWN_CODE, WORK_ROUNDS, WORK_JOBS };

/* After over before, and what chance leaves open. */
struct factor {
    double value, low, high;
};

struct work_change {
    enum work_measure measure;
    enum trend trend;
    struct factor factor;
    double per_second[SIDES];                    /* rounds or jobs, or else seconds on a CPU */
    const char *comm, *thread, *call, *function; /* where that was seen; each may be NULL */
    const char *peer;        /* the thread or program with which it takes turns; or NULL */
    bool is_always_busy;     /* it never waits, so faster code would take the same time */
    bool is_paced;           /* a timer starts its rounds, as often as before */
    bool is_minor;           /* its role has little of the CPU time */
    bool may_be_batches;     /* its rounds fell, and may only have grown larger */
    bool has_other_rounds;   /* a large role keeps another pace, and the CPU time differs */
    enum trend rounds_trend; /* even if nothing bears it out */

    /* If it is not shown because the roles disagree: those that say least and most. Else zero. */
    struct role_factor {
        const char *name;
        double value;
    } extremes[2];
};

struct work_side {
    thread_work_list threads;
    int64_t length_ns;
};

enum trend work_trend(double factor);

struct work_change work_compare(const struct work_side *const sides[SIDES],
                                const struct names *names, bool is_scoped);
