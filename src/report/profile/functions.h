/* Samples summed by function or by source line, each share with its confidence interval. */
#pragma once

#include "analysis/profile/function.h"
#include "report/table.h"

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

/* Zero it, then set the first four members. */
struct functions {
    struct strpool *strings;
    const struct map *starts; /* for function_among() */
    bool by_line, with_callers;
    struct sample_sum all;
    VEC(struct function_row) rows;
    struct map numbers, calls;
    struct map by_frame; /* to the number of its row, plus 1 */
    size_t stacks;
};

extern const struct column function_columns[], line_columns[];

void functions_add(struct functions *functions, const struct stack *stack, struct sample_sum sum);
/* Largest first. Nothing can be added afterwards. */
struct table functions_finish(struct functions *functions);
void functions_free(struct functions *functions);
