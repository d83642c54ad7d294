#include "symbol/elf/lines.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/util.h"

#define MOST_RANGES (1 << 22)

static int by_start(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static bool add_ranges(struct lines *lines, Dwarf_Die *unit)
{
    Dwarf_Addr base = 0, start = 0, end = 0;
    ptrdiff_t at = 0;
    while ((at = dwarf_ranges(unit, at, &base, &start, &end)) > 0 &&
           lines->ranges.count < MOST_RANGES)
        if (start) /* the linker leaves code that it has dropped at 0 */
            vec_push(&lines->ranges, (struct unit_range){start, end, *unit});
    return at == 0 && dwarf_tag(unit) > 0;
}

/* libdw would read on past the end of the section. */
static bool has_unended_text(const struct elf_file *file, const char *section)
{
    const Elf_Data *data = elf_getdata(elf_file_section(file, section), NULL);
    return data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1];
}

/* dwarf_addrdie() would need .debug_aranges, which clang does not write. */
void lines_load(struct lines *lines, const struct elf_file *file)
{
    lines->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    Dwarf_CU *unit = NULL;
    Dwarf_Die top;
    int result = -1;
    do
        result = dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &top, NULL);
    while (result == 0 && add_ranges(lines, &top));
    lines->is_damaged = result <= 0 || !unit || has_unended_text(file, ".debug_str") ||
                        has_unended_text(file, ".debug_line_str");
    vec_sort(&lines->ranges, by_start);
    if (lines->is_damaged || !lines->ranges.count)
        lines_free(lines);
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

void lines_find(struct lines *lines, uint64_t address, struct frame *frame)
{
    if (!lines->ranges.count)
        return;
    struct unit_range *range =
        bsearch(&address, lines->ranges.items, lines->ranges.count, sizeof(*range), locate);
    if (!range || !dwarf_hasattr(&range->unit, DW_AT_stmt_list))
        return;
    Dwarf_Lines *table = NULL;
    size_t count = 0;
    if (dwarf_getsrclines(&range->unit, &table, &count) != 0) {
        lines->is_damaged = true;
        lines_free(lines);
        return;
    }
    Dwarf_Line *line = dwarf_getsrc_die(&range->unit, address);
    const char *path = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
    int number = 0;
    if (!path || dwarf_lineno(line, &number) != 0 || !number)
        return;
    frame->file = path;
    frame->line = (uint32_t)number;
}
