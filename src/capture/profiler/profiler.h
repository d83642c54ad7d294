/* Samples through perf events, and tells with marks all that bears on how many were due. */
#pragma once

#include "capture/feed.h"
#include "capture/live.h"
#include "capture/proc/proc.h"
#include "capture/profiler/chain_output.h"

struct profiler;

/* Gives `source` its sampled event. Nothing is sampled before the start. */
struct profiler *profiler_create(struct feed *feed, struct source *source,
                                 const struct live_options *options, struct error *error);
struct rings profiler_rings(struct profiler *profiler);
/* This and the functions below accept NULL. */
void profiler_destroy(struct profiler *profiler);
/* From now on, samples come with an interpreter's frames. */
void profiler_take_chains(struct profiler *profiler, struct chain_hook hook);

/* Samples the CPUs that are online, and no others. The first call is the start. The readers are
 * held. */
bool profiler_follow(struct profiler *profiler, const proc_cpu_list *online, struct error *error);
/* Call it last before a sleep: a new period leaves the time just after it unsampled. */
void profiler_pace(struct profiler *profiler);
/* What has been drained can still be decoded. */
void profiler_stop(struct profiler *profiler);
/* Tells what the event's counters have counted since the last time. */
void profiler_read_counters(struct profiler *profiler, int64_t time_ns);
/* How long the rings may be left alone. */
int64_t profiler_patience_ns(const struct profiler *profiler);
