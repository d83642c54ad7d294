/* Which of some numbered DWARF entries covers an address. A zeroed one is empty. */
#pragma once

#include <elfutils/libdw.h>

#include "base/vec.h"

#define NO_OWNER UINT32_MAX

struct die_range {
    uint64_t start, end;
    uint32_t owner;
    uint32_t overlapped; /* the last range before it that is still open at its start, plus 1 */
};

struct die_ranges {
    VEC(struct die_range) list;
};

/* Adds the code of `die`. Each range takes one of `*steps`. False if they are damaged. */
bool die_ranges_add(struct die_ranges *ranges, Dwarf_Die *die, size_t owner, int64_t *steps);
/* After the last is added. */
void die_ranges_sort(struct die_ranges *ranges);
/* The highest owner that covers `address`, or NO_OWNER. */
uint32_t die_ranges_find(const struct die_ranges *ranges, uint64_t address);
