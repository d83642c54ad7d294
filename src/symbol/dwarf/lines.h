/* An image's source lines and inlined calls, from its DWARF. A unit is indexed when an address
 * first falls in it. A zeroed one has none. */
#pragma once

#include "symbol/dwarf/debug_file.h"
#include "symbol/dwarf/die_ranges.h"

/* A function, or a call that is inlined. */
struct code_scope {
    Dwarf_Off offset;
    uint32_t caller; /* NO_OWNER for a function */
};

struct source_unit {
    Dwarf_Die die;
    bool is_indexed;
    VEC(struct code_scope) scopes; /* each after its caller */
    struct die_ranges ranges;      /* of those */
};

struct lines {
    struct debug_file debug;
    VEC(struct source_unit) units;
    struct die_ranges ranges; /* of those */
    struct map callees;       /* by the address of their entries */
    int64_t steps;            /* that are left for indexing; only damage uses them up */
    int64_t naming_steps;     /* and for finding the scopes of names */
    enum flaw flaw;           /* why it has none */
};

/* Before the file is detached. The rest is as for debug_file_open(). */
void lines_load(struct lines *lines, const struct elf_file *file, const struct search *search,
                size_t most_cost);
void lines_free(struct lines *lines);

/* Appends the calls that are inlined at the image's own `address`, innermost first, and sets the
 * file and line of `function`, which they are in. The strings hold until the next call. */
void lines_find(struct lines *lines, uint64_t address, frame_list *inlined, struct frame *function);
