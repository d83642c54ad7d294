/* The frames in a perf sample, live or from a file; see perf_event_open(2). */
#pragma once

#include "symbol/symbols.h"

/* Cursors are empty for what the sample lacks. */
struct perf_frames {
    struct cursor chain, registers, stack;
    uint64_t register_mask;
    const char *arch; /* as uname gives it */
    unsigned most_frames;
};

/* The mask of the registers that unwinding needs, or 0 if we cannot unwind there. */
uint64_t perf_frames_mask(const char *arch);

/* Takes PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER, if they are of a 64-bit process. */
void perf_frames_take_user_state(struct perf_frames *frames, struct cursor body);

typedef VEC(uint64_t) address_list;

/* The chain holds until `scratch` or the symbols are used again. */
struct callchain perf_frames_unwind(const struct perf_frames *frames, struct symbols *symbols,
                                    int32_t pid, address_list *scratch);
