/* One CPU's perf ring as a lane of the feed: what the `perf` and `user` back ends share. It turns
 * the records about tasks into events, and a full ring into a gap. */
#pragma once

#include "capture/feed.h"

/* Zero it, then set the first two members. */
struct perf_lane {
    struct feed *feed;
    uint16_t cpu;
    struct perf_ring ring;
    VEC(int) fds; /* of the other events that write to it */
    /* The tracepoint of a move to another cgroup, and where its record has our id of the task; or
     * 0. */
    int regroup_id, regroup_offset;

    /* The rest is the decoder's. */
    int64_t last_ns;   /* of its last record */
    bool is_after_gap; /* and no record has come since */
    bool has_resumed;  /* after a gap; its user clears that */
};

/* The attribute of an event that tells of forks, names and exits, with a TID and a TIME. */
struct perf_event_attr perf_lane_attribute(uint32_t type, uint64_t config);

/* Takes over `fd`, which may be -1, and enables it. The first gets the ring. False sets errno. */
bool perf_lane_attach(struct perf_lane *lane, int fd, size_t ring_bytes);
void perf_lane_close(struct perf_lane *lane);

void perf_lane_drain(struct perf_lane *lane, struct chunk *chunk);
/* For what that has added. `take` gets each record. */
void perf_lane_decode(struct perf_lane *lane, struct piece *piece,
                      void (*take)(void *context, const struct perf_event_header *record),
                      void *context);
/* An event at the record's time, on this CPU. */
struct event perf_lane_event(struct perf_lane *lane, uint64_t time);
struct event *perf_lane_add(struct perf_lane *lane, const struct event *event, int kind);
/* For the records of forks, names, exits and losses. Others are ignored. */
void perf_lane_take(struct perf_lane *lane, const struct perf_event_header *record);
