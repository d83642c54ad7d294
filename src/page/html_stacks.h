/* The stacks in a page's description. Each is a list of numbers of frames, so that a frame with its
 * file and line is spelt once. A zeroed one is empty. */
#pragma once

#include <stdio.h>

#include "base/map.h"
#include "event/stack.h"

struct html_stacks {
    VEC(const struct stack *) list;
    struct map numbers;
};

/* Equal for stacks of which a page shows the same: their functions and lines. */
static inline uint64_t html_stack_key(const struct stack *stack)
{
    uint64_t key = stack_names_key(stack);
    stack_each (frame, stack)
        key = map_pair(key, frame->line);
    return key;
}

/* NO_VALUE for NULL. */
int64_t html_stacks_number(struct html_stacks *stacks, const struct stack *stack);
/* Writes a comma and the members `stacks` and `frames`. */
void html_stacks_put(FILE *out, const struct html_stacks *stacks);
void html_stacks_free(struct html_stacks *stacks);
