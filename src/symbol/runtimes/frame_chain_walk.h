/* Follows a chain of frames. The BPF programs and the reader of sleeping threads both include this,
 * and define chain_read().
 *
 * It has masks in the place of branches, so that the verifier has one way through it. */
#pragma once

#include "symbol/runtimes/frame_chain.h"

#define CHAIN_INLINE static inline __attribute__((always_inline))
#define CHAIN_MIX 0x9e3779b97f4a7c15ULL
/* A pointer to code may have a tag there. */
#define CHAIN_TAG_BITS 3

/* On failure it zeroes `out`. */
CHAIN_INLINE void chain_read(void *reader, __u64 address, void *out, __u32 size);

/* 1 or 0. The compiler must not know that, or it makes a branch of it. */
CHAIN_INLINE __u64 chain_is_set(__u64 word)
{
    __u64 sign = word | -word;
    __asm__("" : "+r"(sign));
    sign >>= 63;
    __asm__("" : "+r"(sign));
    return sign;
}

/* Nothing is read from a null pointer, as a fault is dear. */
CHAIN_INLINE __u64 chain_member(void *reader, __u64 base, __s64 offset)
{
    __u64 word = 0;
    chain_read(reader, base + (__u64)offset, &word, (__u32)(chain_is_set(base) * sizeof(word)));
    return word;
}

/* The same, or `base` itself for an offset of -1. */
CHAIN_INLINE __u64 chain_member_if_any(void *reader, __u64 base, __s64 offset)
{
    __u64 mask = -chain_is_set((__u64)(offset + 1));
    return chain_member(reader, base & mask, offset) | (base & ~mask);
}

/* 0 if the interpreter does not know the thread. */
CHAIN_INLINE __u64 chain_state(void *reader, const struct chain_layout *layout,
                               __u64 thread_pointer)
{
    __u64 slot = chain_member(reader, thread_pointer, layout->slot);
    __u64 state = chain_member_if_any(reader, slot, layout->in_table);
    __u64 owner = chain_member(reader, state, layout->thread_id);
    return state & (chain_is_set(owner - thread_pointer - (__u64)layout->self) - 1);
}

CHAIN_INLINE __u64 chain_first(void *reader, const struct chain_layout *layout, __u64 state)
{
    return chain_member_if_any(reader, chain_member(reader, state, layout->first_frame),
                               layout->in_first);
}

/* Empties `chain`, and returns the address of the thread's first frame, or 0. */
CHAIN_INLINE __u64 chain_begin(void *reader, const struct chain_layout *layout,
                               __u64 thread_pointer, struct frame_chain *chain)
{
    __u64 state = chain_state(reader, layout, thread_pointer);
    chain->count = 0;
    chain->is_collecting = (__u32)chain_member(reader, layout->collecting, 0) == 1 &&
                           chain_member(reader, layout->lock, sizeof(__u64)) == state;
    return chain_first(reader, layout, state);
}

CHAIN_INLINE __u64 chain_word_in(const struct chain_buffer *buffer, __u8 offset)
{
    return *(const __u64 *)((const __u8 *)buffer->words + (offset & (CHAIN_FRAME_BYTES - 8)));
}

/* Takes the frame at `*address`, all but its stamp, and moves on to its caller. Past the last one,
 * the instruction is 0. */
CHAIN_INLINE void chain_next(void *reader, const struct chain_layout *layout, __u64 *address,
                             struct chain_buffer *buffer, struct chain_frame *frame)
{
    __u64 mask = -chain_is_set(*address);
    chain_read(reader, *address, buffer, layout->frame_bytes & mask & (CHAIN_FRAME_BYTES - 1));
    __u64 code = chain_word_in(buffer, layout->code) & ~(__u64)CHAIN_TAG_BITS;
    frame->code = code;
    frame->instruction = (__s32)(mask & (chain_word_in(buffer, layout->instruction) -
                                         code * layout->instruction_is_address));
    frame->flags = (__u8)(chain_word_in(buffer, layout->flags) >> layout->flags % 8 * 8);
    *address = mask & chain_word_in(buffer, layout->previous);
}

/* Code and its name that are freed together are often followed by others at the same addresses. */
CHAIN_INLINE __u32 chain_stamp(void *reader, const struct chain_layout *layout, __u64 code)
{
    __u64 names[3] = {0};
    if (code)
        chain_read(reader, code + layout->names, names, sizeof(names));
    __u64 hash = chain_member(reader, names[1], layout->hash);
    return (__u32)(((hash ^ names[0]) * CHAIN_MIX ^ names[2]) * CHAIN_MIX >> 32);
}

/* Adds that frame to `chain`, which is cut until a frame has no caller. False if there is no more.
 */
CHAIN_INLINE bool chain_add(void *reader, const struct chain_layout *layout, __u64 *address,
                            struct chain_buffer *buffer, struct frame_chain *chain)
{
    __u64 count = chain->count;
    chain->is_cut = *address != 0;
    if (count >= CHAIN_FRAMES || !*address)
        return false;
    chain_next(reader, layout, address, buffer, &chain->frames[count]);
    chain->frames[count].stamp = chain_stamp(reader, layout, chain->frames[count].code);
    chain->count++;
    return true;
}

/* A number for where the thread is in its program, the same in every process that runs that. The
 * depth of the native stack does not tell, since a call in the interpreter need not add to it. */
CHAIN_INLINE __u32 chain_position(void *reader, const struct chain_layout *layout,
                                  __u64 thread_pointer, struct chain_buffer *buffer)
{
    __u64 address = chain_first(reader, layout, chain_state(reader, layout, thread_pointer)),
          hash = 0;
    struct chain_frame frame;
    for (int i = 0; i < CHAIN_SITE_FRAMES; i++) {
        chain_next(reader, layout, &address, buffer, &frame);
        hash = (hash + (__u32)frame.instruction) * CHAIN_MIX;
    }
    return (__u32)(hash >> (64 - CHAIN_POSITION_BITS));
}
