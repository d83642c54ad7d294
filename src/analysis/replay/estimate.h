/* What a scenario would gain: the trace's excerpts are replayed with it and without it. */
#pragma once

#include "analysis/bound.h"
#include "analysis/replay/scenario.h"
#include "analysis/replay/script_store.h"

/* Set the first three members. */
struct replayer {
    const struct graph *graph;
    struct span_log *log;
    struct cpu_numbers cpus;
    struct script_store scripts;
    bool is_too_costly; /* a replay was given up, so no more are tried */
};

struct estimate {
    /* False if the targets did nothing to replay, or that is too costly; the rest is then unset. */
    bool has_run;
    double speedup, low,
        high;            /* 0 if the changed replay never ends; not finite if it takes no time */
    double replay_error; /* of the replay without it, as a share of the trace's time */
    /* For targets that wait for work: their time for a piece of it, before over after. Or NAN. */
    double latency;
    enum bound next_limit;
    const struct thread_activity *next_thread; /* of BOUND_SERIAL; may be NULL */
};

struct estimate replayer_estimate(struct replayer *replayer, const struct scenario *scenario);
void replayer_free(struct replayer *replayer);
