/* The period at which a thread wakes, if it has one. Aliasing hangs on a part in ten thousand, and
 * single wake-ups are late by far more, so the estimate uses medians over long baselines. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* The latest wake-ups. A zeroed one is empty. */
struct rhythm {
    VEC(int64_t) times_ns;
    size_t seen;
};

void rhythm_add(struct rhythm *rhythm, int64_t time_ns);
void rhythm_free(struct rhythm *rhythm);

/* In nanoseconds, or 0 if the wake-ups are too few or not regular. */
double rhythm_period_ns(const struct rhythm *rhythm);
