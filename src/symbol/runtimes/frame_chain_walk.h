/* Follows a chain of frames. The BPF programs and the reader of sleeping threads both include this,
 * and define chain_read(). */
#pragma once

#include "symbol/runtimes/frame_chain.h"

#define CHAIN_INLINE static inline __attribute__((always_inline))
#define CHAIN_MIX 0x9e3779b97f4a7c15ULL
/* A pointer to code may have a tag there. */
#define CHAIN_TAG_BITS 3

/* On failure it zeroes `out`. */
CHAIN_INLINE bool chain_read(void *reader, __u64 address, void *out, __u32 size);

/* A read that faults is dear. */
CHAIN_INLINE __u64 chain_member(void *reader, __u64 base, __s64 offset)
{
    __u64 word = 0;
    if (base)
        chain_read(reader, base + (__u64)offset, &word, sizeof(word));
    return word;
}

/* 0 if the thread is in none of the interpreter's functions. */
CHAIN_INLINE __u64 chain_first(void *reader, const struct chain_layout *layout,
                               __u64 thread_pointer)
{
    __u64 state = chain_member(reader, thread_pointer, layout->slot);
    if (layout->in_table >= 0)
        state = chain_member(reader, state, layout->in_table);
    if (chain_member(reader, state, layout->thread_id) != thread_pointer + (__u64)layout->self)
        return 0;
    __u64 first = chain_member(reader, state, layout->first_frame);
    return layout->in_first < 0 ? first : chain_member(reader, first, layout->in_first);
}

CHAIN_INLINE __u64 chain_word_in(const struct chain_buffer *buffer, __u8 offset)
{
    return *(const __u64 *)((const __u8 *)buffer->words + (offset & (CHAIN_FRAME_BYTES - 8)));
}

/* Takes the frame at `*address`, all but its stamp, and moves on to its caller. */
CHAIN_INLINE bool chain_next(void *reader, const struct chain_layout *layout, __u64 *address,
                             struct chain_buffer *buffer, struct chain_frame *frame)
{
    if (!*address ||
        !chain_read(reader, *address, buffer, layout->frame_bytes & (CHAIN_FRAME_BYTES - 1)))
        return false;
    __u64 code = chain_word_in(buffer, layout->code) & ~(__u64)CHAIN_TAG_BITS;
    frame->code = code;
    frame->instruction =
        (__s32)(chain_word_in(buffer, layout->instruction) - code * layout->instruction_is_address);
    frame->flags = (__u8)(chain_word_in(buffer, layout->flags) >> layout->flags % 8 * 8);
    *address = chain_word_in(buffer, layout->previous);
    return true;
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

CHAIN_INLINE void chain_copy(void *reader, const struct chain_layout *layout, __u64 thread_pointer,
                             struct chain_buffer *buffer, struct frame_chain *chain)
{
    __u64 address = chain_first(reader, layout, thread_pointer);
    __u32 count = 0;
    for (; count < CHAIN_FRAMES; count++) {
        struct chain_frame *frame = &chain->frames[count];
        if (!chain_next(reader, layout, &address, buffer, frame))
            break;
        frame->stamp = chain_stamp(reader, layout, frame->code);
    }
    chain->count = count;
    chain->is_cut = address != 0;
}

/* A number for where the thread is in its program, the same in every process that runs that. The
 * depth of the native stack does not tell, since a call in the interpreter need not add to it. */
CHAIN_INLINE __u32 chain_position(void *reader, const struct chain_layout *layout,
                                  __u64 thread_pointer, struct chain_buffer *buffer)
{
    __u64 address = chain_first(reader, layout, thread_pointer), hash = 0;
    struct chain_frame frame;
    for (int i = 0; i < CHAIN_SITE_FRAMES && chain_next(reader, layout, &address, buffer, &frame);
         i++)
        hash = (hash + 1 + (__u32)frame.instruction) * CHAIN_MIX;
    return (__u32)(hash >> (64 - CHAIN_POSITION_BITS));
}
