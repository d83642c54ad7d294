#include "symbol/dwarf/lines.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbol/dwarf/die_name.h"

#define MOST_DEPTH 256
/* With SYMBOLS_MOST_FRAMES, this keeps a stack within what a recording may hold. */
#define MOST_INLINED 60
/* Sound DWARF takes less than one step a byte, but for ranges, which are in another section. */
#define SPARE_STEPS (1 << 20)
/* A few seconds. Past it, functions without a linkage name lose their scopes. */
#define NAMING_STEPS (1 << 25)

struct callee {
    char *name;
    bool is_system;
};

static void give_up(struct lines *lines)
{
    lines_free(lines);
    lines->flaw = FLAW_DAMAGED;
}

static bool add_unit(struct lines *lines, Dwarf_Die *die)
{
    size_t before = lines->ranges.list.count;
    if (!die_ranges_add(&lines->ranges, die, lines->units.count, &lines->steps))
        return false;
    if (lines->ranges.list.count > before)
        vec_push(&lines->units, (struct source_unit){*die});
    return dwarf_tag(die) > 0;
}

/* dwarf_addrdie() would need .debug_aranges, which clang does not write. */
void lines_load(struct lines *lines, const struct elf_file *file, const struct search *search,
                size_t most_cost)
{
    lines->flaw = debug_file_open(&lines->debug, file, search, most_cost);
    if (!lines->debug.dwarf)
        return;
    lines->steps = (int64_t)lines->debug.entry_bytes + SPARE_STEPS;
    lines->naming_steps = NAMING_STEPS;
    Dwarf_CU *unit = NULL;
    Dwarf_Die top;
    int result = -1;
    do
        result = dwarf_get_units(lines->debug.dwarf, unit, &unit, NULL, NULL, &top, NULL);
    while (result == 0 && add_unit(lines, &top));
    die_ranges_sort(&lines->ranges);
    if (result <= 0 || !unit)
        give_up(lines);
    else if (!lines->units.count)
        lines_free(lines);
}

void lines_free(struct lines *lines)
{
    vec_each (unit, &lines->units) {
        vec_free(&unit->scopes);
        vec_free(&unit->ranges.list);
    }
    map_each (entry, &lines->callees) {
        free(((struct callee *)entry->pointer)->name);
        free(entry->pointer);
    }
    vec_free(&lines->units);
    vec_free(&lines->ranges.list);
    map_free(&lines->callees);
    debug_file_close(&lines->debug);
}

struct indexing {
    struct source_unit *unit;
    int64_t *steps;
    bool is_in_code; /* in a function that the linker has kept */
    uint32_t caller;
    int depth;
};

static bool may_hold_code(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* Makes `at` what the children of `die` are in. */
static bool add_scope(struct indexing *at, Dwarf_Die *die, bool is_function)
{
    struct source_unit *unit = at->unit;
    size_t before = unit->ranges.list.count;
    if (!die_ranges_add(&unit->ranges, die, unit->scopes.count, at->steps))
        return false;
    if (is_function)
        at->is_in_code = unit->ranges.list.count > before;
    if (at->is_in_code) {
        vec_push(&unit->scopes,
                 (struct code_scope){dwarf_dieoffset(die), is_function ? NO_OWNER : at->caller});
        at->caller = (uint32_t)unit->scopes.count - 1;
    }
    return true;
}

/* False after damage. */
static bool add_children(struct indexing at, Dwarf_Die *parent) // NOLINT(misc-no-recursion)
{
    if (++at.depth > MOST_DEPTH)
        return true;
    Dwarf_Die die;
    int result = dwarf_child(parent, &die);
    for (; result == 0 && --*at.steps > 0; result = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        struct indexing inside = at;
        bool is_function = tag == DW_TAG_subprogram;
        if ((is_function || (tag == DW_TAG_inlined_subroutine && at.is_in_code)) &&
            !add_scope(&inside, &die, is_function))
            return false;
        if (may_hold_code(tag) && !add_children(inside, &die))
            return false;
    }
    return result > 0;
}

static bool index_unit(struct lines *lines, struct source_unit *unit)
{
    Dwarf_Lines *table = NULL;
    size_t count = 0;
    unit->is_indexed = true;
    if ((dwarf_hasattr(&unit->die, DW_AT_stmt_list) &&
         dwarf_getsrclines(&unit->die, &table, &count) != 0) ||
        !add_children((struct indexing){unit, &lines->steps, .caller = NO_OWNER}, &unit->die))
        return false;
    die_ranges_sort(&unit->ranges);
    return true;
}

static const struct callee *callee_of(struct lines *lines, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    if (!dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &attribute), &origin))
        return NULL;
    struct map_entry *entry = map_put(&lines->callees, (uintptr_t)origin.addr);
    if (!entry->pointer) {
        struct callee *callee = entry->pointer = NEW(struct callee);
        callee->name = die_name(&origin, &lines->naming_steps);
        callee->is_system = callee->name && die_is_systems(&origin, callee->name);
    }
    return entry->pointer;
}

/* Line 0 is the compiler's word for code that has none. */
static void set_line(struct frame *frame, const char *path, uint64_t line)
{
    frame->file = line ? path : NULL;
    frame->line = path ? (uint32_t)line : 0;
}

void lines_find(struct lines *lines, uint64_t address, frame_list *inlined, struct frame *function)
{
    uint32_t number = die_ranges_find(&lines->ranges, address);
    if (number == NO_OWNER)
        return;
    struct source_unit *unit = &lines->units.items[number];
    if (!unit->is_indexed && !index_unit(lines, unit)) {
        give_up(lines);
        return;
    }
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int row_line = 0;
    if (row && dwarf_lineno(row, &row_line) == 0)
        set_line(function, dwarf_linesrc(row, NULL, NULL), (uint32_t)row_line);

    const struct code_scope *scopes = unit->scopes.items;
    Dwarf_Die call;
    size_t most = inlined->count + MOST_INLINED;
    for (uint32_t at = die_ranges_find(&unit->ranges, address);
         at != NO_OWNER && scopes[at].caller != NO_OWNER &&
         dwarf_offdie(lines->debug.dwarf, scopes[at].offset, &call);
         at = scopes[at].caller) {
        const struct callee *callee = callee_of(lines, &call);
        if (callee && callee->name && inlined->count < most)
            vec_push(inlined, (struct frame){FRAME_INLINED, callee->name, function->image,
                                             .is_system = callee->is_system, .file = function->file,
                                             .line = function->line});
        Dwarf_Attribute attribute;
        Dwarf_Word line = 0;
        dwarf_formudata(dwarf_attr(&call, DW_AT_call_line, &attribute), &line);
        set_line(function, die_file(dwarf_attr(&call, DW_AT_call_file, &attribute)), line);
    }
}
