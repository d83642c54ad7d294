/* The stage after the merge: it opens deferred events into events, with names for addresses, and
 * tells what holds for a thread only when that changes. */
#pragma once

#include "capture/deferred_event.h"
#include "capture/joins.h"
#include "capture/perf/stack_memo.h"
#include "tracepoint/timer_table.h"

/* Zero it, then set the first four members. Without `symbols`, nothing is named. */
struct resolver {
    struct strpool *strings;
    struct symbols *symbols;
    bool hears_of_mappings;
    int32_t program; /* the child that waits for us to let it run the program, or 0 */
    struct map threads;
    struct joins joins;
    bool has_quotas; /* some queue has been throttled */
    address_list addresses;
    struct stack_memo memo;
    struct timer_table timers;
    int32_t adopted; /* the process of the task snapshot's last answer */
    bool has_window;
    bool follows_bare_switches; /* a fair thread's has no site, but its quota or priority matters */
    bool is_late;               /* as the feed's */
    size_t online_cpus;
};

/* Adds to `out` what the event comes to. A deferred event is still the caller's to free. */
void resolver_feed(struct resolver *resolver, const struct event *event, event_list *out);
/* Spares the names that it still needs from the next sweep. */
void resolver_keep_names(struct resolver *resolver);
void resolver_forget_thread(struct resolver *resolver, int64_t tid);
void resolver_free(struct resolver *resolver);
