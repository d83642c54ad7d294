#include "report/offcpu.h"

#include "analysis/waits/place.h"
#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"

#define ROW struct offcpu_row

const struct column offcpu_columns[] = {
    COLUMN(tid, NULL, COLUMN_NUMBER, "the thread"),
    COLUMN(pid, NULL, COLUMN_NUMBER, "its process"),
    COLUMN(comm, NULL, COLUMN_TEXT, "its name"),
    COLUMN(off_cpu_ns, NULL, COLUMN_MS,
           "blocked, throttled and queued, after leaving with this stack"),
    COLUMN(inferred_ns, NULL, COLUMN_MS, "of that, the part that is inferred from samples"),
    STACK_COLUMNS("innermost first; null for the time that has none"),
    {0},
};

struct place_sum {
    uint32_t place;
    enum term term;
    struct stack_sum stacks;
};

struct account {
    struct identity who;
    VEC(struct place_sum) sums;
    bool on_scoped_cpu;

    /* The time off the CPU that is under way. */
    struct wait wait;
    const struct place *place;
    enum term term;
    int64_t ns;
};

struct offcpu {
    struct report report;
    struct offcpu_options options;
    struct places places;
    VEC(struct account) by_slot, done;
    VEC(struct stack_sum) by_place;
    struct stack_reader reader;
    struct map views; /* a stack to the index, plus 1, of a row that shows it */
    VEC(struct offcpu_row) rows;
};

/* The bits of include/linux/sched.h. An idle kernel thread is uninterruptible with TASK_NOLOAD. */
static bool has_state(int64_t mask, enum task_state state)
{
    static const int64_t bits[TASK_STATE_MASK + 1] = {[TASK_SLEEPING] = 0x1,
                                                      [TASK_UNINTERRUPTIBLE] = 0x2,
                                                      [TASK_IOWAIT] = 0x2,
                                                      [TASK_PARKED] = 0x402,
                                                      [TASK_STOPPED] = 0xc};
    return mask == NO_VALUE || (mask ? bits[state] & mask : state == TASK_RUNNABLE);
}

static void commit(struct offcpu *offcpu, struct account *account)
{
    const struct offcpu_options *options = &offcpu->options;
    int64_t ns = account->ns;
    account->ns = 0;
    if (!ns || ns < options->shortest_ns || (options->longest_ns && ns > options->longest_ns) ||
        !has_state(options->state_mask, account->wait.state))
        return;
    size_t index = 0;
    while (index < account->sums.count &&
           (account->sums.items[index].place != account->place->index ||
            account->sums.items[index].term != account->term))
        index++;
    struct place_sum *sum = vec_at(&account->sums, index);
    sum->place = account->place->index;
    sum->term = account->term;
    stack_sum_add(&sum->stacks, &account->wait, ns);
    stack_sum_add(vec_at(&offcpu->by_place, sum->place), &account->wait, ns);
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct offcpu *offcpu = (struct offcpu *)sink;
    struct account *account = vec_at(&offcpu->by_slot, span->thread->slot);
    const struct scope *scope = offcpu->report.context.scope;
    account->on_scoped_cpu |= scope_has_cpu(scope, span->cpu);
    if (span->term == TERM_RUNNING || span->term == TERM_UNKNOWN) {
        commit(offcpu, account);
    } else if (offcpu->options.whole_threads || scope_has_cpu(scope, span->last_cpu)) {
        if (offcpu->options.by_term && account->term != span->term) {
            commit(offcpu, account);
            account->term = span->term;
        }
        if (!account->ns) {
            struct span leaving = *span;
            leaving.term = span->wait->state == TASK_RUNNABLE ? TERM_QUEUED : TERM_BLOCKED;
            account->place = places_of_span(&offcpu->places, &leaving);
            account->wait = *span->wait;
        }
        account->ns += span->end_ns - span->start_ns;
    }
}

static void on_mark(struct sink *sink, const struct mark *mark)
{
    struct offcpu *offcpu = (struct offcpu *)sink;
    if (mark->kind != MARK_OFF_CPU || !mark->thread)
        return;
    struct account *account = vec_at(&offcpu->by_slot, mark->thread->slot);
    account->place = places_of_thread(&offcpu->places, mark->thread, TERM_BLOCKED);
    account->wait = (struct wait){.stack = mark->stack};
    account->ns = mark->value;
    commit(offcpu, account);
}

static void free_account(struct account *account)
{
    vec_each (sum, &account->sums)
        stack_sum_free(&sum->stacks);
    vec_free(&account->sums);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct offcpu *offcpu = (struct offcpu *)sink;
    struct account *account = vec_at(&offcpu->by_slot, thread->slot);
    commit(offcpu, account);
    account->who = thread_identity(thread);
    if (scope_has_thread(offcpu->report.context.scope, thread) &&
        (account->on_scoped_cpu || !offcpu->options.whole_threads) &&
        !(thread->kernel ? offcpu->options.user_threads : offcpu->options.kernel_threads))
        vec_push(&offcpu->done, *account);
    else
        free_account(account);
    *account = (struct account){0};
}

/* The part of a stack that was asked for. */
static const struct stack *wanted_part(struct offcpu *offcpu, const struct stack *stack)
{
    if (!stack || (!offcpu->options.user_stacks && !offcpu->options.kernel_stacks))
        return stack;
    return offcpu->options.user_stacks
               ? stack_user_part(&offcpu->reader.strings, stack)
               : stack_slice(&offcpu->reader.strings, stack, 0, stack->kernel_count);
}

static void add_rows(struct offcpu *offcpu, const struct account *account, enum term term)
{
    stack_shares shares = {0};
    struct map numbers = {0};
    vec_each (sum, &account->sums)
        if (sum->term == term)
            stack_sum_share_by_line(&sum->stacks, &offcpu->by_place.items[sum->place], &shares);
    vec_each (share, &shares) {
        const struct stack *stack = wanted_part(offcpu, share->stack);
        uint64_t key = offcpu->options.by_line ? (uintptr_t)stack : stack_names_key(stack);
        size_t index = map_index(&numbers, key, offcpu->rows.count);
        if (index == offcpu->rows.count)
            vec_push(&offcpu->rows,
                     (struct offcpu_row){account->who.tid, account->who.pid, account->who.comm,
                                         .stack = stack, .term = term});
        struct offcpu_row *row = &offcpu->rows.items[index];
        if (share->ns > row->stack_ns) {
            row->stack = stack;
            row->stack_ns = share->ns;
        }
        row->off_cpu_ns += share->ns;
        row->inferred_ns += share->inferred_ns;
    }
    vec_free(&shares);
    map_free(&numbers);
}

static int compare_rows(const void *left, const void *right)
{
    const struct offcpu_row *a = left;
    const struct offcpu_row *b = right;
    return a->off_cpu_ns != b->off_cpu_ns ? compare64(b->off_cpu_ns, a->off_cpu_ns)
                                          : compare64(a->tid, b->tid);
}

static void finish(struct report *report, const struct period *period)
{
    struct offcpu *offcpu = (struct offcpu *)report;
    vec_each (account, &offcpu->done)
        for (enum term term = TERM_RUNNING; term <= TERM_BLOCKED; term++)
            add_rows(offcpu, account, term);
    vec_each (row, &offcpu->rows) {
        size_t own = (size_t)(row - offcpu->rows.items);
        size_t first = map_index(&offcpu->views, (uintptr_t)row->stack, own);
        row->view =
            first == own ? stack_read(&offcpu->reader, row->stack) : offcpu->rows.items[first].view;
    }
    vec_sort(&offcpu->rows, compare_rows);
    report->tables[OFFCPU_STACKS] = TABLE("stacks", offcpu_columns, &offcpu->rows);
    report->tables[OFFCPU_NOTES] = stack_notes(&offcpu->reader);
}

static void release(struct report *report)
{
    struct offcpu *offcpu = (struct offcpu *)report;
    vec_each (account, &offcpu->by_slot)
        free_account(account);
    vec_each (account, &offcpu->done)
        free_account(account);
    vec_each (sum, &offcpu->by_place)
        stack_sum_free(sum);
    vec_free(&offcpu->by_slot);
    vec_free(&offcpu->done);
    vec_free(&offcpu->by_place);
    vec_free(&offcpu->rows);
    map_free(&offcpu->views);
    stack_reader_free(&offcpu->reader);
    places_free(&offcpu->places);
}

struct report *offcpu_report_create(const struct analysis_context *context,
                                    const struct offcpu_options *options)
{
    static const struct report prototype = {
        .sink = {.thread_span = on_span, .mark = on_mark, .thread_done = on_done},
        .finish = finish,
        .release = release};
    struct offcpu *offcpu = report_create(sizeof(*offcpu), &prototype, context);
    offcpu->options = *options;
    return &offcpu->report;
}
