/* Where the parts of a live source put their events: lanes of one merge, with shared names. */
#pragma once

#include <pthread.h>

#include "base/strpool.h"
#include "capture/deferred_event.h"
#include "capture/perf/perf_features.h"
#include "capture/perf/pids.h"
#include "capture/readers/readers.h"
#include "event/merge.h"

/* What we learn in the present, such as from /proc. It goes first among events of the same time. */
#define FEED_PROC_LANE 0
/* What is decoded but belongs to no CPU. Decoding can be far behind the present. */
#define FEED_TASK_LANE 1

struct feed {
    struct merge merge;
    struct readers *readers;
    struct strpool *strings;
    VEC(struct departure *) spares; /* a batch frees too many at once for malloc's own cache */
    struct pids pids;
    struct perf_features perf;
    int64_t realtime_offset_ns;
    int64_t namespace_offset_ns; /* of our CLOCK_MONOTONIC from the host's */
    int64_t floor_ns;            /* events before this may have left the merge */
    /* The events at hand are so old that /proc and a process's memory no longer tell of them. */
    bool is_late;
    pthread_t preparer;
    bool is_preparing;
};

enum feed_ring { RING_OF_EVENTS, RING_OF_SAMPLES, RING_OF_STACKS, FEED_RINGS };

static inline size_t feed_lane(int cpu, enum feed_ring ring)
{
    return FEED_TASK_LANE + 1 + FEED_RINGS * (size_t)cpu + ring;
}

static inline void feed_add(struct feed *feed, struct event event)
{
    merge_add(&feed->merge, FEED_PROC_LANE, &event);
}

static inline void feed_add_to_tasks(struct feed *feed, struct event event)
{
    merge_add(&feed->merge, FEED_TASK_LANE, &event);
}

/* For a decoder only, which has reached that time in the CPU's records. */
static inline void feed_add_to_cpu(struct feed *feed, struct event event)
{
    merge_add(&feed->merge, feed_lane(event.cpu, RING_OF_EVENTS), &event);
}

static inline struct event gap_event(int cpu, int64_t time_ns, enum gap_kind kind, int64_t lost)
{
    return (struct event){time_ns, lost, .cpu = (uint16_t)cpu, EVENT_GAP, (uint8_t)kind};
}

static inline struct event resume_event(int cpu, int64_t time_ns)
{
    return (struct event){time_ns, .cpu = (uint16_t)cpu, EVENT_RESUME};
}

/* The time of a perf record. One can be finished after we have vouched for its time. */
static inline int64_t feed_perf_time(const struct feed *feed, uint64_t time)
{
    int64_t time_ns = (int64_t)time + feed->perf.clock_offset_ns;
    return time_ns > feed->floor_ns ? time_ns : feed->floor_ns;
}

static inline int64_t feed_bpf_time(const struct feed *feed, uint64_t time)
{
    return (int64_t)time + feed->namespace_offset_ns;
}

/* For a zeroed one. */
void feed_init(struct feed *feed, struct strpool *strings);

/* Starts work that may run beside the setting up of a back end, but not while its rings fill. */
void feed_prepare(struct feed *feed, void *(*work)(void *), void *argument);
/* Waits for that work, if there is any. */
void feed_await_preparation(struct feed *feed);

/* Decodes all that has happened so far. */
void feed_catch_up(struct feed *feed);

/* Its contents are not set. */
struct departure *feed_new_departure(struct feed *feed);
/* As deferred_free, but it may keep the memory for the next. */
void feed_release(struct feed *feed, const struct event *event);

/* Spares the names in its events from the next sweep. */
void feed_keep_names(struct feed *feed);

/* Drops its events, and the records of a back end that has gone. */
void feed_clear(struct feed *feed);
void feed_free(struct feed *feed);
