#include "event/event.h"

#include "base/util.h"

const char *event_softirq_name(int64_t vector)
{
    static const char *const names[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                        "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    return (uint64_t)vector < COUNT_OF(names) ? names[vector] : "softirq";
}
