/* Evaluates the DWARF expressions of unwinding rules against a snapshot of a stack. */
#pragma once

#include "symbol/unwind/walk.h"

struct expression_context {
    const struct snapshot *snapshot;
    const uint64_t *registers;
    const struct cfi_rule *rule;
    uint64_t cfa;
};

/* Sets the context's canonical frame address. */
bool expression_find_cfa(struct expression_context *context);
/* Sets `value` only if it can be found. */
bool expression_restore(const struct expression_context *context,
                        const struct cfi_expression *expression, uint64_t *value);
