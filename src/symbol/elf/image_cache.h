/* Finds the file behind a mapping, makes sure that it is the one that ran, and keeps its image for
 * the next process that maps it. */
#pragma once

#include "symbol/elf/image.h"
#include "symbol/process.h"

/* Either the build id and the path, or the rest. */
struct image_cache_key {
    struct build_id build_id;
    const char *path;
    uint64_t device, inode;
    int64_t size, modified_ns, changed_ns;
};

struct cached_image {
    struct image_cache_key key;
    struct image *image;
    size_t users;
    uint64_t last_use;
    int idle_sweeps; /* since it last had a user */
};

struct image_cache {
    struct symbol_options options;
    struct stores stores;
    VEC(struct cached_image *) images;
    uint64_t uses;
    bool is_late; /* see symbols_set_late */
};

void image_cache_init(struct image_cache *image_cache, const struct symbol_options *options);
void image_cache_free(struct image_cache *image_cache);

/* As symbols_keep_names. */
void image_cache_keep_names(struct image_cache *image_cache, struct strpool *strings);

/* NULL unless image_cache_image() has found it. */
static inline struct image *origin_image(const struct origin *origin)
{
    return origin->cached ? origin->cached->image : NULL;
}

/* The image that `region` maps. If it is NULL, the region's flaw says why, or it is anonymous. */
struct image *image_cache_image(struct image_cache *image_cache,
                                const struct address_space *process, struct region *region);
/* Whether the image's own `address` is in a spin loop. `origin` has an image, and `region` its
 * code. */
bool image_cache_spins_at(struct image_cache *image_cache, const struct address_space *process,
                          const struct region *region, const struct origin *origin,
                          uint64_t address);
/* Where the process's JIT map would be. The caller frees it. */
char *image_cache_jit_path(const struct image_cache *image_cache,
                           const struct address_space *process);
