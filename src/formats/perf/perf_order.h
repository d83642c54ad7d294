/* Finds the damaged times among what the backlog holds, and drops their events. A run is in order,
 * so only its ends can be wrong, and nothing is done for the records between them. */
#pragma once

#include "formats/perf/perf_backlog.h"
#include "formats/perf/perf_stream.h"
#include "formats/time_check.h"

/* A tracepoint that waits for later ones of its CPU to bear its time out. */
struct perf_suspect {
    struct waiting *waiting;
    int64_t time_ns;
};

struct perf_cpu_order {
    struct time_check check;
    VEC(struct perf_suspect) suspects;
    size_t carried; /* of those, the ones from earlier rounds */
    int64_t last_ns;
    bool is_seen;
};

/* Zero it, then set the first two members. */
struct perf_order {
    struct perf_stream *stream;
    struct perf_backlog *backlog;
    VEC(struct perf_cpu_order) cpus;
    int64_t recent_ns[2];
    int64_t count;
    /* These have a record beyond them, so that no one damaged time can move them. 0 until known. */
    int64_t oldest_ns, newest_ns;
    int64_t reached_ns;  /* the newest of the last round alone */
    int64_t released_ns; /* what is older has left the backlog */
    int64_t unplaced;    /* dropped events for which no CPU has been given a loss */
    bool has_started;
};

/* After each round. */
void perf_order_take_round(struct perf_order *order);
/* Before all that is older than `limit_ns` leaves the backlog; INT64_MAX at the end. */
void perf_order_settle(struct perf_order *order, int64_t limit_ns);
/* For a file that ends early: what each CPU did after its last event is lost. */
void perf_order_end_early(struct perf_order *order);
void perf_order_free(struct perf_order *order);
