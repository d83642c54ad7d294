/* The state of the reader of one HotSpot process. */
#pragma once

#include "symbol/runtimes/hotspot/layout.h"

#define JVM_MOST_HEAPS 8
#define JVM_STUB_IMAGE "[jit]"

struct code_heap {
    uint64_t start, end, segment_map;
    unsigned segment_shift;
};

struct jvm {
    struct runtime runtime;
    struct jvm_layout layout;
    uint64_t call_stub_return; /* where the outermost Java frame of a call from C++ returns to */
    const struct stack *call_stub; /* the frame of that */
    struct code_heap heaps[JVM_MOST_HEAPS];
    size_t heap_count;

    int64_t now_ns;            /* for the ages of what is cached */
    size_t cached_bytes;       /* roughly */
    struct map segments;       /* the address of a segment's blob, by the segment's */
    struct map blobs, methods; /* by their addresses */
};

static inline uint64_t jvm_read(struct jvm *jvm, uint64_t object, enum jvm_item field)
{
    return jvm_read_field(&jvm->layout, &jvm->runtime.target, object, field);
}
