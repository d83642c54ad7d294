/* A walk up a copy of a user stack, at one of its frames. */
#pragma once

#include "symbol/elf/image.h"
#include "symbol/process.h"

/* Registers are by their DWARF numbers. */
struct abi {
    unsigned machine;
    uint8_t sp, fp, link, word_bytes;
    bool call_pushes;      /* the return address; `link` is then the program counter */
    uint64_t address_mask; /* takes off a pointer authentication code, or the Thumb bit */
};

extern const struct abi abi_x86_64, abi_arm64;

enum step {
    STEP_TAKEN,
    STEP_OUTERMOST,
    STEP_LOST,        /* the frame is there, but its caller cannot be found */
    STEP_NO_FRAME,    /* nor is the frame */
    STEP_OTHER_STACK, /* as STEP_LOST, but the chain of frame pointers leads on from here */
    /* Only of a run time's reader. */
    STEP_DECLINED,
    STEP_DAMAGED,
};

struct walk {
    const struct abi *abi;
    const struct address_space *process;
    const struct snapshot *snapshot;
    uint64_t pc, registers[CFI_REGISTERS];
    bool interrupted;    /* `pc` is where the frame stopped, and not a return address */
    bool chained;        /* the frame pointer came from a frame record */
    bool is_thumb;       /* by the return address */
    size_t depth;        /* how many frames are inside this one */
    struct image *image; /* that `pc` is in; NULL for generated code */
};

/* Reads a word of the program's size. False unless all of it is in the snapshot. */
bool snapshot_read(const struct snapshot *snapshot, uint64_t address, uint64_t *value);
/* By the frame record that the frame pointer points to. */
enum step walk_by_frame_pointer(struct walk *walk);
