/* Whether a sleep ends a thread's turn. The wait graph knows the homes only once the interval is
 * over, and a turn's parts are gone by then; so this applies the graph's rules to the sleeps so
 * far.
 */
#pragma once

#include "analysis/graph/graph.h"

struct thread_site {
    const struct place *place;
    uint64_t count;
    bool is_home;
};

/* Of one thread. A zeroed one is empty. */
struct thread_sites {
    VEC(struct thread_site) list;
    const struct place *home, *pace; /* its main waits for input and for a timer; or NULL */
};

/* Zero it, then set the first member. */
struct turn_sites {
    const struct activity *activity; /* which has heard each span already */
    VEC(struct wait_site) by_place;  /* as each is alone */
};

/* For each of the thread's sleeps. */
bool turn_sites_is_home(struct turn_sites *all, struct thread_sites *sites,
                        const struct place *place, const struct span *span);
/* Whether it is a wait for another thread to end, or to start this one. */
bool turn_sites_is_idle(struct turn_sites *all, const struct place *place);
