/* The CPUs and threads of a timeline, with what /proc said of each. */
#pragma once

#include "analysis/graph/graph.h"
#include "base/paged_map.h"
#include "report/report.h"

/* As in struct reading, from the timeline's start. The total is what top divides by. */
struct timeline_reading {
    int64_t end_ns, span_ns, claimed_ns, total_ns, steal_ns;
};

struct timeline_track {
    struct paged_record record; /* of a thread, by its serial */
    int64_t cpu;
    struct identity who;
    const char *program, *cgroup;
    int64_t in_scope, intervals, role;
    VEC(struct timeline_reading) list;
    struct table readings;
};

/* What each entry needs of its thread, and so is not paged. */
struct timeline_use {
    uint32_t intervals;
    bool on_scoped_cpu;
    bool is_kept; /* it is in the scope, or has a part in what happened */
};

struct timeline_tracks {
    VEC(struct timeline_track) cpus; /* by number */
    struct paged_map threads;
    VEC(struct timeline_use) uses; /* by a thread's number in entries */
    struct timeline_track row;     /* the one that was fetched last */
};

/* An empty one. */
#define TIMELINE_TRACKS ((struct timeline_tracks){.threads = PAGED_MAP(struct timeline_track)})

/* A thread's number in entries, from its serial. */
uint32_t timeline_tracks_number(struct timeline_tracks *tracks, uint64_t serial);
/* Readings that end in the same step become one. */
void timeline_tracks_read(struct timeline_tracks *tracks, const struct reading *reading,
                          int64_t start_ns, int64_t step_ns);
void timeline_tracks_name(struct timeline_tracks *tracks, const struct thread *thread,
                          const struct analysis_context *context);
void timeline_tracks_set_roles(struct timeline_tracks *tracks, const struct graph *graph);
/* Sets two tables: the CPUs and the threads. A thread that is not kept has a row of nulls. */
void timeline_tracks_describe(struct timeline_tracks *tracks,
                              const struct analysis_context *context, int64_t step_ns,
                              struct table tables[2]);
void timeline_tracks_free(struct timeline_tracks *tracks);
