/* The objects of V8's heap. A word is a pointer to one if it is odd, and otherwise a small integer
 * in its upper half. An object's first word points to its map, which has its type. */
#pragma once

#include "symbol/runtimes/v8/layout.h"

#define V8_TAG 1

struct v8_heap {
    struct target *target;
    struct v8_layout at;
};

/* `count` characters of a string, each of `width` bytes. */
struct v8_piece {
    uint64_t address;
    size_t count, width;
};

typedef VEC(struct v8_piece) v8_pieces;

static inline bool v8_is_pointer(uint64_t word)
{
    return (word & 7) == V8_TAG;
}

/* -1 if it is none. */
static inline int32_t v8_integer(uint64_t word)
{
    return (uint32_t)word ? -1 : (int32_t)(word >> 32);
}

static inline uint64_t v8_address(uint64_t object, int64_t offset)
{
    return object - V8_TAG + (uint64_t)offset;
}

/* 0 if there is no such object. */
uint64_t v8_field(const struct v8_heap *heap, uint64_t object, int64_t offset);
/* -1 if there is no such object. */
int v8_type(const struct v8_heap *heap, uint64_t object);
/* The field if it points to an object of this type, and otherwise 0. */
uint64_t v8_typed_field(const struct v8_heap *heap, uint64_t object, int64_t offset, int type);
/* Where the collector has copied it to, if it has. */
uint64_t v8_forwarded(const struct v8_heap *heap, uint64_t object);

/* Of an array of words; 0 if it is none, or too short. A weak pointer is made a plain one. */
uint64_t v8_element(const struct v8_heap *heap, uint64_t array, int64_t index);
/* Fills the empty `out` from an array of bytes or of bytecodes. */
bool v8_bytes(const struct v8_heap *heap, uint64_t array, bytes *out);
/* Adds the parts of a string, in order. False if it is none, or longer than `most`. */
bool v8_string_pieces(const struct v8_heap *heap, uint64_t string, size_t most, v8_pieces *out);
/* Copies a string into TARGET_NAME_BYTES, which are left empty for what cannot be a name. False if
 * it cannot be read now, as while the collector moves it. */
bool v8_name(const struct v8_heap *heap, uint64_t string, char *out);
