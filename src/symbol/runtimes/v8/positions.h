/* V8's tables from offsets in code to places in the source. */
#pragma once

#include "symbol/runtimes/v8/layout.h"

/* Each is -1 for none. */
struct v8_position {
    int32_t character; /* in the script */
    int32_t inlining;  /* the index of the inlined call that it is in */
};

uint64_t v8_position_pack(struct v8_position position);
struct v8_position v8_position_unpack(uint64_t packed);
/* That of the last entry at or before `offset`. */
struct v8_position v8_position_at(const bytes *table, int64_t offset);
/* The offset of the bytecode that baseline code has at `offset`; -1 for its prologue. */
int64_t v8_baseline_bytecode(const struct v8_layout *layout, const bytes *table,
                             const bytes *bytecodes, int64_t offset);
