/* A load that bursts at intervals, and what accounts for it. spike_search.c finds them,
 * spike_cause.c explains them, and periodic_spike.c puts them in words. */
#pragma once

#include "diagnosis/detectors/contrast.h"
#include "diagnosis/detectors/detector.h"

/* What the bursts were seen in. Of spikes with one cause, the earliest kind here is reported. */
enum spike_load {
    SPIKE_PROCESS,
    SPIKE_DEMAND, /* a process's time on a CPU and queued: on a full machine it gets little more */
    SPIKE_IRQ,
    SPIKE_QUEUE,
    SPIKE_CPU,
    SPIKE_FIGURE,
};

enum spike_cause { CAUSE_WORK, CAUSE_INTERRUPTS, CAUSE_ALIASING, CAUSE_UNEXPLAINED };

/* Some threads of one program. */
struct thread_group {
    const struct thread_set *lead; /* whose time rises most; NULL if there is no such group */
    const char *name;              /* that they share, or NULL */
    const char
        *script; /* if they are short-lived: the one that most of their time is under, or NULL */
    bool is_one_thread, is_one_process;
    struct levels levels;
};

struct spike {
    enum spike_load load;
    const struct track *track; /* one of those that make up the load */
    struct bursts bursts;
    struct levels levels;
    int64_t burst_ns; /* all of them together */

    enum spike_cause cause;
    struct thread_group culprit;
    struct thread_group victim; /* queued, or interrupted if that is the cause */
    const struct irq *irq;
    struct levels irq_levels;
    struct leader work, function;
    const char *caller;   /* of the function, if that is not the program's own */
    struct levels traced; /* what the CPU really did, beside a false figure */
};

typedef VEC(struct spike) spike_list;

static inline int64_t spike_excess_ns(const struct spike *spike, struct levels levels)
{
    return (int64_t)(levels_rise(levels) * (double)spike->burst_ns + 0.5);
}

/* Each cause once. The caller frees the list, and each spike's bursts. */
spike_list spikes_search(const struct diagnosis_input *input);

/* Fills in all that follows the bursts. False if they are not what they seem: the same demand that
 * was served unevenly, or that moved from one CPU or program to another. */
bool spike_explain(struct spike *spike, const struct diagnosis_input *input,
                   const track_list *load);
