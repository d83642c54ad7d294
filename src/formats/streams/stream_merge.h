/* Puts the streams of all CPUs in time order. It also judges the trace's two ends, where a stream
 * has no neighbours of its own. */
#pragma once

#include "formats/streams/stream.h"

struct stream_turn {
    int64_t time_ns; /* of the stream's next entry */
    struct stream *stream;
};

/* A zeroed one is empty. Add all streams before the first entry is taken; of entries with the same
 * time, an earlier stream's come first. */
struct stream_merge {
    VEC(struct stream) streams;
    VEC(struct stream_turn) heap;
    VEC(struct entry) held; /* losses that wait for an event */
    struct entry loss;
    bool has_begun, has_taken, has_company;
    int64_t first_ns, newest_ns, events;
};

/* NULL at the end. It holds until the next call. A loss has the time of the event before it. */
const struct entry *stream_merge_next(struct stream_merge *merge);
void stream_merge_free(struct stream_merge *merge);
