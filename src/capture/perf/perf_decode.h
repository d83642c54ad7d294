/* Turns the tracepoints in one CPU's perf ring into events. */
#pragma once

#include "capture/perf/perf_lane.h"
#include "capture/perf/stack_form.h"
#include "tracepoint/task_state.h"
#include "tracepoint/tracing_data.h"

/* Zero it, then set all but the last two members. */
struct perf_decoder {
    struct perf_lane lane;
    struct tracing_data *tracing;
    struct state_vote *vote;
    const struct stack_form *stacks; /* NULL if none are taken */
    int32_t running;  /* the host's id of the last task that the records put here; -1 if unknown */
    int64_t switches; /* its user resets that */
    uint64_t stack_period;
};

/* The registers of a switch that tell its place in the program, or 0. */
uint64_t perf_decode_place_mask(const struct stack_form *stacks);

/* `context` is a struct perf_decoder: the signature that a ring calls. */
void perf_decode(void *context, const struct perf_event_header *record);
/* The same for the ring of the switches that have a stack. */
void perf_decode_stack(void *context, const struct perf_event_header *record);
