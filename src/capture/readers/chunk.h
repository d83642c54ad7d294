/* What a reader has taken from its rings in one go: pieces, each from one ring, in the order in
 * which they are to be decoded. Only this process ever reads one. */
#pragma once

#include "base/bytes.h"

enum piece_kind {
    PIECE_RECORDS,
    PIECE_STACKS, /* the records of a second ring */
    PIECE_TASK,   /* a struct task_reading */
    PIECE_FULL,   /* the ring turns records away from here on */
    PIECE_ROOM,   /* until the time that it holds */
    PIECE_PERIOD, /* the records that follow are sampled with another period */
    PIECE_OPENED, /* they are from a new ring, since the time that it holds */
};

/* Its contents follow it, at a multiple of 8. */
struct piece {
    uint32_t size;
    uint16_t cpu;
    uint8_t ring_set, kind;
};

struct chunk {
    bytes data;
    struct piece piece; /* that is being written */
    size_t piece_at;
};

static inline void *piece_contents(struct piece *piece)
{
    return piece + 1;
}

static inline size_t piece_stride(size_t size)
{
    return sizeof(struct piece) + (size + 7) / 8 * 8;
}

/* Its contents are what is added to `data` until chunk_end. */
static inline void chunk_begin(struct chunk *chunk, enum piece_kind kind)
{
    chunk->piece.kind = (uint8_t)kind;
    chunk->piece_at = chunk->data.count;
    bytes_put(&chunk->data, &chunk->piece, sizeof(chunk->piece));
}

/* One with no contents is left out. */
static inline void chunk_end(struct chunk *chunk)
{
    struct piece *piece = (void *)(chunk->data.items + chunk->piece_at);
    size_t size = piece->size = (uint32_t)(chunk->data.count - chunk->piece_at - sizeof(*piece));
    if (!size)
        chunk->data.count = chunk->piece_at;
    else
        bytes_put(&chunk->data, &(uint64_t){0}, piece_stride(size) - sizeof(*piece) - size);
}

static inline void chunk_add(struct chunk *chunk, enum piece_kind kind, const void *contents,
                             size_t size)
{
    chunk_begin(chunk, kind);
    bytes_put(&chunk->data, contents, size);
    chunk_end(chunk);
}
