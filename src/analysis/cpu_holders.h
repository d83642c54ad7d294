/* Who had a CPU while a thread was queued for it. */
#pragma once

#include "base/util.h"

/* A stretch for which a CPU had one holder. Whoever lists tenures chooses how to number holders. */
struct holding {
    int64_t start_ns, end_ns;
    uint64_t holder;
};

/* Charges each holder its part of a wait, the latest first. The tenures are one CPU's, in order.
 * It is inline, and `charge` with it, because it runs for every wait. */
static inline void holdings_share_out(const struct holding *holdings, size_t count,
                                      int64_t start_ns, int64_t end_ns,
                                      void (*charge)(void *user, uint64_t holder, int64_t ns),
                                      void *user)
{
    while (count-- && holdings[count].end_ns > start_ns) {
        const struct holding *holding = &holdings[count];
        int64_t ns = min64(end_ns, holding->end_ns) - max64(start_ns, holding->start_ns);
        if (ns > 0)
            charge(user, holding->holder, ns);
    }
}
