/* Work in other threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Starts a thread with a small stack. It takes no signal, which must interrupt the caller's waits.
 */
bool parallel_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Calls `job` once for each index below `count`, in any order, on up to as many threads as the
 * caller has CPUs. If there can be no thread, the caller's does them all. A job has a small stack,
 * and must write only what is its own. No thread outlives the call, so a fork after it is safe. */
void parallel_each(size_t count, void (*job)(void *user, size_t index), void *user);
