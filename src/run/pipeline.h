/* Feeds batches to the ledger, and cuts the stream into the intervals that reports are about. */
#pragma once

#include "report/report.h"
#include "run/range.h"

struct schedule {
    struct range_option range;
    int64_t duration_ns; /* 0 for no limit */
    int64_t interval_ns; /* 0 for one result */
};

/* What is done with the intervals. */
struct pipeline_hooks {
    bool (*window)(void *user, struct error *error); /* the window opens */
    void (*begin)(void *user, int64_t start_ns);     /* attach sinks now */
    bool (*end)(void *user, const struct period *period, bool last, struct error *error);
    void *user;
    /* Shown each event of the range once the ledger has had it; may be NULL. */
    void (*fed)(void *user, const struct event *event);
};

/* Zero it, then set the first four members. */
struct pipeline {
    const struct source_info *info;
    struct ledger *ledger;
    struct schedule schedule;
    struct pipeline_hooks hooks;
    bool reads_ahead; /* past the end of the range, for ledger_confirm */

    bool in_window, in_range;
    bool confirming; /* the range has ended, and we read ahead */
    bool done;       /* the rest of the input is of no interest */
    int64_t window_ns, start_ns, stop_ns;
    int64_t edge_ns; /* where the next cut falls */
};

bool pipeline_feed(struct pipeline *pipeline, const struct batch *batch, struct error *error);
/* Ends the last interval at `end_ns`, unless it is done. */
bool pipeline_finish(struct pipeline *pipeline, int64_t end_ns, struct error *error);
