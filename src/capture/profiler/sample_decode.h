/* Drains one CPU's ring of samples, and turns its records into marks. */
#pragma once

#include "capture/feed.h"
#include "capture/perf/stack_form.h"
#include "capture/profiler/rate_control.h"
#include "event/sampled.h"

/* What all CPUs' records have in common. */
struct sample_form {
    struct feed *feed;
    struct rate_control *rate_control;
    unsigned traits;
    bool is_named; /* its samples get a stack, if only of one frame */
    struct stack_form stacks;
    bool has_own_periods; /* each sample tells its own */
    size_t record_bytes;  /* of the longest sample */
};

/* What a PIECE_PERIOD holds. A clock's samples would not show a change. */
struct sample_period {
    uint64_t now, before;
    int64_t since_ns;
};

/* Zero it, then set the first two members. */
struct sample_decoder {
    const struct sample_form *form;
    uint16_t cpu;
    int64_t last_ns;
    struct sample_period period;
    int64_t throttled_ns; /* since when a thread has been; or 0 */
    bytes chain; /* an interpreter's frames, for the next sample if that is of `chain_tid` */
    int32_t chain_tid;
};

void sample_drain(const struct sample_form *form, struct perf_ring *ring, struct chunk *chunk);
void sample_decode(struct sample_decoder *decoder, struct piece *piece);
