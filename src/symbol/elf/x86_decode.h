/* The length of an x86 instruction, and where control goes after it. Only the general and the SSE
 * instructions are known. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define X86_LONGEST 15

/* A call is taken to return. After one that is not known, control goes nowhere. */
struct instruction {
    int length;
    bool goes_on, branches;
    int64_t target; /* from its own start */
};

/* X86_LONGEST bytes must be readable, and as many again. */
struct instruction x86_decode(const uint8_t *code, bool is_64_bit);
