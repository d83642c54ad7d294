/* Has a BPF program write an interpreter's frames to a ring of samples, just ahead of each. */
#pragma once

#include "capture/perf/perf_features.h"

/* The descriptors of that program, and of its array of events by CPU. */
struct chain_hook {
    int program, outputs;
};

/* For the ring of a CPU's event. Returns a descriptor to close with the ring, or -1 with errno. */
int chain_output_open(struct chain_hook hook, const struct perf_features *features,
                      const struct perf_ring *ring, int cpu);
/* If this sample record is such a program's: the struct frame_chain in it, and whose it is. */
bool chain_output_decode(struct cursor body, int32_t *tid, struct cursor *chain);
