/* Passes on that a process's run time has been opened: to the trace, and for an interpreter to the
 * kernel side, which copies its frames. */
#pragma once

#include "capture/backend.h"
#include "capture/profiler/profiler.h"
#include "symbol/runtimes/runtime.h"

/* `profiler` may be NULL. Returns whether the run time's functions can be had. */
bool runtime_news_tell(struct feed *feed, struct backend *backend, struct profiler *profiler,
                       int32_t pid, const struct runtime *runtime, bool is_known);
