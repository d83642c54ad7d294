#include "symbol/runtimes/v8/positions.h"

#define CHARACTER_BITS 30
#define INLINING_BITS 16
/* The first bytecodes are prefixes: for operands of two bytes and of four, and the same two for a
 * breakpoint. */
#define PREFIXES 4

uint64_t v8_position_pack(struct v8_position position)
{
    return (uint64_t)(position.character + 1) << 1 | (uint64_t)(position.inlining + 1)
                                                         << (1 + CHARACTER_BITS);
}

/* The lowest bit marks a place in V8's own source. */
struct v8_position v8_position_unpack(uint64_t packed)
{
    if (packed & 1)
        return (struct v8_position){-1, -1};
    return (struct v8_position){
        (int32_t)(packed >> 1 & ((1U << CHARACTER_BITS) - 1)) - 1,
        (int32_t)(packed >> (1 + CHARACTER_BITS) & ((1U << INLINING_BITS) - 1)) - 1};
}

/* An entry is two differences from the one before, each with its sign in its lowest bit. The
 * offset only grows, and its sign tells a statement from an expression. */
struct v8_position v8_position_at(const bytes *table, int64_t offset)
{
    struct cursor entries = {table->items, table->count};
    uint64_t packed = 0;
    for (int64_t at = -1; entries.left;) {
        at += (uint32_t)cursor_varint(&entries) >> 1;
        uint64_t change = cursor_varint(&entries);
        if (at > offset || entries.failed)
            break;
        packed += change & 1 ? ~(change >> 1) : change >> 1;
    }
    return v8_position_unpack(packed);
}

/* The table has the length of the prologue, and then that of each bytecode's instructions. */
int64_t v8_baseline_bytecode(const struct v8_layout *layout, const bytes *table,
                             const bytes *bytecodes, int64_t offset)
{
    struct cursor lengths = {table->items, table->count};
    int64_t end = (uint32_t)cursor_varint(&lengths);
    if (offset < end)
        return -1;
    for (size_t at = 0, size = 1; size && at < bytecodes->count && lengths.left; at += size) {
        end += (uint32_t)cursor_varint(&lengths);
        if (offset < end)
            return (int64_t)at;
        uint8_t first = bytecodes->items[at];
        size = first < PREFIXES && at + 1 < bytecodes->count
                   ? 1U + layout->bytecode_sizes[1 + first % 2][bytecodes->items[at + 1]]
                   : layout->bytecode_sizes[0][first];
    }
    return -1;
}
