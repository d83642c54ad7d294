#include "report/goroutines.h"

#include "analysis/known_functions.h"

/* Fewer on average harm nobody, whatever they wait for. */
#define LEAST_GOROUTINES 0.25

#define ROW struct goroutine_row
static const struct column columns[] = {
    COLUMN(reason, NULL, COLUMN_TEXT,
           "mutex, send, receive, select, sleep, net, gc, waitgroup, condition, pool, runnable or "
           "other"),
    COLUMN(pid, NULL, COLUMN_NUMBER, "the process"),
    COLUMN(comm, NULL, COLUMN_TEXT, "its name"),
    COLUMN(source, NULL, COLUMN_TEXT, "sampled"),
    COLUMN(readings, NULL, COLUMN_NUMBER, "how often its goroutines were read"),
    COLUMN(goroutines, NULL, COLUMN_REAL, "how many wait there, on average"),
    COLUMN(blocked_ns, NULL, COLUMN_MS, "the time that this comes to"),
    COLUMN(ended, NULL, COLUMN_NUMBER, "at least so many waits ended"),
    STACK_COLUMNS("innermost first"),
    {0},
};

static enum reason reason_of(enum goroutine_state state)
{
    static const enum reason reasons[GOROUTINE_STATES] = {[GOROUTINE_MUTEX] = REASON_LOCK,
                                                          [GOROUTINE_SLEEP] = REASON_TIMER,
                                                          [GOROUTINE_NET] = REASON_NET};
    return reasons[state];
}

/* Senders that never go on have mostly been left behind. */
static bool is_held_up(const struct goroutine_row *row)
{
    bool is_queued = row->state == GOROUTINE_SEND || row->state == GOROUTINE_POOL ||
                     row->state == GOROUTINE_RUNNABLE || row->state == GOROUTINE_GC;
    return row->goroutines >= LEAST_GOROUTINES &&
           (row->state == GOROUTINE_MUTEX || (is_queued && row->ended));
}

static int compare_rows(const void *left, const void *right)
{
    const struct goroutine_row *a = left, *b = right;
    int order = b->is_held_up - a->is_held_up;
    order = order || a->is_held_up ? order : !a->ended - !b->ended;
    order = order ? order : compare64(b->blocked_ns, a->blocked_ns);
    order = order ? order : compare64(a->pid, b->pid);
    order = order ? order : compare64(a->state, b->state);
    return order ? order : stack_compare(a->view.stack, b->view.stack);
}

static void add_rows(const struct goroutine_process *process, unsigned reasons,
                     goroutine_rows *rows)
{
    struct map numbers = {0};
    vec_each (sum, &process->sums) {
        if (!sum->ns || (reasons && !(reasons & 1U << reason_of(sum->state))))
            continue;
        /* A goroutine is preempted at any line, and waits at one that matters. */
        uint64_t place =
            sum->state == GOROUTINE_RUNNABLE ? stack_names_key(sum->stack) : (uintptr_t)sum->stack;
        struct goroutine_row *row =
            vec_at(rows, map_index(&numbers, map_pair(place, sum->state), rows->count));
        *row = (struct goroutine_row){goroutine_state_name(sum->state),
                                      process->who.comm,
                                      "sampled",
                                      process->who.pid,
                                      row->blocked_ns,
                                      row->ended + sum->ended,
                                      process->readings,
                                      .view.stack = sum->stack,
                                      .state = sum->state};
        goroutine_add_ns(&row->blocked_ns, sum->ns);
        row->goroutines = goroutine_average(process, row->blocked_ns);
        row->is_held_up = is_held_up(row);
    }
    map_free(&numbers);
}

/* The one that it was started with, which says more than the innermost of a library's. */
static const char *first_function(const struct stack *stack)
{
    const char *function = NULL;
    stack_each (frame, stack)
        if (frame_at[1] && !frame->is_system)
            function = frame->symbol;
    return function;
}

struct table goroutines_table(const struct goroutine_sums *sums, unsigned reasons, size_t limit,
                              struct stack_reader *reader, goroutine_rows *rows)
{
    vec_each (process, &sums->processes)
        add_rows(process, reasons, rows);
    vec_sort(rows, compare_rows);
    if (limit && rows->count > limit)
        rows->count = limit;
    vec_each (row, rows) {
        row->view = stack_read(reader, row->view.stack);
        row->view.function = known_users_function(row->view.stack, first_function(row->view.stack));
    }
    return TABLE("goroutines", columns, rows);
}
