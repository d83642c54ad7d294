/* The code that processes map while we trace, from a perf event on each CPU that counts nothing.
 * /proc would be too late for a process that has exited by the time its stack is read. */
#pragma once

#include "capture/feed.h"
#include "capture/perf/perf_ring.h"
#include "capture/proc/proc.h"

/* Zero it, then set the first two members. */
struct mappings {
    struct feed *feed;
    bool small;

    VEC(struct perf_ring) rings; /* by CPU */
    bool has_lost; /* records, which a task snapshot makes up for; its user clears that */
};

/* Opens the rings of CPUs that have come online, and closes the rest. False sets errno. The
 * readers are held. */
bool mappings_follow(struct mappings *mappings, const proc_cpu_list *online);
struct rings mappings_rings(struct mappings *mappings);
void mappings_free(struct mappings *mappings);

/* For the same records in another ring. Those of other kinds are ignored. */
void mappings_decode(struct feed *feed, const struct perf_event_header *header);
