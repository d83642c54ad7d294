/* The table of `waits` for goroutines, which wait inside Go's run time and are only sampled. */
#pragma once

#include "analysis/waits/goroutine_sums.h"
#include "report/stack_view.h"

struct goroutine_row {
    const char *reason, *comm, *source;
    int64_t pid, blocked_ns, ended, readings;
    double goroutines;
    struct stack_view view;

    bool is_held_up; /* as opposed to having nothing to do */
    enum goroutine_state state;
};

typedef VEC(struct goroutine_row) goroutine_rows;

/* `reasons` and `limit` are as for the threads' sites. */
struct table goroutines_table(const struct goroutine_sums *sums, unsigned reasons, size_t limit,
                              struct stack_reader *reader, goroutine_rows *rows);
