/* Sums the readings of the goroutines of the scope's Go programs. Each reading stands for the time
 * since the one before, so these are estimates, and no part of the ledger's own sums. */
#pragma once

#include "analysis/analysis.h"

/* Follows a number of goroutines from one reading to the next. */
struct goroutine_count {
    uint64_t key;
    int64_t reading, now;
    int64_t usual; /* the number that the most readings before that one found */
};

/* The goroutines of a process that have one stack, state and object. */
struct goroutine_sum {
    const struct stack *stack;
    enum goroutine_state state;
    int64_t object; /* as in EVENT_GOROUTINES */
    int64_t ns;
    int64_t found_ns; /* for which the readings stand that found any */
    int64_t ended;    /* waits that one reading saw, and the next did not */
    int64_t capacity; /* of the channel from which they receive, if several do; or 0 */
    struct goroutine_count count;
};

/* A lock, a channel that takes no more, a pool, or a receive that may be from one. */
struct goroutine_queue {
    uint64_t key;
    int64_t readings; /* in which it had waiters */
    struct goroutine_count count;
    int64_t first_ns, last_ns;
};

struct goroutine_process {
    struct identity who; /* its `comm` is the program's name */
    uint64_t serial;     /* of one of its threads */
    int64_t readings, covered_ns;
    int64_t span_ns; /* that the latest reading stands for */
    int64_t stride;  /* the least count: of very many goroutines, each that is read is several */
    VEC(struct goroutine_sum) sums;
    VEC(struct goroutine_queue) queues;
    struct map sum_numbers, queue_numbers;
    struct map alike; /* a count's key and a number, to the readings that found so many */
};

/* A zeroed one is empty. */
struct goroutine_sums {
    VEC(struct goroutine_process) processes;
    struct map numbers;
};

void goroutine_sums_add(struct goroutine_sums *sums, const struct analysis_context *context,
                        const struct goroutine_sample *sample);
void goroutine_sums_free(struct goroutine_sums *sums);

/* That of the queue in which they wait; 0 if they are in none that is known. */
uint64_t goroutine_queue_key(const struct goroutine_sum *sum);
const char *goroutine_state_name(enum goroutine_state state);

/* The number that two thirds of the readings found, or 0 if they agree on none. */
int64_t goroutine_steady_count(const struct goroutine_process *process,
                               const struct goroutine_count *count);

static inline bool goroutine_receives(const struct goroutine_sum *sum)
{
    return sum->state == GOROUTINE_RECEIVE || sum->state == GOROUTINE_SELECT;
}

/* How many goroutines that time is, on average. */
static inline double goroutine_average(const struct goroutine_process *process, int64_t ns)
{
    return ratio(ns, process->covered_ns);
}

/* How many of them a reading saw, on average, if it saw any. */
static inline double goroutines_at_once(const struct goroutine_process *process,
                                        const struct goroutine_sum *sum)
{
    return ratio(sum->ns / max64(1, process->stride), sum->found_ns);
}

static inline void goroutine_add_ns(int64_t *sum_ns, int64_t ns)
{
    *sum_ns = min64(EVENT_MAX_TIME_NS, *sum_ns + ns);
}
