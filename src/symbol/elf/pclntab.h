/* The tables by which Go's run time names and unwinds its own code, as of Go 1.18. Stripping leaves
 * them in. A zeroed one has no functions. */
#pragma once

#include "event/stack.h"

struct pclntab {
    /* As the program's moduledata has them. All lie in `memory`. */
    struct cursor names, units, files, runs, records, index;
    uint8_t *memory;
    size_t count;        /* of functions */
    uint64_t text;       /* the address that their entries count from */
    uint8_t quantum;     /* the size of the shortest instruction */
    bool has_start_line; /* in each record, as of Go 1.20 */
    uint8_t wrapper_id;
    bytes trees;           /* of inlined calls; empty if they were not found */
    uint32_t trees_offset; /* of the first of those bytes, among the functions' data */
};

struct go_function {
    uint64_t entry, end;
    const char *name;
    bool is_outermost; /* of its stack */
    bool writes_sp;    /* in a way that its table of frame sizes does not follow */
    bool is_wrapper;   /* the compiler has made it */
    uint8_t id;
    uint32_t unit, frame_sizes, files, lines, inlined; /* where its tables start; 0 for none */
    uint32_t tree;                                     /* or PCLNTAB_NO_TREE */
};

#define PCLNTAB_NO_TREE UINT32_MAX
#define PCLNTAB_MOST_CALL_BYTES 20

void pclntab_free(struct pclntab *table);

bool pclntab_function(const struct pclntab *table, size_t number, struct go_function *function);
bool pclntab_find(const struct pclntab *table, uint64_t address, struct go_function *function);
/* How far the stack pointer is below where it was at the function's entry; negative if unknown. */
int32_t pclntab_frame_size(const struct pclntab *table, const struct go_function *function,
                           uint64_t address);
/* Whether these bytes could start the function's tree of inlined calls. */
bool pclntab_is_tree(const struct pclntab *table, const struct go_function *function,
                     struct cursor tree);
/* Appends the calls that are inlined at `address`, innermost first, and then the function. The
 * frames have no image, and their names are in `strings`. */
void pclntab_describe(const struct pclntab *table, const struct go_function *function,
                      uint64_t address, struct strpool *strings, frame_list *frames);
