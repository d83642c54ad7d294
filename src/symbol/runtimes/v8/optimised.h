/* What optimised code's deoptimisation data tells: its function, and the calls that are inlined. */
#pragma once

#include "symbol/runtimes/v8/code.h"

/* The data ends with an entry for each exit: an offset in a bytecode, that of its translation, and
 * one in the code. */
#define V8_ENTRY_WORDS 3

/* Fills in the tables and `shared`. If that is set, it must be right. */
bool v8_read_optimised(const struct v8_heap *heap, struct v8_scripts *scripts, uint64_t closure,
                       struct v8_code *code);
bool v8_read_maglev(const struct v8_heap *heap, struct v8_scripts *scripts, uint64_t data,
                    struct v8_code *code);
