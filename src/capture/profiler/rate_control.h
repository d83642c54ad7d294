/* The profiler's rate from one epoch to the next. It falls when the kernel throttles. A clock's
 * also varies, so that no periodic work stays in step with it. That of a counter does not: a new
 * period drops the count so far, which on a quiet CPU is all that it has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zero it, then set the first two members. */
struct rate_control {
    double hz; /* on average */
    bool varies;

    double epoch_hz; /* what this epoch's time is due */
    double timer_hz; /* and what it takes to get that */
    int64_t start_ns, end_ns;
    bool has_slowed; /* at its start */
    double owed;     /* the offset that the next epoch makes up for */
    unsigned short random[3];

    /* Its user adds to these, for all but the idle task, and only what is of this epoch. */
    int64_t samples, throttles, throttled_ns;
};

/* True if an epoch begins now. */
bool rate_control_step(struct rate_control *rate_control, int64_t now_ns);
