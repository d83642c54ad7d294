/* Binary data: a buffer to write it to, and the bounds-checked cursor that all binary input is
 * read through. Fixed-size integers are little-endian unless a cursor says not; varints are LEB128.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/vec.h"

typedef VEC(uint8_t) bytes;

static inline void bytes_put(bytes *out, const void *data, size_t size)
{
    if (!data || !size)
        return;
    vec_reserve(out, out->count + size);
    memcpy(out->items + out->count, data, size);
    out->count += size;
}

static inline void bytes_put_fixed(bytes *out, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        vec_push(out, (uint8_t)(value >> (8 * i)));
}

static inline void bytes_put_varint(bytes *out, uint64_t value)
{
    vec_reserve(out, out->count + 10);
    uint8_t *at = out->items + out->count;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    out->count = (size_t)(at - out->items);
}

/* Two's complement, to a number that is small if it is near zero on either side; and back. */
static inline uint64_t zigzag_encode(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t zigzag_decode(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

/* For bytes that are known to be there. `size` is from 1 to 8; where it is a constant, this is a
 * single load. */
__attribute__((always_inline)) static inline uint64_t load_fixed(const uint8_t *data, unsigned size,
                                                                 bool big_endian)
{
    uint64_t value = 0;
    memcpy(&value, data, size);
    return big_endian ? be64toh(value) >> 8 * (8 - size) : le64toh(value);
}

/* The same for a varint that we wrote ourselves. It moves `*at` past it. */
static inline uint64_t load_varint(const uint8_t **at)
{
    uint64_t value = 0;
    unsigned shift = 0;
    for (; **at >= 0x80; shift += 7)
        value |= (uint64_t)(*(*at)++ & 0x7f) << shift;
    return value | (uint64_t) * (*at)++ << shift;
}

/* A read past the end gives zero and sets `failed`, which stays set: check it once, at the end. */
struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
    bool big_endian;
};

/* The next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *start = cursor->at;
    cursor->at += size;
    cursor->left -= (size_t)size;
    return start;
}

/* `size` is at most 8. */
__attribute__((always_inline)) static inline uint64_t cursor_fixed(struct cursor *cursor,
                                                                   unsigned size)
{
    const uint8_t *data = cursor_take(cursor, size);
    return data && size ? load_fixed(data, size, cursor->big_endian) : 0;
}

static inline uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_fixed(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* `array` is empty if it is not all there. */
static inline void cursor_take_array(struct cursor *cursor, uint64_t count, uint64_t each_bytes,
                                     struct cursor *array)
{
    array->at = cursor_take(cursor, count <= cursor->left ? count * each_bytes : UINT64_MAX);
    array->left = array->at ? (size_t)(count * each_bytes) : 0;
    array->failed = false;
    array->big_endian = cursor->big_endian;
}
