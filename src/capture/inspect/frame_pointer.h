/* /proc gives a sleeping thread's stack pointer and program counter, but not its frame pointer. */
#pragma once

#include "symbol/symbols.h"

/* By its DWARF number. */
#ifdef __aarch64__
#define STACK_POINTER 31
#else
#define STACK_POINTER 7
#endif
/* No frame and no code is there, so a walk that needs such a register ends as truncated. */
#define UNKNOWN_REGISTER 1

/* For a `chain` that was unwound from `snapshot` without one, and is truncated: looks for it in the
 * stack, and unwinds again. */
void frame_pointer_recover(struct symbols *symbols, int32_t pid, int32_t tid,
                           struct snapshot *snapshot, struct callchain *chain);
