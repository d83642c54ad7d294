/* How long a thread's wake-ups or turns usually take, and its period if it has one. */
#pragma once

#include "analysis/periodic/rhythm.h"
#include "base/util.h"

/* With fewer, nothing is usual yet. */
#define LEAST_FOR_HABIT 16
#define HABIT_BINS 24

/* Lengths by their power of two, from a microsecond on. A zeroed one is empty. */
struct habit {
    uint64_t count;
    uint32_t bins[HABIT_BINS];
};

static inline size_t habit_bin(int64_t ns)
{
    return (size_t)min64(HABIT_BINS - 1, 63 - __builtin_clzll((uint64_t)ns >> 9 | 1));
}

static inline void habit_add(struct habit *habit, int64_t ns)
{
    habit->bins[habit_bin(ns)]++;
    habit->count++;
}

/* Nine in ten take less. It is up to twice too high. NO_VALUE if there are too few. */
int64_t habit_usual_ns(const struct habit *habit);
/* How many took about `ns` or longer; it counts some that took half of that. */
int64_t habit_count_from(const struct habit *habit, int64_t ns);

/* A cycle is a wake-up at home with the turn that follows, and its response is their sum. A zeroed
 * one is empty. */
struct cycles {
    struct rhythm rhythm;
    VEC(int64_t) early_ns; /* responses from before the period was known */
    int64_t period_ns;     /* 0 if there is none */
    int64_t count, overruns;
    int64_t worst_ns, worst_start_ns;
};

void cycles_add(struct cycles *cycles, int64_t start_ns, int64_t response_ns);
void cycles_free(struct cycles *cycles);
