/* What is known of one program or library: its layout, symbols and unwinding rules. It holds no
 * file descriptor. */
#pragma once

#include "symbol/elf/layout.h"
#include "symbol/elf/lines.h"
#include "symbol/elf/linkage.h"
#include "symbol/elf/search.h"
#include "symbol/unwind/cfi.h"

struct image {
    struct elf_file file;          /* the program, or a debug file if that is all there is */
    struct elf_file debug, source; /* open if `file` lacks the symbols, and both the lines */
    void *memory;                  /* that `file` wraps, if it does */
    bytes unpacked;                /* that `debug` wraps, if it is MiniDebugInfo */
    unsigned machine;              /* EM_* */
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
};

/* Takes over `file`, and goes on with the search for the parts that it lacks. */
struct image *image_create(const struct elf_file *file, struct search *search, bool with_lines);
/* Takes over `file`, and reads only its own symbols, if they fit in `most_bytes`. */
struct image *image_create_small(const struct elf_file *file, size_t most_bytes);
/* The vdso of this process, and so of all 64-bit ones on this kernel; NULL if there is none. */
struct image *image_create_vdso(const struct search *search);
void image_destroy(struct image *image);

/* Names the code at the image's own `address`, or says why it cannot. */
void image_describe(struct image *image, uint64_t address, bool with_line, struct strpool *strings,
                    struct frame *frame);
