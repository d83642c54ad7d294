/* What every report has in common. A report lives for one interval: it is created, hears the
 * ledger's spans, is finished into tables, and is destroyed. It never prints. */
#pragma once

#include "analysis/analysis.h"
#include "report/table.h"

#define REPORT_TABLES 6

/* Implementations embed it first in a block from malloc. */
struct report {
    struct sink sink;
    struct analysis_context context;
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
                    const struct analysis_context *context) __attribute__((returns_nonnull));
/* For an interval of which nothing is to be reported. */
struct report *report_create_empty(const struct analysis_context *context);
void report_destroy(struct report *report);

static inline void report_stream(const struct report *report, const void *row)
{
    report->context.outlet.put(report->context.outlet.user, row);
}

/* `value` if the source has any of `sights`, otherwise NO_VALUE. */
static inline int64_t report_if_seen(const struct report *report, unsigned capabilities,
                                     int64_t value)
{
    return report->context.info->sees & capabilities ? value : NO_VALUE;
}

/* The part of an episode that lies after the start of the interval. */
static inline int64_t report_inside_ns(const struct episode *episode, int64_t start_ns)
{
    return max64(0, episode->end_ns - max64(episode->start_ns, start_ns));
}
