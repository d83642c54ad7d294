#include "analysis/stalls/habit.h"

#include <math.h>

/* The period is worked out anew at each power of two from here on. */
#define FIRST_PERIOD_AT 32
#define MOST_EARLY 1024

int64_t habit_usual_ns(const struct habit *habit)
{
    if (habit->count < LEAST_FOR_HABIT)
        return NO_VALUE;
    uint64_t total = 0, longer = 0;
    for (size_t bin = 0; bin < HABIT_BINS; bin++)
        total += habit->bins[bin];
    size_t bin = HABIT_BINS - 1;
    while (bin && 10 * (longer += habit->bins[bin]) <= total)
        bin--;
    return INT64_C(1024) << bin;
}

int64_t habit_count_from(const struct habit *habit, int64_t ns)
{
    int64_t count = 0;
    for (size_t bin = habit_bin(ns); bin < HABIT_BINS; bin++)
        count += habit->bins[bin];
    return count;
}

static void find_period(struct cycles *cycles)
{
    cycles->period_ns = llround(rhythm_period_ns(&cycles->rhythm));
    if (!cycles->period_ns)
        return;
    vec_each (response_ns, &cycles->early_ns)
        cycles->overruns += *response_ns > cycles->period_ns;
    vec_free(&cycles->early_ns);
}

void cycles_add(struct cycles *cycles, int64_t start_ns, int64_t response_ns)
{
    rhythm_add(&cycles->rhythm, start_ns);
    if (response_ns > cycles->worst_ns) {
        cycles->worst_ns = response_ns;
        cycles->worst_start_ns = start_ns;
    }
    if (cycles->period_ns)
        cycles->overruns += response_ns > cycles->period_ns;
    else if (cycles->early_ns.count < MOST_EARLY)
        vec_push(&cycles->early_ns, response_ns);
    cycles->count++;
    if (cycles->count >= FIRST_PERIOD_AT && !(cycles->count & (cycles->count - 1)))
        find_period(cycles);
}

void cycles_free(struct cycles *cycles)
{
    rhythm_free(&cycles->rhythm);
    vec_free(&cycles->early_ns);
}
