/* Code that a process has replaced with a copy at the same addresses, to have it in huge pages.
 *
 * No trace tells of an unmapping, so such a copy looks just like a JIT's code in the place of a
 * library that was unloaded. It takes proof that the image is still there. */
#pragma once

#include "symbol/elf/image_cache.h"

/* The mapping of which `region` holds a copy, or NULL. */
const struct origin *remapped_original(struct image_cache *image_cache,
                                       const struct address_space *process, struct region *region);

/* The mapping whose code is at `address`, in `region`: the one that was copied, or else the
 * region's own. Its image has been looked for. This runs for every frame that is unwound. */
static inline const struct origin *remapped_origin(struct image_cache *image_cache,
                                                   const struct address_space *process,
                                                   struct region *region, uint64_t address)
{
    const struct origin *own = region->origin;
    const struct origin *original =
        own->may_be_copy ? remapped_original(image_cache, process, region) : own->original;
    if (original && layout_has_code(&origin_image(original)->layout, address - original->bias, 1))
        return original;
    if (!own->cached)
        image_cache_image(image_cache, process, region);
    return own;
}
