/* How much of its frame generated code has at an instruction. HotSpot records only the size of a
 * whole frame, so a prologue or an epilogue is told by the instructions that are still to come. */
#pragma once

#include "symbol/runtimes/hotspot/code_cache.h"

struct frame_shape {
    bool is_known;
    uint32_t bytes; /* from the stack pointer to the caller's */
    bool
        has_saved_fp; /* and on arm64 the link register; or else both are as the caller left them */
};

/* That of code which has just been called. */
struct frame_shape jvm_no_frame(const struct abi *abi);
struct frame_shape jvm_whole_frame(const struct blob *blob);
/* Of code that was interrupted at `pc`. */
struct frame_shape jvm_frame_shape(struct target *target, const struct abi *abi,
                                   const struct blob *blob, uint64_t pc);
/* Where control goes if it leaves the straight way from `pc` to `end`, by a jump or by a branch
 * back to before `pc`; or else 0. */
uint64_t jvm_next_jump(struct target *target, const struct abi *abi, uint64_t pc, uint64_t end);
bool jvm_follows_call(struct target *target, const struct abi *abi, uint64_t pc);
