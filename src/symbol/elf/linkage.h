/* How an image is tied to others at run time. */
#pragma once

#include "symbol/elf/elf_file.h"

/* A zeroed one is that of a library that needs nothing. */
struct linkage {
    bool is_program;
    const char *soname; /* may be NULL */
    VEC(const char *) needed;
};

/* The names are kept in `names`, or left out if that is NULL. */
void linkage_read(struct linkage *linkage, const struct elf_file *file, struct strpool *names);
void linkage_free(struct linkage *linkage);
