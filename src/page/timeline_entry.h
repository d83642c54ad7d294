/* What a timeline is made of: intervals and points, each in one of a few numbered states. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A list, so that html_columns.c can tell the page of each by name. The groups keep their order. */
#define EACH_TIMELINE_KIND(X) \
    /* Intervals of a CPU, and of the thread that is on it. */ \
    X(TASK) \
    X(HARDIRQ) \
    X(SOFTIRQ) \
    X(IDLE) \
    X(GAP) \
    /* Intervals of a thread that is on no CPU. */ \
    X(QUEUED) \
    X(THROTTLED) \
    X(BLOCKED) \
    X(UNKNOWN) \
    /* Points: the ends of episodes, and a profile's marks. */ \
    X(SLICE) \
    X(OFF) \
    X(WAIT) \
    X(SAMPLE) \
    X(PERIOD) \
    X(THROTTLE)

#define TIMELINE_ENUMERATOR(name) TIMELINE_##name,
enum timeline_kind { EACH_TIMELINE_KIND(TIMELINE_ENUMERATOR) };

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
