/* Time off the CPU, from switch-out to switch-in, by thread and by the stack that it left with. */
#pragma once

#include "report/report.h"
#include "report/stack_view.h"

struct offcpu_sum {
    struct identity who;
    const struct stack *stack;
    int64_t ns, inferred_ns;
    enum term term; /* only with `by_term` */
};

struct offcpu_options {
    bool user_threads, kernel_threads; /* only those */
    bool user_stacks, kernel_stacks;   /* only those */
    int64_t shortest_ns, longest_ns;   /* of one time off the CPU; the latter is 0 for no limit */
    int64_t state_mask; /* of the kernel's state bits; 0 for runnable, NO_VALUE for any */
    bool by_term;       /* queued, throttled and blocked time have rows of their own */
    bool by_line;       /* and so have stacks that differ only in lines */
    bool whole_threads; /* the scope's CPUs choose threads, and all the time of those counts */
    /* If it is set, this gets the sums as the report is finished, and there are no tables. */
    void (*take)(void *user, const struct offcpu_sum *sum);
    void *user;
};

struct offcpu_row {
    int64_t tid, pid;
    const char *comm;
    int64_t off_cpu_ns, inferred_ns;
    struct stack_view view;
};

enum { OFFCPU_STACKS, OFFCPU_NOTES };

extern const struct column offcpu_columns[];

/* Its rows are largest first. */
struct report *offcpu_report_create(const struct analysis_context *context,
                                    const struct offcpu_options *options);
