/* Samples summed by function or by source line, each share with its confidence interval. */
#pragma once

#include "event/stack.h"
#include "report/table.h"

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

struct caller_row {
    struct function function;
    int64_t samples;
    double share;
};

struct function_row {
    struct function function;
    const char *line;
    int64_t samples, total_samples;
    double share, share_low, share_high, total_share;
    struct table callers;

    VEC(struct caller_row) caller_rows;
    size_t last_stack; /* so that a recursive function counts once in each */
};

/* Zero it, then set the first three members. */
struct functions {
    struct strpool *strings;
    bool by_line, with_callers;
    struct sample_sum all;
    VEC(struct function_row) rows;
    struct map numbers, calls;
    size_t stacks;
};

extern const struct column function_columns[], line_columns[];

/* Where there is no symbol to go by, all of an image is one function. `frame` may be NULL. */
struct function function_of(const struct frame *frame, struct strpool *strings);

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

void functions_add(struct functions *functions, const frame_list *frames, struct sample_sum sum);
/* Largest first. Nothing can be added afterwards. */
struct table functions_finish(struct functions *functions);
void functions_free(struct functions *functions);
