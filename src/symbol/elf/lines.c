#include "symbol/elf/lines.h"

#include "base/memory.h"
#include "base/util.h"

static int by_start(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* dwarf_addrdie() would need .debug_aranges, which clang does not write. */
bool lines_load(struct lines *lines, const struct elf_file *file)
{
    lines->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    Dwarf_CU *unit = NULL;
    struct unit_range range;
    while (lines->dwarf &&
           dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL) == 0) {
        Dwarf_Addr base = 0, start = 0, end = 0;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&range.unit, at, &base, &start, &end)) > 0;)
            if (start) /* the linker leaves code that it has dropped at 0 */
                vec_push(&lines->ranges, (struct unit_range){start, end, range.unit});
    }
    vec_sort(&lines->ranges, by_start);
    if (!lines->ranges.count)
        lines_free(lines);
    return lines->dwarf;
}

void lines_free(struct lines *lines)
{
    dwarf_end(lines->dwarf);
    lines->dwarf = NULL;
    vec_free(&lines->ranges);
}

static int locate(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct unit_range *range = item;
    return (address >= range->end) - (address < range->start);
}

void lines_find(const struct lines *lines, uint64_t address, struct frame *frame)
{
    if (!lines->ranges.count)
        return;
    struct unit_range *range =
        bsearch(&address, lines->ranges.items, lines->ranges.count, sizeof(*range), locate);
    Dwarf_Line *line = range ? dwarf_getsrc_die(&range->unit, address) : NULL;
    const char *path = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    int number = 0;
    if (!path || dwarf_lineno(line, &number) != 0 || !number)
        return;
    frame->file = path;
    frame->line = (uint32_t)number;
}
