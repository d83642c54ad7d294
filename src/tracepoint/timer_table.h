/* When the timer that causes a wake-up was due, from the tracepoints of high-resolution timers. Its
 * start has that time, and its expiry the present; both by the timer's own clock, which may not be
 * the trace's. So only their difference is used. */
#pragma once

#include "event/event.h"
#include "tracepoint/tracepoint.h"

/* A zeroed one is ready. It must hear of all CPUs in time order, since a timer can be started on
 * one and expire on another. */
struct timer_table {
    struct started_timer *started;
    VEC(struct timer_cpu) cpus;
    int64_t loss_ns; /* a start before this may not be its timer's last */
    bool has_exits;
};

/* `owner` is the task on its CPU. True if it is an expiry whose due time is known. */
bool timer_table_feed(struct timer_table *table, const struct tracepoint *point, int32_t owner);
void timer_table_lose(struct timer_table *table, int64_t time_ns);
/* Adds the EVENT_TIMER that goes with this waking, if a timer caused it. */
void timer_table_explain(struct timer_table *table, struct event waking, event_list *out);
void timer_table_free(struct timer_table *table);
