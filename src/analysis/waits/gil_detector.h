/* Threads that take turns on a futex without waking each other. The waits for an interpreter's
 * global lock time out and are tried again, so their wakers tell nothing. But as one thread stops
 * waiting, the one that was running starts to. */
#pragma once

#include "ledger/ledger.h"

/* One futex on which a wait has timed out. A turn lasts from a wait there to the next sleep. */
struct timed_futex {
    int64_t turns_ns, timeouts;
    int64_t handed_ns, handovers; /* the turns that began as another thread's ended */
    int64_t last_end_ns;
    uint64_t last_serial;
    bool is_named; /* the source knows it for the GIL, so no wait need have timed out */
};

struct turn {
    struct timed_futex *timed_futex; /* NULL if the thread's last sleep was elsewhere */
    uint64_t serial;
    uint64_t waker; /* 0 for a timeout */
    int64_t start_ns;
};

/* A zeroed one is empty. */
struct gil_detector {
    struct map timed_futexs; /* by process and address */
    VEC(struct turn) by_slot;
};

/* For every blocked span. Returns the timed futex of a wait `on_condition`, or NULL. */
const struct timed_futex *gil_learn(struct gil_detector *gil, const struct span *span,
                                    bool on_condition);
/* Whether its threads run one at a time, as far as the spans so far tell. */
bool gil_changes_hands(const struct timed_futex *timed_futex);
/* That, or it is known for one. */
bool gil_is_likely(const struct timed_futex *timed_futex);
void gil_free(struct gil_detector *gil);
