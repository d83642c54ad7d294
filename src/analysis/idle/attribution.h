/* Which waiting thread accounts for which idle CPU, moment by moment. It is given waits and idle
 * times as the ledger books them, which is not in order, and works through them some way behind. */
#pragma once

#include "analysis/waits/thread_history.h"

/* In the order of their claims. The three in the middle rank alike. */
enum cause {
    CAUSE_QUOTA,
    CAUSE_ELSEWHERE,
    CAUSE_LOCK,
    CAUSE_IO,
    CAUSE_MEMORY,
    CAUSE_WAKE_LATENCY,
    CAUSE_NO_WORK,
    CAUSES
};

struct idle_waiter {
    struct past_span past;
    struct identity who;
    uint64_t serial;
    uint32_t slot;
    int home_cpu;         /* where it is queued, or last ran; -1 if not known */
    const char *affinity; /* NULL if not known */
    enum cause cause;     /* CAUSE_NO_WORK to sit this round out */
    bool open;            /* the ledger has not booked it; it is forgotten after one round */

    /* For idle_attribution_sweep.c, which sets them before it reads them. */
    int cpu; /* that it holds, or -1 */
    uint32_t position, home_position;
};

struct idle_candidate {
    int64_t start_ns, end_ns;
    int cpu;
    enum cause cause;
    bool forbidden; /* its affinity rules the CPU out */
};

struct idle_time {
    int64_t start_ns, end_ns;
};

/* Zero it, then set the first two members. */
struct idle_attribution {
    void (*grant)(void *user, const struct idle_waiter *idle_waiter,
                  const struct idle_candidate *candidate);
    void *user;
    VEC(struct idle_waiter) idle_waiters;
    VEC(struct claims_cpu {
        VEC(struct idle_time) times; /* in order */
    }) cpus;
    int64_t done_ns;
};

/* Grants all claims before `until_ns`, and drops what ends by then. */
void idle_attribution_settle(struct idle_attribution *attribution, int64_t until_ns);
void idle_attribution_free(struct idle_attribution *attribution);

/* Whether a list such as "0-3,8" has the CPU. NULL has them all. */
bool cpu_list_has(const char *list, int cpu);
