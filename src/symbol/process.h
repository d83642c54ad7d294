/* The executable mappings of one process. */
#pragma once

#include "symbol/jit_map.h"

#define PROCESS_ANCESTORS 4

/* A mapping as it was made. Its pieces share it, and so do the copies that a fork makes. */
struct origin {
    struct mapping mapping; /* the path is interned; it is NULL for anonymous memory */
    size_t users;
    struct cached_image *cached; /* the image, once it is found */
    uint64_t bias;
    uint64_t generation;     /* of the process, when it was made */
    bool is_data;            /* it is no code, but all that is left to tell of a file's */
    bool fills_gap;          /* nothing is known to have been mapped there before */
    bool may_be_copy;        /* of a file's code, in its place; until that has been looked into */
    struct origin *original; /* of which it is such a copy */
};

/* What later mappings have left of one. */
struct region {
    uint64_t start, end;
    struct origin *origin;
    enum flaw flaw; /* of a search for the image that has failed */
};

struct address_space {
    int32_t pid;
    int32_t ancestors[PROCESS_ANCESTORS]; /* nearest first; 0 where not known */
    int64_t started_ns;                   /* since 1970, at the latest; 0 if not known */
    uint64_t generation;                  /* changes whenever an address may change its name */
    VEC(struct region) regions;           /* in order, and disjoint */
    VEC(struct region) originals;         /* of files whose code may now be in a copy */
    struct jit_map *jit;                  /* NULL until anonymous code has run */
    struct recognition *recognition;      /* NULL unless it is known to have a run time */
};

void process_map(struct address_space *process, const struct mapping *mapping,
                 struct strpool *strings);
/* Notes a mapping of a file's data, for a file that has none of its code mapped. */
void process_map_data(struct address_space *process, const struct mapping *mapping,
                      struct strpool *strings);
/* `child` has no mappings yet. */
void process_inherit(struct address_space *child, const struct address_space *parent);
void process_unmap_all(struct address_space *process);
/* Spares its paths from the next sweep of the pool. */
void process_keep_names(const struct address_space *process, struct strpool *strings);

/* How many regions start at or below `address`. */
size_t process_regions_up_to(const struct address_space *process, uint64_t address);
/* NULL if no code is mapped there. */
struct region *process_region(const struct address_space *process, uint64_t address);
