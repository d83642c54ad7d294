#include "base/sort.h"

#include "base/memory.h"
#include "base/util.h"

#define MOST_DIGIT_BITS 11

struct __attribute__((may_alias)) item {
    int64_t key;
    char rest[SORT_ITEM_BYTES - sizeof(int64_t)];
};

struct digit {
    uint64_t least;
    unsigned shift, bits;
};

static size_t digit_of(const struct item *item, struct digit digit)
{
    return (size_t)(((uint64_t)item->key - digit.least) >> digit.shift) & ((1U << digit.bits) - 1);
}

static void distribute(const struct item *from, struct item *to, size_t count, struct digit digit)
{
    size_t places[1 << MOST_DIGIT_BITS] = {0};
    for (size_t i = 0; i < count; i++)
        places[digit_of(&from[i], digit)]++;
    for (size_t value = 0, before = 0; value < 1U << digit.bits; value++) {
        before += places[value];
        places[value] = before - places[value];
    }
    for (size_t i = 0; i < count; i++)
        to[places[digit_of(&from[i], digit)]++] = from[i];
}

void sort_by_key(void *items, size_t count)
{
    struct item *from = items;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = min64(least, from[i].key);
        most = max64(most, from[i].key);
    }
    if (least >= most)
        return;
    unsigned bits = 64 - (unsigned)__builtin_clzll((uint64_t)most - (uint64_t)least);
    unsigned passes = (bits + MOST_DIGIT_BITS - 1) / MOST_DIGIT_BITS;
    AUTO_FREE struct item *spare = memory_resize(NULL, count, sizeof(*spare));
    struct digit digit = {(uint64_t)least, 0, (bits + passes - 1) / passes};
    for (; digit.shift < bits; digit.shift += digit.bits) {
        struct item *to = from == spare ? items : spare;
        distribute(from, to, count, digit);
        from = to;
    }
    if (from == spare)
        memcpy(items, spare, count * sizeof(*spare));
}
