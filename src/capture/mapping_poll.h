/* The code that processes map, for a trace that perf events do not tell of it. A process's list in
 * /proc is read when its names are wanted, often while it is young and then once a second. */
#pragma once

#include "base/map.h"
#include "event/event.h"
#include "symbol/symbols.h"

/* A zeroed one is ready. */
struct mapping_poll {
    struct map processes;
};

/* Takes every event and deferred event, ahead of the resolver. */
void mapping_poll_feed(struct mapping_poll *poll, struct symbols *symbols,
                       const struct event *event);
void mapping_poll_free(struct mapping_poll *poll);
