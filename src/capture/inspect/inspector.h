/* What no event tells, read from /proc and /sys beside the capture: the stacks and owners of long
 * sleeps, the limits of cgroups, listening sockets, and goroutines. It stops and attaches to
 * nothing. Each part has a budget of CPU time, and serves the scope first. */
#pragma once

#include "capture/backend.h"
#include "symbol/symbols.h"

struct inspector;

/* All must outlive it. `symbols` may be NULL. */
struct inspector *inspector_create(struct feed *feed, struct backend *backend,
                                   struct symbols *symbols, const struct live_options *options);
void inspector_destroy(struct inspector *inspector);

/* Does a round if one is due. The ledger has got to `seen_ns`. What can wait is left for later at
 * `pause_ns`. */
void inspector_step(struct inspector *inspector, int64_t window_ns, int64_t seen_ns,
                    int64_t pause_ns);
