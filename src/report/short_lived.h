/* Sums the rows of short-lived processes, as they end, under the ancestor that outlives them. */
#pragma once

#include "report/threads.h"

/* A zeroed one is empty. */
struct short_lived {
    struct map families; /* by the serial of a living process */
};

/* For a thread that has ended at `now_ns`; its row is NULL if it has none. Returns false if the row
 * stays the caller's. Rows that are complete go to `out`. */
bool short_lived_take(struct short_lived *sums, const struct ledger *ledger,
                      const struct thread *thread, int64_t now_ns, const struct thread_row *row,
                      thread_rows *out);
/* Hands over the rest, and leaves it empty. */
void short_lived_flush(struct short_lived *sums, thread_rows *out);
