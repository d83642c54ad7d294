/* The frames of an interpreter that links them on its heap, where a copy of the stack does not have
 * them. They change with each call, so the BPF programs copy them at the sample or the switch. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define CHAIN_FRAMES 192
/* So many frames tell one wait site from another. */
#define CHAIN_SITE_FRAMES 6
#define CHAIN_POSITION_BITS 30
/* A frame's members are within so many bytes. A power of two. */
#define CHAIN_FRAME_BYTES 128
/* Of a lock with its condition variables. */
#define CHAIN_LOCK_BYTES 224

/* Where things are, in bytes from the start of what holds them. */
struct chain_layout {
    __u64 lock; /* the address of the interpreter's global lock, whose second word is its holder */
    __u64 collecting; /* and of an int that is 1 while garbage is collected */

    /* From the thread pointer. The slot holds the thread's state, or a table that does. */
    __s32 self, slot;
    __s16 in_table; /* -1 without a table */

    __u16 thread_id, first_frame; /* in the state */
    __s16 in_first;               /* -1 unless the first frame is one step further */

    __u8 frame_bytes, previous, code, instruction, flags; /* in a frame */
    __u8 instruction_is_address;                          /* 1, or 0 for a 32-bit index */
    __u8 names; /* in the code: three pointers, the second to a string */
    __u8 hash;  /* in that string */
};

/* A wait for the global lock can come anywhere, and so has no position. */
static inline __attribute__((always_inline)) bool chain_is_lock(__u64 lock, __u64 futex)
{
    return futex - lock < CHAIN_LOCK_BYTES;
}

struct chain_frame {
    __u64 code;
    __u32 stamp;       /* tells it from other code that has had the same address */
    __s32 instruction; /* an index, or bytes from the code's start */
    __u8 flags;
};

struct frame_chain {
    __u32 count;
    bool is_cut, is_collecting;
    struct chain_frame frames[CHAIN_FRAMES]; /* innermost first */
};

struct chain_buffer {
    __u64 words[CHAIN_FRAME_BYTES / 8];
};

/* Of a chain that has only the frames that it counts. */
#define CHAIN_BYTES(count) \
    (__builtin_offsetof(struct frame_chain, frames) + (count) * sizeof(struct chain_frame))

/* A layout is for an address space, which this stands for. A fork keeps it, and an exec does not.
 */
struct chain_key {
    __u64 start_code, end_code, start_stack;
};
