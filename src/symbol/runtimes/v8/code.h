/* A copy of what names the places in one function's bytecode, or in one piece of generated code. */
#pragma once

#include "symbol/runtimes/v8/function.h"
#include "symbol/runtimes/v8/positions.h"

#define V8_IDENTITY_WORDS 6

enum v8_tier {
    V8_INTERPRETED,
    V8_BASELINE,
    V8_MAGLEV,
    V8_TURBOFAN,
    V8_STUB, /* of no function */
};

struct v8_inlining {
    struct v8_function function;
    struct v8_position call;
};

struct v8_code {
    uint64_t start, size; /* of its instructions or bytecodes */
    enum v8_tier tier;
    uint64_t object;                      /* a Code or a BytecodeArray */
    uint64_t identity[V8_IDENTITY_WORDS]; /* the start of that */
    uint64_t shared, bytecode;
    int64_t found_ns, checked_ns; /* it was in its place from the one to the other */

    struct v8_function function; /* it has no name until `shared` is known */
    bytes positions;
    bytes offsets, bytecodes; /* of baseline code */
    VEC(struct v8_inlining) inlinings;
    uint64_t exits;       /* the offset of optimised code's calls of the deoptimiser */
    VEC(uint32_t) exited; /* the offset that each of those stands for */

    struct map calls; /* of Maglev's code: packed positions, by the offsets that they return to */

    struct map stacks, prologues; /* by address */
};

/* What a frame holds that may lead to its function; 0 for nothing. */
struct v8_clues {
    uint64_t closure, feedback;
    int64_t time_ns; /* its snapshot's */
};

/* The function that a frame in that code says it is of, or 0. */
uint64_t v8_shared_by_clues(const struct v8_heap *heap, const struct v8_code *code,
                            struct v8_clues clues);

/* These fill in a zeroed `code`, but for its function. */
bool v8_code_read_bytecode(const struct v8_heap *heap, uint64_t bytecode, struct v8_code *code);
bool v8_code_read_at(const struct v8_heap *heap, uint64_t address, struct v8_code *code);
/* Bytecode and baseline code do not point to their function, so they need the clues. Optimised code
 * must not contradict them. */
bool v8_code_read_function(const struct v8_heap *heap, struct v8_scripts *scripts,
                           struct v8_clues clues, struct v8_code *code);
/* False if something else is in its place now. Memory that is gone has nothing else. */
bool v8_code_is_current(const struct v8_heap *heap, const struct v8_code *code);
size_t v8_code_bytes(const struct v8_code *code);
void v8_code_free(struct v8_code *code);

/* Of code that has a function. For a return address, `offset` is that of the byte before it. */
const struct stack *v8_code_frames(const struct v8_heap *heap, const struct v8_code *code,
                                   int64_t offset, bool is_return);
