/* What every report has in common. A report lives for one interval: it is created, hears the
 * ledger's spans, is finished into tables, and is destroyed. It never prints. */
#pragma once

#include "analysis/scope.h"
#include "ledger/ledger.h"
#include "report/table.h"

/* Takes the rows of a report that has too many to keep. A row holds only during the call. */
struct outlet {
    void (*put)(void *user, const void *row);
    void *user;
};

struct report_context {
    struct outlet outlet;
    struct sink *companion; /* the view's, which has heard each event just before the report */
    int cpu_count;          /* as far as the start of the trace tells */
    struct ledger *ledger;
    const struct source_info *info;
    struct scope *scope;
    const char *recording; /* a file that holds this trace, for suggested commands; or NULL */
    int64_t start_ns;      /* of the interval */
    /* The traced program's command line, or NULL. A page or an export is made to be passed on, and
     * an argument may be a password, so there it is only the program's name. */
    const char *command;
    bool is_passed_on;
};

struct period {
    int64_t start_ns, end_ns;
    int64_t window_ns; /* the start of the source's window, from which `+` times count */
    bool partial;      /* it is not the whole window */
    struct tally tally;
};

#define REPORT_TABLES 4

/* Implementations embed it first in a block from malloc. */
struct report {
    struct sink sink;
    struct report_context context;
    void (*finish)(struct report *report, const struct period *period);
    void (*release)(struct report *report); /* what the implementation holds; may be NULL */

    /* The key and the columns of the rows that go to the outlet, if the report has such. */
    struct table stream;

    /* Set by `finish`. The stream, or else the first table, is the only one in CSV. */
    struct table tables[REPORT_TABLES];
    const char *facts_key; /* of a report that is one object instead */
    facts facts;
    facts members; /* beside the tables, in JSON */
    const char *annex_key;
    const struct report
        *annex; /* a part, with members, whose result stands under that key; or NULL */
};

/* A zeroed block of `size` bytes that starts with `prototype`, attached to the ledger. */
void *report_create(size_t size, const struct report *prototype,
                    const struct report_context *context) __attribute__((returns_nonnull));
/* For an interval of which nothing is to be reported. */
struct report *report_create_empty(const struct report_context *context);
void report_destroy(struct report *report);

static inline void report_stream(const struct report *report, const void *row)
{
    report->context.outlet.put(report->context.outlet.user, row);
}

/* `value` if the source has any of `sights`, otherwise NO_VALUE. */
static inline int64_t report_if_seen(const struct report *report, unsigned sights, int64_t value)
{
    return report->context.info->sees & sights ? value : NO_VALUE;
}

/* A perf.data file counts its own records, tracepoints included, but only as a whole. */
static inline int64_t report_samples(const struct source_info *info, const struct period *period)
{
    return max64(period->tally.marks[MARK_SAMPLE], period->partial ? 0 : info->samples);
}

static inline int64_t report_throttles(const struct source_info *info, const struct period *period)
{
    return max64(period->tally.marks[MARK_THROTTLE], period->partial ? 0 : info->throttles);
}

/* The part of an episode that lies after the start of the interval. */
static inline int64_t report_inside_ns(const struct episode *episode, int64_t start_ns)
{
    return max64(0, episode->end_ns - max64(episode->start_ns, start_ns));
}

/* Who a thread was, for a row that outlives it. */
struct identity {
    int64_t tid, pid;
    const char *comm;
};

struct identity report_identify(const struct thread *thread);
/* The cgroup that says most about it, or NULL. */
const char *report_cgroup(const struct thread *thread);

/* Its process's name, or its own if the source has no processes. */
static inline const char *report_program(const struct thread *thread)
{
    return thread->process && thread->process->name ? thread->process->name : thread->name;
}
