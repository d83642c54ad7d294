/* Learns from a trace's first switches whether its kernel's task states are shifted. Until that is
 * decided they are read both ways, and put right if they have not been delivered yet. */
#pragma once

#include "event/source.h"
#include "formats/task_cache.h"
#include "tracepoint/task_state.h"

/* A switch among the events whose state may yet turn out to mean the other thing. */
struct unsure_switch {
    size_t index;
    int64_t time_ns;
    enum task_state states[2]; /* by whether the kernel's are shifted */
};

/* A zeroed one is ready. */
struct state_poll {
    struct state_vote vote;
    int64_t switches;
    VEC(struct unsure_switch) unsure;
};

/* For each switch while the vote is open, just before it is added to `events`. */
void state_poll_add(struct state_poll *poll, const struct tracepoint *point,
                    const struct source_info *info, struct task_cache *tasks, event_list *events);
