#include "symbol/elf/symtab.h"

#include <libiberty/demangle.h>

#include "base/memory.h"
#include "base/util.h"

/* A JIT adds a few symbols at a time, which are cheaper to scan than to sort in. */
#define MOST_UNSORTED 256
/* How far back to look for aliases, and for a range that encloses later ones. */
#define MOST_OVERLAPS 16

void symtab_add(struct symtab *table, struct symbol symbol)
{
    bool in_order =
        table->sorted == table->symbols.count &&
        (!table->sorted || table->symbols.items[table->sorted - 1].start <= symbol.start);
    vec_push(&table->symbols, symbol);
    table->sorted += in_order;
}

void symtab_free(struct symtab *table)
{
    vec_free(&table->symbols);
    map_free(&table->labels);
    table->sorted = 0;
}

static int by_start_and_rank(const void *a, const void *b)
{
    const struct symbol *left = a, *right = b;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return compare64(left->rank, right->rank);
}

void symtab_sort(struct symtab *table)
{
    if (table->sorted < table->symbols.count)
        vec_sort(&table->symbols, by_start_and_rank);
    table->sorted = table->symbols.count;
}

static const struct symbol *better(const struct symbol *best, const struct symbol *other,
                                   uint64_t address)
{
    bool covers = address - other->start < other->size;
    return covers && (!best || other->rank > best->rank) ? other : best;
}

const struct symbol *symtab_find(struct symtab *table, uint64_t address)
{
    if (table->symbols.count - table->sorted > MOST_UNSORTED)
        symtab_sort(table);
    const struct symbol *symbols = table->symbols.items, *best = NULL;
    size_t after = 0;
    for (size_t end = table->sorted; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (symbols[middle].start <= address)
            after = middle + 1;
        else
            end = middle;
    }
    for (size_t back = 1; back <= after && back <= MOST_OVERLAPS; back++)
        best = better(best, &symbols[after - back], address);
    for (size_t i = table->sorted; i < table->symbols.count; i++)
        best = better(best, &symbols[i], address);
    return best;
}

char *symtab_demangle(const char *name)
{
    return cplus_demangle(name, DMGL_AUTO);
}

const char *symtab_label(struct symtab *table, const struct symbol *symbol, struct strpool *strings)
{
    struct map_entry *known = map_put(&table->labels, (uintptr_t)symbol->name);
    if (!known->pointer) {
        AUTO_FREE char *bare = memory_printf("%.*s", (int)strcspn(symbol->name, "@"), symbol->name);
        AUTO_FREE char *plain = symtab_demangle(bare);
        const char *last = strrchr(symbol->name, '@');
        AUTO_FREE char *label = memory_printf("%s%s", plain ? plain : bare,
                                              last && strcmp(last, SYMTAB_STUB) == 0 ? last : "");
        known->pointer = (void *)strpool_add_text(strings, label);
    }
    return known->pointer;
}

uint32_t symtab_rank(const char *name, bool global)
{
    uint32_t underscores = (uint32_t)min64((int64_t)strspn(name, "_"), 7);
    uint32_t length = (uint32_t)min64((int64_t)strcspn(name, "@"), UINT16_MAX);
    return (7 - underscores) << 17 | (uint32_t)global << 16 | (UINT16_MAX - length);
}
