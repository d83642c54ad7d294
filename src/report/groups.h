/* Threads' rows, summed by process, parent, name, cgroup or role. */
#pragma once

#include "report/threads.h"

/* The kind that `name` means, or BY_THREAD if none does. */
enum group_kind groups_kind(const char *name);

/* Replaces the rows with their sums. `roles` is a finished roles report, for BY_ROLE. */
void groups_sum(thread_rows *rows, enum group_kind kind, const struct analysis *roles);

/* The columns for such rows. The caller frees them. */
struct column *groups_columns(enum group_kind kind);
