/* What there is to say about each thread beyond its ledger: the lengths of its slices and waits,
 * who kept it waiting, and where it slept. */
#pragma once

#include "report/blame.h"

#define CLOSEUP_BUCKETS 32
#define CLOSEUP_RIVALS 8
#define CLOSEUP_STACKS 3

/* Whole episodes, in the buckets of cpudist: powers of two of microseconds. */
struct closeup_lengths {
    int64_t count, max_ns;
    struct closeup_bucket {
        uint32_t count, preempted;
    } buckets[CLOSEUP_BUCKETS];
};

/* The sleeps of one thread at one site. */
struct closeup_site {
    const char *reason, *call;
    const char *object; /* NULL unless all were on the same */
    int64_t blocked_ns, count;
    struct closeup_stack {
        const struct stack *stack; /* NULL after the last */
        int64_t ns, inferred_ns;
    } stacks[CLOSEUP_STACKS];
};

/* Lists have the largest first. */
struct closeup {
    int64_t serial;
    struct closeup_lengths *slices, *waits; /* NULL if there were none */
    VEC(struct blame_row) rivals;           /* the first CLOSEUP_RIVALS */
    VEC(struct closeup_site) sites;
};

typedef VEC(struct closeup) closeup_list;

struct report *closeup_report_create(const struct analysis_context *context);
/* Hands over those of the scope, once the interval has ended, with their texts in `strings`. */
closeup_list closeup_take(struct report *report, struct strpool *strings);
void closeup_free_list(closeup_list *list);

/* A copy of `text` in `strings`, or NULL for NULL. */
static inline const char *closeup_keep(struct strpool *strings, const char *text)
{
    return text ? strpool_add_text(strings, text) : NULL;
}
