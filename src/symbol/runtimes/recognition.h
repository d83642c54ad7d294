/* Finds out which run time a live process has, and opens it. A process has at most one. */
#pragma once

#include "symbol/elf/image_cache.h"
#include "symbol/runtimes/runtime.h"

/* Whether it holds a run time that runs programs from other files. */
bool recognition_is_machinery(struct image *image);
/* Looks into the region if its file has a name that run times have. */
void recognise_by_name(struct image_cache *image_cache, struct address_space *process,
                       struct region *region, struct strpool *strings);
/* Looks into a mapping whose image has been found. */
void recognise_in(struct image_cache *image_cache, struct address_space *process,
                  const struct origin *origin, struct strpool *strings);
/* For the copy that a fork has made. */
void recognition_inherit(struct address_space *child, const struct address_space *parent);

/* The process's run time, with a new allowance of reads; NULL unless it can be read now. */
struct runtime *recognition_open(struct address_space *process);
/* For a run time with a chain of frames: that is opened without waiting for a stack, because the
 * kernel side must know of it first. */
void recognition_open_early(struct address_space *process);
/* These two are for a process that is known to have one. */
const struct target *recognition_target(const struct address_space *process);
/* Why it is not read, or FLAW_NONE. */
enum flaw recognition_flaw(const struct address_space *process);

/* Spares its own names from the next sweep, and lets go of the others. */
void recognition_keep_names(struct recognition *recognition);
void recognition_destroy(struct recognition *recognition);
