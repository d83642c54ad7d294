/* When a thread or a CPU is as busy as it can be. */
#pragma once

#include "finding/finding.h"

#define FULL 0.90
/* Any thread fills a CPU for a moment. */
#define FULL_SHORTEST_NS (200 * MS)

bool full_thread(const struct survey *survey, const struct thread_activity *thread);
bool full_thread_in_process(const struct survey *survey, int64_t pid);
