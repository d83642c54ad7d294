/* All of each thread's wall time by stack: its time on a CPU shared out among its samples, and its
 * time off one by the stacks that it left with. */
#pragma once

#include "report/profile/profile.h"

struct wall_symbol {
    struct function function;
    const char *state;
    int64_t samples, time_ns, wall_ns;
};

struct wall_stack {
    int64_t tid, pid;
    const char *comm, *state;
    int64_t time_ns, inferred_ns;
    struct stack_view view;
    const struct stack *stack;
    enum term term;
};

enum { WALL_SYMBOLS, WALL_STACKS, WALL_THREADS, WALL_NOTES };

/* Its annex is the audit. Only the time on the scope's CPUs counts, and the time off a CPU after
 * leaving them. */
struct report *wall_report_create(const struct analysis_context *context);

/* The same for an export, with the totals of the threads report: the CPUs only choose the threads.
 * Stacks that differ only in lines keep their own rows. It has no table of threads. */
struct report *wall_report_create_whole(const struct analysis_context *context);
