/* The profile in a perf.data file: its sampled events, and its records as marks. */
#pragma once

#include "formats/perf/perf_tasks.h"

/* Zero it, then set the first three members. */
struct perf_profile {
    struct perf_header *header;
    struct perf_tasks *tasks; /* without symbols if no stacks are wanted */
    event_list *events;
    bool names_all;  /* no tracepoint tells of the threads, so those that are never sampled too */
    bool only_names; /* no marks are wanted, but all commands must know of the same threads */
    bool wants_off_cpu;

    size_t described;   /* of the layouts */
    size_t offered;     /* those of them that are sampled */
    struct map threads; /* a `struct known` by tid */
    struct map counters;
};

/* Gives the source the sampled events that the header has gained. */
void perf_profile_describe(struct perf_profile *profile);
/* False for what perf makes up at the start, about the tasks that are there already. */
bool perf_profile_spans(const struct perf_record *record, bool has_time);
/* The kernel's records, in time order. Their events get `time_ns`. False if it is too short. */
bool perf_profile_apply(struct perf_profile *profile, const struct perf_record *record,
                        int64_t time_ns);
void perf_profile_free(struct perf_profile *profile);
