/* What is known of one address in a blob: its methods and lines, and the shape of its frame. */
#pragma once

#include "symbol/runtimes/hotspot/frame_shape.h"

struct code_site {
    const struct stack *frames; /* NULL if the blob's debug information makes no sense */
    struct frame_shape shape;
    bool can_be_returned_to;
};

/* `pc` is a return address unless the code was `interrupted` there. */
struct code_site jvm_site(struct jvm *jvm, const struct abi *abi, struct blob *blob, uint64_t pc,
                          bool interrupted);
