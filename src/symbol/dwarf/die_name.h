/* What the DWARF entry of an inlined call says of the function. */
#pragma once

#include <elfutils/libdw.h>

/* As the symbol of a copy that is not inlined would read; NULL if it has no name. The caller frees
 * it. Each entry that is looked at takes one of `*steps`. */
char *die_name(Dwarf_Die *die, int64_t *steps);
/* The path that an attribute such as DW_AT_call_file stands for, or NULL. `attribute` may be. */
const char *die_file(Dwarf_Attribute *attribute);
/* Whether it was declared in a header of the system, or in the library of its language. */
bool die_is_systems(Dwarf_Die *die, const char *name);
