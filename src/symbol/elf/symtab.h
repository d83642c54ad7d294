/* A table of named address ranges, whether from an ELF file, kallsyms or a JIT's map. A zeroed one
 * is empty. */
#pragma once

#include "base/strpool.h"
#include "base/vec.h"

/* The end of the name of a stub that leads to the function. */
#define SYMTAB_STUB "@plt"
/* Above any of symtab_rank(). */
#define SYMTAB_TOP_RANK (1U << 20)

struct symbol {
    uint64_t start;
    const char *name; /* as the file spells it; not owned */
    uint32_t size;
    uint32_t rank : 31; /* where ranges overlap, the highest wins */
    uint32_t is_thumb : 1;
};

struct symtab {
    VEC(struct symbol) symbols;
    size_t sorted;     /* how many are in order; the rest were added since */
    struct map labels; /* by the address of the name */
};

void symtab_add(struct symtab *table, struct symbol symbol);
/* For a table that is complete. Lookups scan a few late additions rather than sort them in. */
void symtab_sort(struct symtab *table);
void symtab_free(struct symtab *table);

/* The symbol that covers `address`, or NULL. It is valid until the next call. */
const struct symbol *symtab_find(struct symtab *table, uint64_t address);
/* Without parameters; NULL if it is not mangled. The caller frees it. */
char *symtab_demangle(const char *name);
/* The name as people read it: demangled, without parameters or a version. */
const char *symtab_label(struct symtab *table, const struct symbol *symbol,
                         struct strpool *strings);

/* A rank that prefers, among aliases, the name that a programmer would have written. */
uint32_t symtab_rank(const char *name, bool global);
