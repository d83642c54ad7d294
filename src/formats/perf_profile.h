/* A perf.data file as a profile: when samples came, and what bears on when they were due. */
#pragma once

#include "formats/perf_stream.h"

enum mark_kind {
    MARK_SAMPLE, /* `value` is its period, or 0 */
    MARK_THROTTLE,
    MARK_UNTHROTTLE,  /* `value` of both is the stream's id, which pairs them */
    MARK_LOST,        /* `value` records of any kind found the ring full */
    MARK_LOST_IN_ALL, /* the same losses again, as perf reads them from an event at the end */
    MARK_DROPPED,     /* `value` samples that the hardware dropped */
    MARK_IN,
    MARK_OUT, /* `value` of both is 1 if it is of a whole CPU */

    MARK_EXEC,
    MARK_EXIT,
    MARK_THREAD, /* it exists; without a `comm`, `value` is its parent's tid */
    MARK_OTHER,
};

struct mark {
    int64_t time_ns; /* 0 if it has none, as when perf made it up */
    uint64_t value, serial;
    const char *comm; /* the new name of `tid`, or NULL */
    enum mark_kind kind;
    int32_t tid, cpu, event; /* -1 where unknown; `event` is an index into the header's layouts */
};

/* A zeroed one is ready to be opened. */
struct perf_profile {
    struct source source; /* only its info and its strings */
    struct perf_stream stream;
};

/* `path` must outlive it. */
bool perf_profile_open(struct perf_profile *profile, const char *path, struct error *error);
/* Gives `take` each mark. Those that have a time come in its order. */
bool perf_profile_read(struct perf_profile *profile, void (*take)(void *, const struct mark *),
                       void *user, struct error *error);
/* After an open that succeeded. */
void perf_profile_close(struct perf_profile *profile);
