/* The process that a run time is in, as its reader sees it. Its memory may hold anything, and
 * changes while it is read. Only 64-bit processes are targets. */
#pragma once

#include "symbol/elf/image_cache.h"

/* Of a name or a path, with its NUL. A longer one counts as damage. */
#define TARGET_NAME_BYTES 1024

struct target {
    struct image *image; /* that holds the run time */
    const char *path;    /* of that, interned */
    uint64_t bias;       /* of its addresses in this process */
    struct strpool *strings;
    struct image_cache *image_cache;
    struct address_space *process;

    /* Reads all or nothing. */
    bool (*read)(const struct target *target, uint64_t address, void *out, size_t size);
    int fd; /* for that */
    /* Every read fails once these are spent, so a loop that reads always ends. Each stack, and each
     * attempt to open the run time, gets a new allowance. */
    int64_t reads_left;
};

/* On failure `out` is zeroed. */
bool target_read(struct target *target, uint64_t address, void *out, size_t size);
/* An unsigned number of up to 8 bytes; 0 if it cannot be read. */
uint64_t target_number(struct target *target, uint64_t address, size_t size);

static inline uint64_t target_word(struct target *target, uint64_t address)
{
    return target_number(target, address, sizeof(uint64_t));
}

/* A string that ends with a NUL within `size` bytes. */
bool target_text(struct target *target, uint64_t address, char *out, size_t size);
/* Interns `count` characters of `width` bytes each: Latin-1, UTF-16 or UTF-32; or UTF-8 for a width
 * of 0. NULL unless they are text that a name could be. */
const char *target_name(struct target *target, uint64_t address, size_t count, size_t width);

/* Where the image's variable or function of this unmangled name is; 0 if it has none. It searches
 * the whole table. */
uint64_t target_symbol(const struct target *target, const char *name);
/* The same in the C library, or else in the image. */
uint64_t target_c_symbol(const struct target *target, const char *name);
