/* A sampled profile of one event, with its audit. */
#pragma once

#include "report/audit/audit.h"
#include "report/profile/functions.h"
#include "report/stack_view.h"

struct profile_options {
    const char *event; /* of a file's; NULL for its first that has samples */
    bool callers, lines;
    int64_t cpu_time_ns; /* for the audit */
};

struct profile_stack {
    const char *comm;
    int64_t samples, weighted;
    double share;
    struct stack_view view;

    const struct stack *stack;
    int32_t event;
    struct sample_sum sum;
};

typedef VEC(struct profile_stack) profile_stacks;

/* Without lines, the functions come first too. */
enum { PROFILE_MAIN, PROFILE_BESIDE_LINES, PROFILE_STACKS, PROFILE_NOTES };

struct profile {
    struct report report;
    struct profile_options options;
    struct report *audit;
    const struct audit_event *event; /* NULL if the source has none */

    profile_stacks stacks_by_line;
    profile_stacks stacks; /* those that differ only in lines are one, with the largest's lines */
    struct map numbers, starts;
    struct stack_reader reader;
    struct functions functions, lines;
};

/* The report is a `struct profile`. */
struct report *profile_report_create(const struct analysis_context *context,
                                     const struct profile_options *options);

static inline const struct profile *profile_of(const struct report *report)
{
    return (const struct profile *)report;
}
