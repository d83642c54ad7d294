/* The flight recorder: a session that keeps its last seconds in a ring, and has them saved when a
 * trigger fires. */
#pragma once

#include "run/metrics_file.h"
#include "run/saver.h"
#include "run/session.h"

struct watch_options {
    struct triggers triggers;
    int64_t keep_ns, after_ns; /* of the trace, before and after an alarm */
    int64_t cooldown_ns;       /* from an alarm that is saved to the next */
    int64_t ring_bytes;
    struct saver_options saver;
    struct metrics_file *metrics; /* or NULL */
    void (*started)(void *user);  /* with the saver's `user` */
};

struct watch_result {
    int64_t watched_ns;
    int64_t saved, failed, passed_over;
    int64_t lost_events;
};

/* The session needs an interval, over which findings are judged. A save that fails is no failure of
 * the run, but is counted. */
bool watch_run(const struct watch_options *options, const struct session_options *session,
               struct watch_result *result, struct error *error);
