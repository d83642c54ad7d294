/* The rings of all CPUs: draining them into the feed, and turning every loss into a gap. */
#pragma once

#include "base/error.h"
#include "capture/feed.h"
#include "capture/live.h"
#include "capture/proc.h"

struct bpf_rings;

/* Starts tracing on the CPUs in `online`.  */
struct bpf_rings *bpf_rings_create(struct feed *feed, const proc_cpu_list *online,
                                   const struct live_options *options, struct error *error);
void bpf_rings_destroy(struct bpf_rings *rings);

/* How long the rings may be left alone at the highest rate that a CPU can fill them. */
int64_t bpf_rings_patience_ns(const struct bpf_rings *rings);

/* True if all that happened before the call is now in the feed. */
bool bpf_rings_drain(struct bpf_rings *rings);

/* Reopens rings that overflowed, and follows CPUs that went offline or came online. Sets `*resumed`
 * if any CPU is traced again after a gap, which calls for a roll call. */
bool bpf_rings_follow(struct bpf_rings *rings, const proc_cpu_list *online, bool *resumed,
                      struct error *error);

/* Reports the events that the kernel has skipped since the last call. */
void bpf_rings_count_skipped(struct bpf_rings *rings, int64_t time_ns);

/* For a roll call: adds to `answers` where each thread sleeps. It drains the rings meanwhile. */
void bpf_rings_list_sleepers(struct bpf_rings *rings, event_list *answers);
