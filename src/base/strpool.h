/* Interned strings: equal text gives the same pointer, valid until the pool is freed. A zeroed
 * pool is empty. */
#pragma once

#include "base/map.h"

struct strpool {
    struct map strings;
};

/* `text` need not be terminated. It ends at `length` or at its first NUL. */
const char *strpool_add(struct strpool *pool, const char *text, size_t length)
    __attribute__((returns_nonnull));
const char *strpool_add_text(struct strpool *pool, const char *text)
    __attribute__((returns_nonnull));
void strpool_free(struct strpool *pool);
