/* A site where threads sleep one at a time, as they do inside a critical section. It gives away the
 * holder of an unfair lock, which takes the lock back before the thread that it woke can run, and
 * so never waits for it. */
#pragma once

#include "ledger/ledger.h"

/* A zeroed one is empty. */
struct section {
    struct map sleepers; /* a serial to its time there; emptied once two have slept together */
    int64_t slept_ns;    /* then 0 */
    int64_t last_end_ns;
    bool is_shared;
};

/* For each of the site's spans, in the order of their ends. */
void section_learn(struct section *section, const struct span *span);
void section_free(struct section *section);
