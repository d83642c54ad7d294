/* A row for each switch-out, as perf sched timehist has. The rows are streamed. */
#pragma once

#include "report/report.h"
#include "report/timehist/backtrace.h"
#include "report/timehist/predecessors.h"
#include "report/timehist/timehist_options.h"

/* Those that --prio can name. A deadline task's is -1. */
#define TIMEHIST_PRIORITIES 140

enum timehist_kind { TIMEHIST_SWITCH, TIMEHIST_WAKEUP, TIMEHIST_MIGRATION };

/* The idle task has tid 0 and no name. A task that is not known has a tid of NO_VALUE. */
struct timehist_row {
    int64_t time_ns, cpu;
    const char *event;
    struct identity task, target, last;
    int64_t prio, prio_in;
    int64_t wait_ns, delay_ns, run_ns, premigration_ns;
    const char *state;
    int64_t from_cpu, to_cpu;
    struct words stack;

    enum timehist_kind kind;
    const char *stack_text;
    int cpu_count; /* of the machine, as far as is known by now */
};

extern const struct column timehist_columns[];

/* What the reports of one run share. With -I, its predecessors must be the view's companion. */
struct timehist_run {
    struct predecessors predecessors;
    struct backtraces backtraces;
    const struct timehist_options *options;
    bool priorities[TIMEHIST_PRIORITIES]; /* those that --prio lists */
    bool saw_priority;
};

/* `options` must outlive the run. It fails on a wrong option, and then has nothing to free. */
bool timehist_run_init(struct timehist_run *run, const struct timehist_options *options,
                       struct error *error);
void timehist_run_free(struct timehist_run *run);

struct report *timehist_report_create(const struct analysis_context *context,
                                      struct timehist_run *run);
