/* The state of the live source, and the part of it that keeps to the present: it takes the readings
 * and the task snapshots, and opens and closes the window. It gets a turn between any two batches,
 * however far behind those are. */
#pragma once

#include "capture/backend.h"
#include "capture/inspect/inspector.h"
#include "capture/mapping_poll.h"
#include "capture/perf/mappings.h"
#include "capture/proc/ended_tasks.h"
#include "capture/proc/proc_poller.h"
#include "capture/profiler/profiler.h"
#include "capture/resolver.h"

/* Of the capture. Once it is closed, only the analysis goes on. */
enum stage { STAGE_TASK_SNAPSHOT, STAGE_OPENING, STAGE_OPEN, STAGE_CLOSING, STAGE_CLOSED };

struct live {
    struct source source;
    struct live_options options;
    struct feed feed;
    struct backend *backend;
    struct proc_poller poller;
    struct profiler *profiler;   /* or NULL */
    struct inspector *inspector; /* or NULL */
    struct mappings mappings;
    struct mapping_poll poll; /* where `mappings` is denied */
    struct resolver resolver;
    event_list merged, batch;

    enum stage stage;
    int64_t end_ns;
    int64_t safe_ns;  /* every event before this is in the feed */
    int64_t limit_ns; /* and this far they may leave it */
    bool delivered;   /* and have */
    int64_t opened_ns, polled_ns;
    bool is_drained;     /* the last poll has had all that came before it */
    bool owes_follow_up; /* to that poll */
    int64_t catch_up_ns; /* where the analysis was when the capture closed, if it was behind */
    int usual_nice;
    int64_t cost_mark_ns;
    bool task_snapshot_due;
    int64_t task_snapshots;
    int64_t task_snapshot_allowed_ns;
    struct ended_tasks ended_tasks;
};

/* Polls if that is due, after a sleep if there is nothing else to do. If all has been delivered, it
 * decodes some more. */
bool live_advance(struct live *live, struct error *error);
void live_take_task_snapshot(struct live *live);
/* The source's `stop`. */
void live_stop(struct source *source, int64_t time_ns);
/* False if the trace cannot go on without the profiler that has failed. */
bool live_tolerate_profiler(struct live *live, const struct error *error);
