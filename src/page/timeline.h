/* The report behind `view`: the ledger's spans themselves, cut at each interrupt's edges so that
 * every interval has one term, and its episodes and a profile's samples as points. Whoever reads
 * them needs only to add. */
#pragma once

#include "page/timeline_irqs.h"
#include "page/timeline_log.h"
#include "page/timeline_states.h"
#include "page/timeline_tracks.h"
#include "symbol/symbols.h"

enum { TIMELINE_TRACK_TABLES = 0, TIMELINE_STATE_TABLES = 2, TIMELINE_TABLES = 4 };

struct timeline_options {
    struct report *findings; /* the timeline owns it, and finishes it with itself */
    bool (*admits)(const struct analysis_context *context, const struct mark *sample);
    const struct symbol_options *symbols; /* for the command that gives more detail */
    int64_t limit; /* with more switches, interrupts and samples, it keeps only an overview */
};

struct timeline {
    struct report report;
    struct timeline_options options;
    struct timeline_log *log; /* reading it pages, even in a finished timeline */
    struct timeline_states states;
    struct timeline_tracks tracks;
    /* By CPU: its interrupts wait for its span, which alone tells whose time they took. */
    struct timeline_irqs irqs;
    int64_t count;    /* towards the limit */
    int64_t point_ns; /* of the latest */
    struct table tables[TIMELINE_TABLES];
};

struct report *timeline_report_create(const struct analysis_context *context,
                                      const struct timeline_options *options);

/* The entries of a finished timeline, but for those of threads outside the scope that only slept.
 * Those of a track are in time order, and so are the points. False after the last. */
bool timeline_next(const struct timeline *timeline, struct timeline_position *position,
                   struct timeline_entry *entry);
