#include "event/event.h"

#include "base/util.h"

const char *event_softirq_name(int64_t vector)
{
    static const char *const names[] = {"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                        "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    return (uint64_t)vector < COUNT_OF(names) ? names[vector] : "softirq";
}

/* Nanoseconds would be noise, which takes a quarter of a recording with many timers. Rounding the
 * due time, and not the delay, keeps periods exact. */
bool event_set_timer(struct event *event, int64_t due_ns, int64_t slack_ns)
{
    if (due_ns <= 0 || due_ns > event->time_ns)
        return false;
    event->value = event->time_ns / US - due_ns / US;
    event->current = (int32_t)max64(0, min64(slack_ns, INT32_MAX));
    return true;
}

int64_t event_timer_due_ns(const struct event *event)
{
    return max64(0, event->time_ns / US - event->value) * US;
}
