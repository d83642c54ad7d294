/* Stacks as perf sched shows them: a few frames, without the scheduler's own. Each distinct stack
 * is described once. */
#pragma once

#include "event/stack.h"
#include "report/table.h"

/* Stacks that look the same once they are cut short share one. */
struct backtrace {
    VEC(const char *) labels; /* innermost first */
    const char *text;         /* the same, with arrows between */
};

/* Zero it, then set `most_frames`. */
struct backtraces {
    size_t most_frames;
    struct strpool strings;
    struct map by_stack, by_text;
    VEC(const char *) notes; /* on frames without names; each is there once */
};

/* NULL if the stack, which may be NULL, has no frame to show. */
const struct backtrace *backtraces_get(struct backtraces *traces, const struct stack *stack);
void backtraces_free(struct backtraces *traces);

static inline struct words backtrace_words(const struct backtrace *trace)
{
    return trace ? (struct words){trace->labels.items, trace->labels.count} : (struct words){0};
}
