/* Takes a perf.data file's records into the backlog, a round at a time.
 *
 * perf empties each CPU's ring in turn, and marks the end of each such round. Nothing after a mark
 * is older than the newest record of the round before, so that much can be put in order and let go.
 */
#pragma once

#include "formats/perf/perf_order.h"
#include "formats/translator.h"

/* Zero it, then set the first five members, and start it. */
struct perf_intake {
    struct source *source;
    const struct translator *translator; /* what it knows already is not held */
    enum wanted_events wanted;
    bool wants_stacks;
    struct perf_stream stream;

    /* A profile's records are held even if they are not wanted. They bound the window, and all
     * commands must agree on that. */
    struct perf_backlog backlog;
    struct perf_order order;
    struct map comms;   /* a `struct text` by tid, from PERF_RECORD_COMM */
    int64_t newest_ns;  /* of all that were held, and so maybe damaged */
    int64_t skipped_ns; /* of the newest sample that was not */
    int64_t round_ns;
    int64_t safe_ns;      /* all that is older can be let go */
    int64_t settled_ns;   /* the same before the last round */
    int64_t held_ns;      /* of the last tracepoint that was held */
    int64_t unsettled_ns; /* of the newest that makes the translator forget something */
    int64_t unplaced;     /* events lost at no known time or CPU */
    bool has_rounds, ended;
    bool wants_off_cpu;

    /* The last sample of an event that has a twin. */
    const struct perf_layout *twin;
    int64_t twin_cpu;
    bytes twin_raw;
};

bool perf_intake_start(struct perf_intake *intake, struct error *error);
bool perf_intake_read_round(struct perf_intake *intake, struct error *error);
void perf_intake_free(struct perf_intake *intake);

/* Whether there is a profile, and it is wanted. */
bool perf_intake_reads_profile(const struct perf_intake *intake);
/* Whether the samples of --off-cpu are wanted, and no switches tell the same. */
bool perf_intake_reads_off_cpu(const struct perf_intake *intake);
/* Whether records about tasks and their mappings are of use. */
bool perf_intake_follows_tasks(const struct perf_intake *intake);
/* Counts a record as damaged, and warns of it. */
void perf_intake_note_unreadable(struct perf_intake *intake);
