/* The code that stacks have been in. V8 frees and moves code, so what is kept is checked against
 * the process, about once for each batch of stacks. A zeroed cache is empty. */
#pragma once

#include "symbol/runtimes/v8/code.h"

struct v8_code_cache {
    VEC(struct v8_code *) codes; /* in order, and disjoint */
    struct v8_scripts scripts;
    struct map misses; /* when no code was found, by address */
    size_t bytes;      /* that it has taken since it was empty */
};

/* Each gives NULL if there is none. It is valid until the next call. */
struct v8_code *v8_cached_code(const struct v8_heap *heap, struct v8_code_cache *cache,
                               uint64_t address);
struct v8_code *v8_cached_bytecode(const struct v8_heap *heap, struct v8_code_cache *cache,
                                   uint64_t bytecode);
/* As v8_code_frames(), or NULL if the function is not known, and the clues do not tell it. */
const struct stack *v8_cached_frames(const struct v8_heap *heap, struct v8_code_cache *cache,
                                     struct v8_code *code, struct v8_clues clues, int64_t offset,
                                     bool is_return);
void v8_code_cache_free(struct v8_code_cache *cache);
