/* JavaScript's functions. All closures of one function point to its SharedFunctionInfo, here
 * `shared`. A closure is often young, and then soon moves or dies; that object seldom does. */
#pragma once

#include "symbol/runtimes/v8/script.h"

struct v8_function {
    const char *name;
    const struct v8_script *script;
    int32_t start, end; /* in that */
};

/* 0 unless `closure` is one. */
uint64_t v8_closure_shared(const struct v8_heap *heap, uint64_t closure);
/* 0 if the function has none: it is built in, or is not compiled now. */
uint64_t v8_shared_bytecode(const struct v8_heap *heap, uint64_t shared);
/* The same of what a function or its baseline code holds. */
uint64_t v8_bytecode_in(const struct v8_heap *heap, uint64_t data);
bool v8_function_read(const struct v8_heap *heap, struct v8_scripts *scripts, uint64_t shared,
                      struct v8_function *out);
/* It has the function's first line if `position` is not in the function. */
struct frame v8_function_frame(const struct v8_function *function, enum frame_kind kind,
                               int32_t position);
