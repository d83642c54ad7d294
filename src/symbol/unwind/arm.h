/* Unwinding rules for 32-bit ARM code that DWARF does not describe. Addresses are odd for Thumb. */
#pragma once

#include "symbol/unwind/arm_code.h"

struct cfi_rule;

/* NULL if there is none. The caller frees it. An `interrupted` address is even for both sets. */
struct cfi_rule *arm_make_rule(const struct arm_code *code, struct symtab *functions,
                               uint32_t address, bool interrupted);
/* Whether a function can return there: it is after a call, or ends a signal's handler. True also if
 * the code is not known. */
bool arm_is_return_address(const struct arm_code *code, uint32_t address);
