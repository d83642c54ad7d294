/* Runs independent jobs side by side. No thread outlives the call, so a fork after it is safe. */
#pragma once

#include <stddef.h>

/* Calls `job` once for each index below `count`, in any order, on up to as many threads as the
 * caller has CPUs. If there can be no thread, the caller's does them all. A job has a small stack,
 * and must write only what is its own. */
void parallel_each(size_t count, void (*job)(void *user, size_t index), void *user);
