/* .ARM.exidx and .ARM.extab; see "Exception Handling ABI for the Arm Architecture". An entry undoes
 * its function's whole prologue, so it holds at calls, but not at every instruction. */
#pragma once

#include "symbol/unwind/arm_frame.h"

/* Whether the index is in order, and all its entries can be read. */
bool exidx_check(const struct arm_code *code);
/* The registers of the caller of the code at `address`. False if the tables do not tell. */
bool exidx_find_caller(const struct arm_code *code, uint32_t address, struct arm_frame *caller);
