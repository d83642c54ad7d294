/* Stacks as perf sched shows them: a few frames, without the scheduler's own. Each distinct stack
 * is parsed once. */
#pragma once

#include "base/strpool.h"
#include "report/table.h"

/* Stacks that look the same once they are cut short share one. */
struct callchain {
    VEC(const char *) labels; /* innermost first */
    const char *text;         /* the same, with arrows between */
};

/* Zero it, then set `most_frames`. */
struct callchains {
    size_t most_frames;
    struct strpool strings;
    struct map by_stack, by_text;
    VEC(const char *) notes; /* on frames without names; each is there once */
};

/* NULL if the stack, which may be NULL, has no frame to show. */
const struct callchain *callchains_get(struct callchains *chains, const char *stack);
void callchains_free(struct callchains *chains);

static inline struct words callchain_words(const struct callchain *chain)
{
    return chain ? (struct words){chain->labels.items, chain->labels.count} : (struct words){0};
}
