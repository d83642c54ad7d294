/* The function that a sample counts for, and sums of samples. */
#pragma once

#include "base/util.h"
#include "event/stack.h"

struct sample_sum {
    int64_t count;
    double weight, squares; /* of the periods */
};

/* A period of 0 is unknown, and weighs as any other such. */
static inline struct sample_sum sample_sum_of(int64_t period)
{
    double weight = (double)max64(1, period);
    return (struct sample_sum){1, weight, weight * weight};
}

static inline void sample_sum_add(struct sample_sum *sum, struct sample_sum more)
{
    *sum = (struct sample_sum){sum->count + more.count, sum->weight + more.weight,
                               sum->squares + more.squares};
}

/* How many samples of equal weight would tell as much. */
static inline double sample_sum_worth(const struct sample_sum *sum)
{
    return sum->count ? sum->weight * sum->weight / sum->squares : 0;
}

#define NO_SYMBOLS "(no symbols)"

struct function {
    const char *symbol, *image, *path;
    int64_t address; /* of its start in the image, if it has a symbol; or NO_VALUE */
    enum flaw flaw;  /* why it has no symbol */
    bool kernel;
};

/* Where there is no symbol to go by, all of an image is one function. `frame` may be NULL. */
struct function function_of(const struct frame *frame, struct strpool *strings);

/* Learns where the stack's functions start. */
void function_add_starts(struct map *starts, const struct stack *stack);
/* As function_of(), but an inlined copy is the function of its name in `starts`, if that is one. */
struct function function_among(const struct map *starts, const struct frame *frame,
                               struct strpool *strings);

static inline uint64_t function_key(const struct function *function)
{
    return map_pair(map_pair((uintptr_t)function->symbol, (uintptr_t)function->path),
                    (uint64_t)function->address);
}

/* Its symbol, or its image if it stands for all of that. */
static inline const char *function_name(const struct function *function)
{
    return strcmp(function->symbol, NO_SYMBOLS) == 0 && function->image ? function->image
                                                                        : function->symbol;
}
