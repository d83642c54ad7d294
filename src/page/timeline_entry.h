/* What a timeline is made of: intervals and points, each in one of a few numbered states. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* web/trace.js has the same list. */
enum timeline_kind {
    /* Intervals of a CPU, and of the thread that is on it. */
    TIMELINE_TASK,
    TIMELINE_HARDIRQ,
    TIMELINE_SOFTIRQ,
    TIMELINE_IDLE,
    TIMELINE_GAP,
    /* Intervals of a thread that is on no CPU. */
    TIMELINE_QUEUED,
    TIMELINE_THROTTLED,
    TIMELINE_BLOCKED,
    TIMELINE_UNKNOWN,
    /* Points: the ends of episodes, and a profile's marks. */
    TIMELINE_SLICE,
    TIMELINE_OFF,
    TIMELINE_WAIT,
    TIMELINE_SAMPLE,
    TIMELINE_PERIOD,
    TIMELINE_THROTTLE,
};

struct timeline_entry {
    int64_t time_ns; /* from the timeline's start; of an interval, its end */
    int64_t amount;  /* an interval's length, or what a point counts for */
    uint32_t state;
    uint32_t thread, waker; /* numbers from 1; 0 for none */
    int32_t cpu;            /* -1 for none */
    bool is_point;
    bool is_joined; /* with the interval before it, of which only an interrupt's edge parts it */
};

static inline int64_t timeline_entry_start_ns(const struct timeline_entry *entry)
{
    return entry->is_point ? entry->time_ns : entry->time_ns - entry->amount;
}
