/* The roll call: every thread that exists, with its name, state and cgroups, from /proc. It is
 * how a thread that never switches is known, at the start and again after a loss. */
#pragma once

#include "capture/feed.h"

/* Many thousand threads take longer than a ring takes to fill, so it calls `breathe` now and then.
 */
void roll_call(struct feed *feed, void (*breathe)(void *context), void *context);

/* The cgroups of one thread, or of all threads of `pid` if `tid` is 0. */
void roll_call_cgroups(struct feed *feed, size_t lane, int64_t time_ns, int32_t pid, int32_t tid);
