/* From what the user asked of the profiler to an event and a rate that this machine allows. */
#pragma once

#include "base/error.h"
#include "base/strpool.h"
#include "event/sampled.h"

enum sampling_mode {
    SAMPLING_OFF,
    SAMPLING_BACKGROUND, /* a low rate, beside a trace that is wanted for something else */
    SAMPLING_PROFILE,
    SAMPLING_EXPERIMENT, /* as perf would: by thread where it can, and with no care for the limit */
};

struct sampling_request {
    enum sampling_mode mode;
    const char *event;         /* as typed; NULL for the default */
    int64_t frequency, period; /* 0 where not given */
    bool callers, lines;
    bool is_dense; /* in the background too, the default rate is that of a profile */
    bool idle;     /* the idle task is sampled too, for the softirqs on top of it */
};

struct sampling_plan {
    struct sampled_event sampled;
    uint32_t type;
    uint64_t config;
    double hz; /* only a guess for a fixed period of an event that does not follow time */
    /* The period is this divided by the rate. If it is 0, the kernel is given the rate itself. */
    double events_per_second;
    const char *note; /* on what was changed; or NULL */
};

/* Whether whatever runs gets a sample every few milliseconds. */
bool sampling_is_steady(const struct sampling_request *request);

struct feed;

/* An unprivileged user samples only user space, by thread and at a fixed rate. */
bool sampling_plan_make(struct sampling_plan *plan, const struct sampling_request *request,
                        struct feed *feed, bool is_unprivileged, struct error *error);
