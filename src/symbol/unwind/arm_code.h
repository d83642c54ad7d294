/* The bytes of a 32-bit ARM image that unwinding reads: its code, and its exception tables. */
#pragma once

#include "base/bytes.h"
#include "symbol/elf/elf_file.h"

enum { ARM_THUMB_FP = 7, ARM_FP = 11, ARM_IP, ARM_SP, ARM_LR, ARM_PC, ARM_REGISTERS };
#define ARM_BIT(number) (1U << (number))
#define ARM_ARGUMENTS 0xfU /* r0 to r3 */

struct arm_segment {
    uint32_t start, size;
    const uint8_t *data; /* libelf's */
};

/* A zeroed one is empty. */
struct arm_code {
    struct arm_segment segments[4];
    size_t count;
    uint32_t index_start, index_size; /* of .ARM.exidx */
};

/* It stays empty for a file of any other kind. */
void arm_code_load(struct arm_code *code, const struct elf_file *file);
/* From the image's own `address` to the end of its segment; empty if that was not read. */
struct cursor arm_code_at(const struct arm_code *code, uint32_t address);
/* 0 if it is not there. */
uint32_t arm_code_word(const struct arm_code *code, uint32_t address);
