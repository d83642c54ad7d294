#include "symbol/dwarf/die_ranges.h"

#include "base/util.h"

#define MOST_RANGES (1 << 22)
#define MOST_OVERLAPS 1024

bool die_ranges_add(struct die_ranges *ranges, Dwarf_Die *die, size_t owner, int64_t *steps)
{
    Dwarf_Addr base = 0, start = 0, end = 0;
    ptrdiff_t at = 0;
    while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0 && --*steps > 0 &&
           ranges->list.count < MOST_RANGES)
        if (start && start < end) /* the linker leaves code that it has dropped at 0 */
            vec_push(&ranges->list, (struct die_range){start, end, (uint32_t)owner});
    return at == 0;
}

static int by_start(const void *left, const void *right)
{
    const struct die_range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return compare64(a->owner, b->owner);
}

void die_ranges_sort(struct die_ranges *ranges)
{
    vec_sort(&ranges->list, by_start);
    struct die_range *list = ranges->list.items;
    for (uint32_t i = 0; i < ranges->list.count; i++) {
        uint32_t open = i;
        while (open && list[open - 1].end <= list[i].start)
            open = list[open - 1].overlapped;
        list[i].overlapped = open;
    }
}

uint32_t die_ranges_find(const struct die_ranges *ranges, uint64_t address)
{
    const struct die_range *list = ranges->list.items;
    uint32_t owner = NO_OWNER;
    size_t open = FIRST_WHERE(i, 0, ranges->list.count, list[i].start > address);
    for (int left = MOST_OVERLAPS; open && left; open = list[open - 1].overlapped, left--)
        if (address < list[open - 1].end && (owner == NO_OWNER || list[open - 1].owner > owner))
            owner = list[open - 1].owner;
    return owner;
}
