/* Where the parts of a live source put their events: lanes of one merge, with shared names. */
#pragma once

#include "base/strpool.h"
#include "event/merge.h"

/* What we read from /proc. It goes first among events of the same time. */
#define FEED_PROC_LANE 0

struct feed {
    /* From the live options. */
    bool (*wants_sleeper)(void *context, int32_t pid, int32_t tid, const char *program);
    void *context;

    struct merge merge;
    struct strpool *strings;
    struct map paths; /* of files that threads have waited for, by their identity */
};

static inline size_t feed_lane(int cpu)
{
    return 2 * (size_t)cpu + 1;
}

static inline size_t feed_sample_lane(int cpu)
{
    return feed_lane(cpu) + 1;
}

static inline void feed_add(struct feed *feed, struct event event)
{
    merge_add(&feed->merge, FEED_PROC_LANE, &event);
}
