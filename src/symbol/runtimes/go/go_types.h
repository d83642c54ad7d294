/* The descriptions of structs that Go keeps for reflection and for its collector, as of Go 1.19.
 * Unlike DWARF, stripping leaves them in. A type is known by its description's address. */
#pragma once

#include "symbol/runtimes/target.h"

struct go_field {
    uint64_t type;
    uint32_t offset;
};

/* The struct that has a field of this rare name, or 0. It searches all the program's types. */
uint64_t go_types_find(struct target *target, const char *field);
/* False if the struct has no such field. */
bool go_types_field(struct target *target, uint64_t type, const char *name, struct go_field *field);
/* What a pointer of this type points to. */
uint64_t go_types_pointee(struct target *target, uint64_t type);
