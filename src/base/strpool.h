/* Interned strings: equal text gives the same pointer, valid until the pool is freed or swept.
 * A zeroed pool is empty. */
#pragma once

#include "base/map.h"

struct strpool {
    struct map strings, records;
    struct map kept, pinned; /* by address */
};

/* `text` need not be terminated. It ends at `length` or at its first NUL. */
const char *strpool_add(struct strpool *pool, const char *text, size_t length)
    __attribute__((returns_nonnull));
const char *strpool_add_text(struct strpool *pool, const char *text)
    __attribute__((returns_nonnull));
/* The same for a struct, which is known by its bytes. While it is spared from a sweep, so is all in
 * the pool that it points to. */
const void *strpool_add_record(struct strpool *pool, const void *data, size_t size)
    __attribute__((returns_nonnull));
void strpool_free(struct strpool *pool);

/* Spares a string or a record from the next sweep. Any pointer is accepted. */
void strpool_keep(struct strpool *pool, const void *pointer);
/* Spares all that it has now from every sweep. */
void strpool_pin_all(struct strpool *pool);
/* Frees the rest. */
void strpool_sweep(struct strpool *pool);
