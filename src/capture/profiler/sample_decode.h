/* Turns the records in one CPU's ring of samples into marks. */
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

    /* With a period of 0, each sample has its own. A clock's would not show a change. */
    uint64_t period, period_before;
    int64_t period_since_ns;
};

/* Zero it, then set the first two members. */
struct sample_decoder {
    const struct sample_form *form;
    uint16_t cpu;
    int64_t last_ns;
    int64_t room; /* in this drain: the bytes that can come before a whole sample no longer fits */
    int64_t throttled_ns; /* since when a thread has been; or 0 */
    bytes chain; /* an interpreter's frames, for the next sample if that is of `chain_tid` */
    int32_t chain_tid;
};

/* `context` is a struct sample_decoder: the signature that a ring calls. */
void sample_decode(void *context, const struct perf_event_header *record);
/* After a drain that began at `now_ns`. */
void sample_decode_drained(struct sample_decoder *decoder, int64_t now_ns);
