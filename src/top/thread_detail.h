/* What there is to say about each thread beyond its ledger: the lengths of its slices and waits,
 * who kept it waiting, and where it slept. */
#pragma once

#include "report/blame.h"

#define THREAD_DETAIL_BUCKETS 32
#define THREAD_DETAIL_PREEMPTORS 8
#define THREAD_DETAIL_STACKS 3

/* Whole episodes, in the buckets of cpudist: powers of two of microseconds. */
struct thread_detail_lengths {
    int64_t count, max_ns;
    struct thread_detail_bucket {
        uint32_t count, preempted;
    } buckets[THREAD_DETAIL_BUCKETS];
};

/* The sleeps of one thread at one site. */
struct thread_detail_site {
    const char *reason, *call;
    const char *object; /* NULL unless all were on the same */
    int64_t blocked_ns, count;
    struct thread_detail_stack {
        const struct stack *stack; /* NULL after the last */
        int64_t ns, inferred_ns;
    } stacks[THREAD_DETAIL_STACKS];
};

/* Lists have the largest first. */
struct thread_detail {
    int64_t serial;
    struct thread_detail_lengths *slices, *waits; /* NULL if there were none */
    VEC(struct blame_row) preemptors;             /* the first THREAD_DETAIL_PREEMPTORS */
    VEC(struct thread_detail_site) sites;
};

typedef VEC(struct thread_detail) thread_detail_list;

struct report *thread_detail_report_create(const struct analysis_context *context);
/* Hands over those of the scope, once the interval has ended, with their texts in `strings`. */
thread_detail_list thread_detail_take(struct report *report, struct strpool *strings);
void thread_detail_free_list(thread_detail_list *list);

/* A copy of `text` in `strings`, or NULL for NULL. */
static inline const char *thread_detail_keep(struct strpool *strings, const char *text)
{
    return text ? strpool_add_text(strings, text) : NULL;
}
