/* An image's call frame information: for each instruction, how to find the caller's registers.
 * libdw works a rule out, and it is kept here, because that takes far longer than to apply it. */
#pragma once

#include <elfutils/libdw.h>

#include "symbol/unwind/arm_code.h"

#define CFI_REGISTERS 32

struct cfi_op {
    uint8_t atom; /* DW_OP_* */
    uint64_t number, number2;
};

/* A DWARF expression, as a slice of its rule's operations. */
struct cfi_expression {
    uint8_t target; /* the register that it restores */
    uint16_t first, count;
};

struct cfi_rule {
    bool signal;    /* the caller was interrupted, and made no call */
    bool outermost; /* there is no caller */
    uint8_t return_register;
    uint8_t saved_count;
    struct cfi_expression cfa, saved[CFI_REGISTERS]; /* other registers keep their values */
    struct cfi_op ops[];
};

/* A zeroed one knows nothing. */
struct cfi {
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf; /* for .debug_frame */
    struct arm_code arm;
    struct map rules;
    struct symtab functions; /* without names */
    bool is_damaged;         /* a table was left out for that */
};

/* Reads all that it will need. Both files must outlive it; `debug` need not be open. */
void cfi_load(struct cfi *cfi, const struct elf_file *file, const struct elf_file *debug);
void cfi_free(struct cfi *cfi);

/* NULL if there is none. It is valid until the next call. */
const struct cfi_rule *cfi_rule(struct cfi *cfi, uint64_t address);
/* The same for 32-bit ARM code that has none there; see arm_make_rule(). */
const struct cfi_rule *cfi_arm_rule(struct cfi *cfi, struct symtab *functions, uint32_t address,
                                    bool interrupted);
/* Where the function that holds `address` starts; `address` itself if that is not known. */
uint64_t cfi_function_start(struct cfi *cfi, uint64_t address);
