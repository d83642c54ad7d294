/* The runs and sleeps that a replay needs. A short trace is kept whole. Of a long one it keeps a
 * few stretches, each of which stands for others too, so memory and the replay's time are bounded.
 */
#pragma once

#include "analysis/waits/thread_history.h"
#include "base/paged.h"

enum sleep_end { ENDED_BY_NOTHING, ENDED_BY_THREAD, ENDED_BY_TIMER, ENDED_FROM_OUTSIDE };

#define NO_PLACE UINT32_MAX

/* Time in a run queue is what lies between two of a thread's. Threads go by their serials. */
struct logged_span {
    int64_t start_ns, end_ns;
    uint32_t thread, waker;
    uint32_t place; /* the index of a sleep's, or NO_PLACE */
    int16_t cpu;
    uint8_t term, ending;
};

struct logged_sample {
    int64_t time_ns;
    uint32_t thread;
    const struct stack *stack;
};

struct excerpt {
    int64_t start_ns, end_ns;
    int64_t stands_for_ns; /* of the trace, its own length included */
};

struct span_log {
    VEC(struct excerpt) excerpts; /* in order */
    struct paged spans;           /* of logged_span; those of one thread are in order */
    VEC(struct logged_sample) samples;
};

/* `thread_history` must be the older. */
struct analysis *span_log_create(const struct analysis_context *context,
                                 const struct thread_history *thread_history);
/* Once it is finished: the excerpts in which to answer so many questions. */
struct span_log *span_log_choose(struct analysis *analysis, size_t questions);
