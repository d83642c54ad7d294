/* What is known of one program or library: its layout, symbols and unwinding rules. It holds no
 * file descriptor. */
#pragma once

#include "symbol/dwarf/lines.h"
#include "symbol/elf/go_module.h"
#include "symbol/elf/linkage.h"
#include "symbol/elf/search.h"
#include "symbol/elf/spin_loops.h"
#include "symbol/unwind/cfi.h"

struct image {
    struct elf_file file;  /* the program, or a debug file if that is all there is */
    struct elf_file debug; /* open if `file` lacks the symbols */
    void *memory;          /* that `file` wraps, if it does */
    bytes unpacked;        /* that `debug` wraps, if it is MiniDebugInfo */
    unsigned machine;      /* EM_* */
    uint64_t entry;
    const char *build_id; /* interned, once a frame has needed it */
    enum flaw flaw;       /* of code that has no symbol */
    size_t symbol_bytes;  /* counted only for a small one */
    struct layout layout;
    struct linkage linkage;
    struct symtab functions, variables;
    struct strpool names; /* those that are in no file */
    struct cfi cfi;
    struct lines lines;
    struct go_module go;
    struct spin_loops spin_loops;
    struct map described; /* what image_describe() has returned */

    const struct runtime_class *runtime; /* that it holds, or NULL */
    bool was_searched;                   /* for one */
};

/* Takes over `file`, and goes on with the search for the parts that it lacks. Its DWARF may
 * cost `most_cost`, as debug_file_open() counts; with 0 it is not looked for. */
struct image *image_create(const struct elf_file *file, struct search *search, size_t most_cost);
/* Takes over `file`, and reads only its own symbols, if they fit in `most_bytes`. */
struct image *image_create_small(const struct elf_file *file, size_t most_bytes);
/* The vdso of this process, and so of all of its word size on this kernel; NULL if there is none.
 */
struct image *image_create_vdso(const struct search *search);
void image_destroy(struct image *image);

/* Drops what it holds of the pool of names, before that is swept. */
void image_forget_names(struct image *image);

/* The variable or function that the file spells so, or NULL. It searches the whole table. */
const struct symbol *image_symbol(const struct image *image, const char *name);

enum code_role { CODE_OF_WAIT, CODE_OF_SAMPLE, CODE_THAT_SPINS };

/* The function at the image's own `address`, after the calls that are inlined there; or a frame
 * that says why it has no name. `path` is interned in `strings`. */
const struct stack *image_describe(struct image *image, const char *path, uint64_t address,
                                   enum code_role role, struct strpool *strings);
