/* Blocked time by wait site, each with its stacks, what it waits on, and its chain. */
#pragma once

#include "analysis/waits/thread_history.h"
#include "report/goroutines.h"
#include "report/links.h"
#include "report/report.h"
#include "report/stack_view.h"

struct stack_row {
    int64_t blocked_ns, inferred_ns;
    struct stack_view view;
};

struct object_row {
    const char *name, *address;
    int64_t blocked_ns;
};

struct outcome_row {
    const char *reason;
    double share;
};

/* Sites are listed from the last of these to the first. */
enum harm {
    HARM_HOUSEKEEPING, /* a run time's own threads */
    HARM_NONE,         /* threads that have nothing to do */
    HARM_FOR_ANOTHER,  /* a wait for another thread, which may be for work */
    HARM_IN_WORK,      /* its functions say that it is in the middle of work */
    HARM_HELD_UP,      /* by a lock, a disk or memory */
};

struct site_row {
    const char *reason, *comm, *call, *object, *address;
    int64_t pid;
    int64_t blocked_ns, open_ns, count, waiters;
    double threads, per_second;
    int64_t p99_ns, max_ns;
    int64_t inferred_ns, no_stack_ns, object_count;
    struct stack_view view; /* of the stack with the most time */
    struct table chain, outcomes, stacks, objects;

    const struct place *place; /* of the largest of its sites */
    const struct link *link;   /* may be NULL */
    enum reason code;
    enum harm harm;
    bool kernel;
    double sort_value;
    double outcome_shares[OUTCOMES];
};

enum { WAITS_SITES, WAITS_NOTES, WAITS_GOROUTINES };

extern const struct column waits_columns[];

struct waits_options {
    const struct column *sort; /* largest first; NULL for the most harmful first */
    unsigned reasons;          /* a bit for each that is listed; 0 for all */
    size_t limit;              /* 0 for all */
};

/* The column that `name` means, if sites can be sorted by it; otherwise NULL. */
const struct column *waits_sort_column(const char *name);

/* With a NULL `thread_history` it keeps one of its own. */
struct report *waits_report_create(const struct analysis_context *context,
                                   struct thread_history *thread_history,
                                   const struct waits_options *options);

/* Of the scope's waits at a site; NULL if there were none. */
const struct site_sum *waits_sum(const struct report *report, const struct place *place);
const struct goroutine_sums *waits_goroutines(const struct report *report);
/* Its children are the sites where the scope's chains start. */
const struct link *waits_chains(const struct report *report);
