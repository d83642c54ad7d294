/* The frames in a perf sample, live or from a file; see perf_event_open(2). */
#pragma once

#include "symbol/symbols.h"

/* Cursors are empty for what the sample lacks. */
struct perf_frames {
    struct cursor chain, registers, stack;
    uint64_t register_mask;
    const char *arch; /* as uname gives it */
    unsigned most_frames;
    bool is_unwindable; /* it has a stack */
    bool is_32_bit;
    bool is_flat; /* only its top, for a run time's innermost function */
};

/* Masks of an architecture's registers. Each is 0 if it has none that we know. */
struct perf_registers {
    uint64_t all;          /* that unwinding needs */
    uint64_t place;        /* the stack pointer and the program counter */
    uint64_t link;         /* without a stack, the one that has the caller in a system call */
    uint64_t arguments[3]; /* the first of a system call */
};

struct perf_registers perf_frames_registers(const char *arch);

/* Takes PERF_SAMPLE_REGS_USER, and then PERF_SAMPLE_STACK_USER if the sample has that. */
void perf_frames_take_user_state(struct perf_frames *frames, struct cursor body, bool has_stack);

/* The value of the one with this `mask`, or 0 if the sample lacks it. */
uint64_t perf_frames_register(const struct perf_frames *frames, uint64_t mask);

typedef VEC(uint64_t) address_list;

/* The chain holds until `scratch` or the symbols are used again. */
struct callchain perf_frames_unwind(const struct perf_frames *frames, struct symbols *symbols,
                                    int32_t pid, int64_t time_ns, address_list *scratch);
