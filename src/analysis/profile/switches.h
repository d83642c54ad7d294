/* Time on a CPU, and throttled time, by a perf.data profile's own records. The ledger cannot book
 * these: each tells of one side of a switch, and most name no CPU. */
#pragma once

#include "analysis/profile/lanes.h"
#include "ledger/ledger.h"

/* At HZ=100. A throttle ends at the next tick. */
#define LONGEST_TICK_NS (10 * MS)

/* The times from one sample to the next that ended in a throttle. */
struct pace {
    int64_t count, total_ns;
};

/* Zero it, then set the first member. */
struct switches {
    struct lanes *lanes;
    int64_t count;
    bool by_cpu;            /* they are those of whole CPUs */
    VEC(struct pace) paces; /* by event */

    struct map threads, cpus; /* a `struct presence` by tid, and by CPU */
    struct map throttled;     /* a `struct stop` by the stream's id */
    struct map last_ns;       /* by event and tid: its last sample, or the end of a throttle */
};

/* A thread outside the scope must come as the idle task. */
void switches_take(struct switches *switches, const struct mark *mark);
/* Forgets the time so far. */
void switches_restart(struct switches *switches, int64_t now_ns);
/* With `goes_on`, whoever is on a CPU stays there until `end_ns`. */
void switches_finish(struct switches *switches, int64_t end_ns, bool goes_on);
void switches_free(struct switches *switches);
