/* Finds the stubs in a PLT by their instructions. Linkers disagree on their sizes and their order,
 * but each jumps through a slot of the GOT. */
#pragma once

#include "base/bytes.h"

struct stub {
    uint64_t start, slot;
    uint32_t size;
};

typedef VEC(struct stub) stub_list;

/* Adds those in `code`, which is at `address`. `got` is what %ebx holds on i386. */
void stubs_find(unsigned machine, struct cursor code, uint64_t address, uint64_t got,
                stub_list *stubs);
