/* A loss is time that a thread did not spend in useful work, with the root cause that its chain
 * ends at. Each nanosecond is booked at most once. The losses with one cause and resource are a
 * group, and a group that does harm is a finding. */
#pragma once

#include "diagnosis/input.h"

/* A new cause needs its row in policy.c, gains/fix.c and wording/wording.c. */
enum loss_cause {
    LOSS_NONE,
    /* Of a thread that is blocked. */
    LOSS_LOCK,
    LOSS_IO,
    LOSS_MEMORY,
    LOSS_HANDLER,
    LOSS_BOTTLENECK,
    LOSS_STUCK,
    LOSS_DEADLOCK,
    LOSS_PEER,
    LOSS_TIMER,
    /* Of one that is runnable. */
    LOSS_QUOTA,
    LOSS_REALTIME,
    LOSS_CROWDING,
    LOSS_PREEMPTION,
    LOSS_INVERSION,
    LOSS_AFFINITY,
    LOSS_IDLE_ELSEWHERE,
    LOSS_IDLE_HERE,
    /* Of one that is on a CPU. */
    LOSS_INTERRUPT,
    LOSS_SWITCHES,
    LOSS_SPIN,
    LOSS_PAUSE,
    LOSS_CHURN,
    LOSS_LONG_HANDLER,
    /* No thread loses these: CPUs sit idle that the program cannot use. */
    LOSS_FULL_THREAD,
    LOSS_UNEVEN,
    LOSS_SERIAL,
    LOSS_CAUSES
};

enum severity { SEVERITY_NONE = -1, SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL };

/* Where a chain ends. The last three members may be NULL. */
struct root {
    enum loss_cause cause;
    uint64_t resource;                    /* tells it from the others with its cause */
    const struct thread_activity *thread; /* that waits, runs or preempts there */
    const struct wait_site *site;
    const void *detail; /* as the cause's header says */
    bool is_doubtful;   /* it is harmless as often as not */
};

struct loss {
    const struct thread_activity *victim;
    const struct wait_site *via; /* where it waits; NULL if it is runnable or running */
    int64_t ns;
    int64_t hidden_ns; /* an estimate of what no tracepoint sees, on top of that */
    bool is_behind;    /* it waits for another thread, whose loss is the cause */
};

struct victim {
    const struct thread_activity *thread;
    int64_t ns, hidden_ns, behind_ns;
    int64_t asleep_ns; /* of what is not behind another's loss */
};

struct via {
    const struct wait_site *site;
    int64_t ns;
    bool is_behind;
};

struct loss_group {
    struct root root; /* of the largest loss; of a direct one, if there is any */
    int64_t root_ns;
    VEC(struct victim) victims; /* once it is judged, those that are harmed, the worst first */
    VEC(struct via) vias;       /* and the largest first */
    int64_t ns, hidden_ns, behind_ns; /* of those victims */
    enum severity severity;
    struct map victim_numbers, via_numbers;
};

/* Zero it, then set the first member. */
struct losses {
    const struct diagnosis_input *input;
    VEC(struct loss_group) groups;
    struct map numbers;
};

/* It passes over a loss with no cause, and one outside the scope. */
void losses_book(struct losses *losses, struct root root, struct loss loss);
void losses_free(struct losses *losses);

/* The threads that its victims stand for. */
int64_t group_thread_count(const struct loss_group *group);
/* Their time on a CPU. */
int64_t group_on_cpu_ns(const struct loss_group *group);
