/* The time merge: several lanes of nearly ordered events in, one ordered stream out. Among events
 * of the same time, a lower lane goes first, and a lane keeps its order. A zeroed one is empty. */
#pragma once

#include <stdbool.h>

#include "event/event.h"

struct merge_lane {
    event_list events;
    size_t taken;
};

/* What is left of a lane, while events are taken. */
struct merge_due {
    const struct event *next, *end;
    struct merge_lane *lane;
};

struct merge {
    VEC(struct merge_lane) lanes;
    VEC(struct merge_due) due; /* the lanes that have an event to give */
    VEC(uint64_t) tree;        /* a tournament among those */
};

/* Puts the event where its time belongs. */
void merge_add(struct merge *merge, size_t lane, const struct event *event);
/* For a lane whose order is surer than its times, because a writer can be interrupted between
 * taking its place and reading the clock. Events ahead of this one that have a later time get its
 * time. The caller fills it in. */
struct event *merge_extend(struct merge *merge, size_t lane, int64_t time_ns);

/* The same, for an event that is at hand. It is copied by members, since a CPU stalls on reading in
 * one piece what was just written in several. */
static inline struct event *merge_append(struct merge *merge, size_t lane,
                                         const struct event *event)
{
    struct event *added = merge_extend(merge, lane, event->time_ns);
    *added = (struct event){event->time_ns, event->value, {event->name}, event->tid,
                            event->current, event->cpu,   event->kind,   event->flags};
    return added;
}

/* Moves events before `limit_ns` to `out`, until it holds `most`. True if none such is left. */
bool merge_take(struct merge *merge, int64_t limit_ns, event_list *out, size_t most);
void merge_free(struct merge *merge);
