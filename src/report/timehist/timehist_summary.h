/* The sums that timehist ends with: by task, idle time by CPU, and under each CPU by call chain.
 *
 * As in perf, they are of what ended in a switch-out. Time of which an end was not seen is kept
 * apart, as open. With -I, a task's figures are those of the idle times that followed it. */
#pragma once

#include "base/paged_map.h"
#include "report/report.h"
#include "report/timehist/backtrace.h"
#include "report/timehist/timehist_options.h"

struct summary_task {
    struct paged_record record; /* by serial */
    int64_t tid, pid;
    const char *comm;
    int64_t parent, count;
    int64_t total_ns, min_ns, avg_ns, max_ns;
    double stddev_percent;
    int64_t migrations;
    int64_t sleep_ns, iowait_ns, preempt_ns, delay_ns;
    int64_t open_ns;

    int64_t whole_count, whole_ns; /* of the slices with both ends, wherever they began */
    double squares;
    bool is_heard, is_done;
};

struct summary_callchain {
    int64_t idle_ns, count;
    struct words stack;
    const char *label; /* says why there is no stack, or is NULL */
    const char *text;
};

struct summary_cpu {
    int64_t cpu, count, idle_ns, open_ns, unknown_ns;
    struct table callchains;

    int64_t busy_ns;
    VEC(struct summary_callchain) chains;
    struct map places; /* of each chain among them, plus 1 */
};

/* Where `summary_finish` puts things in a report. */
enum { SUMMARY_TASKS, SUMMARY_CPUS };
enum { TOTAL_TASKS, TOTAL_SWITCHES, TOTAL_TIME, TOTAL_WINDOW };

struct summary;

struct summary *summary_create(int64_t start_ns, const struct timehist_options *options);
void summary_destroy(struct summary *summary);

/* An idle time that followed the thread. */
void summary_add_follower(struct summary *summary, const struct thread *thread,
                          const struct episode *idle);
void summary_add_migration(struct summary *summary, const struct thread *thread);
/* A CPU's totals stay whole, so these three hear of what is not `selected` as well. */
void summary_add_slice(struct summary *summary, const struct episode *slice, bool selected);
void summary_add_idle(struct summary *summary, const struct episode *idle, bool selected);
void summary_add_callchain(struct summary *summary, const struct episode *idle, bool selected,
                           const struct backtrace *chain);
/* At its `thread_done`: takes the thread's last name. */
void summary_identify(struct summary *summary, const struct thread *thread);

void summary_finish(struct summary *summary, struct report *report, const struct period *period);
