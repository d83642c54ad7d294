/* How far the kernel's figure for a CPU or a thread strayed from the truth, second by second, which
 * is how a person watching top would see it. A zeroed one is empty. */
#pragma once

#include "ledger/ledger.h"

struct range {
    double low, high;
};

struct misreport {
    struct reading pending; /* the second being filled */
    int64_t seconds, wrong_seconds;
    bool gross;       /* one second was wrong beyond all doubt */
    int64_t error_ns; /* summed without sign */
    struct range claimed, truth;
    bool is_floor; /* the truth leaves out other programs, so only a lower figure can be wrong */
};

/* `steal_ns` in the reading is the steal that may explain a shortfall. */
void misreport_add(struct misreport *misreport, const struct reading *reading, int64_t tick_ns);
