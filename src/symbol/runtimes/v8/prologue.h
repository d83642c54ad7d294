/* Whether generated code has a frame of its own at the instruction where it was interrupted. It has
 * no unwinding rules; but what it goes on to do tells. Code that has a frame will call, or leave
 * the frame; code that has none will make one, or return. */
#pragma once

#include "symbol/runtimes/target.h"
#include "symbol/unwind/walk.h"

enum v8_framing {
    V8_FRAMED,
    V8_FRAMELESS,
    V8_UNDECIDED, /* it only jumps to computed addresses: a tail call, or a switch */
};

/* Without a frame, the return address is in a register, or else above the stack pointer. */
struct v8_prologue {
    uint8_t framing;
    bool is_in_register;
    uint8_t holder;
    int32_t offset;
};

/* `memo` remembers those of code that does not change. */
struct v8_prologue v8_prologue_at(struct target *target, const struct abi *abi, uint64_t pc,
                                  struct map *memo);
