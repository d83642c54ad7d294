/* Names CPython's code objects, and remembers them past their own lives. */
#pragma once

#include "symbol/runtimes/cpython/offsets.h"

enum python_type { TYPE_CODE, TYPE_STRING, TYPE_BYTES, PYTHON_TYPES };

/* Zero it, then set the first two members. */
struct code_objects {
    struct runtime *runtime;
    struct python_offsets offsets;
    uint64_t types[PYTHON_TYPES];
    struct map codes, frames;
    size_t table_bytes;
};

/* NULL if the code is no longer there to be read. */
const struct frame *code_objects_frame(struct code_objects *objects,
                                       const struct chain_frame *frame);
/* Leaves it empty. */
void code_objects_forget(struct code_objects *objects);
