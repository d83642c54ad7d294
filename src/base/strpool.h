/* Interned strings: equal text gives the same pointer, valid until the pool is freed or swept.
 * A zeroed pool is empty. */
#pragma once

#include "base/map.h"

struct strpool {
    struct map strings;
    struct map kept, pinned; /* by address */
};

/* `text` need not be terminated. It ends at `length` or at its first NUL. */
const char *strpool_add(struct strpool *pool, const char *text, size_t length)
    __attribute__((returns_nonnull));
const char *strpool_add_text(struct strpool *pool, const char *text)
    __attribute__((returns_nonnull));
void strpool_free(struct strpool *pool);

/* Spares `text` from the next sweep. Any pointer is accepted. */
void strpool_keep(struct strpool *pool, const char *text);
/* Spares all that it has now from every sweep. */
void strpool_pin_all(struct strpool *pool);
/* Frees the rest. */
void strpool_sweep(struct strpool *pool);
