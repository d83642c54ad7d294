/* What is known of one program or library: its layout, symbols and unwinding rules. It holds no
 * file descriptor. */
#pragma once

#include "symbol/elf/lines.h"
#include "symbol/unwind/cfi.h"

struct image {
    struct elf_file file, debug;
    void *memory;     /* that `file` wraps, if it does */
    unsigned machine; /* EM_* */
    uint64_t entry;
    const char *build_id; /* interned, once a frame has needed it */
    enum flaw flaw;       /* of code that has no symbol */
    size_t symbol_bytes;  /* counted only for a small one */
    VEC(GElf_Phdr) code;
    struct symtab functions, variables;
    struct cfi cfi;
    struct lines lines;
};

/* Folders that stand for "/", to look in one after the other. */
typedef VEC(char *) root_list;

/* Takes over `file`. Its debug file is looked for under `roots`, where the file is at `path`. */
struct image *image_create(const struct elf_file *file, const char *path, const root_list *roots,
                           bool with_lines);
/* Takes over `file`, and reads only its own symbols, if they fit in `most_bytes`. */
struct image *image_create_small(const struct elf_file *file, size_t most_bytes);
/* The vdso of this process, and so of all 64-bit ones on this kernel; NULL if there is none. */
struct image *image_create_vdso(const root_list *roots);
void image_destroy(struct image *image);

/* What to add to the image's addresses, given a mapping of its code. False if it maps no code. */
bool image_bias(const struct image *image, uint64_t start, uint64_t end, uint64_t offset,
                uint64_t *bias);
/* Names the code at the image's own `address`, or says why it cannot. */
void image_describe(struct image *image, uint64_t address, struct strpool *strings,
                    struct frame *frame);
