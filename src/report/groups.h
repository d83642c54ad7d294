/* Threads' rows, summed by process, parent, name, cgroup or role. */
#pragma once

#include "report/threads.h"

/* The kind that `name` means, or BY_THREAD if none does. */
enum group_kind groups_kind(const char *name);

/* Zero it, then set the first three members. The caller frees `numbers`. */
struct groups {
    enum group_kind kind;
    const struct analysis *roles; /* a finished one, for BY_ROLE */
    thread_rows *sums;            /* empty at first */
    struct map numbers;
};

void groups_add(struct groups *groups, struct thread_row row);
/* Replaces the rows with their sums, by anything but role. */
void groups_sum(thread_rows *rows, enum group_kind kind);

/* The columns for such rows. The caller frees them. */
struct column *groups_columns(enum group_kind kind);
