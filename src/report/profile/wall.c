#include "report/profile/wall.h"

#include <math.h>

#include "analysis/term.h"
#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"
#include "report/offcpu.h"
#include "report/threads.h"

/* A thread with no more samples than this can stand for those that were too brief for one. */
#define FEW_SAMPLES 2

#define ROW struct wall_symbol

static const struct column symbol_columns[] = {
    COLUMN(time_ns, "MS", COLUMN_MS, "of the threads' wall time"),
    SHARE(NULL, time_ns, "SHARE", wall_ns, "of all of it"),
    COLUMN(state, "STATE", COLUMN_TEXT, "on-cpu, queued, throttled, blocked or unknown"),
    COLUMN(samples, "SAMPLES", COLUMN_NUMBER, "that a time on a CPU rests on; otherwise null"),
    {"image", "IMAGE", COLUMN_TEXT, offsetof(ROW, function.image),
     .help = "its program or library"},
    {"symbol", "SYMBOL", COLUMN_TEXT, offsetof(ROW, function.symbol),
     .help = "on a CPU, the function; off one, the nearest caller that is the program's own"},
    {0},
};

#undef ROW
#define ROW struct wall_stack

static const struct column stack_columns[] = {
    COLUMN(tid, NULL, COLUMN_NUMBER, "the thread"),
    COLUMN(pid, NULL, COLUMN_NUMBER, "its process"),
    COLUMN(comm, NULL, COLUMN_TEXT, "its name"),
    COLUMN(state, NULL, COLUMN_TEXT, "as for a symbol"),
    COLUMN(time_ns, NULL, COLUMN_MS, "a thread's rows add up to its wall time"),
    COLUMN(inferred_ns, NULL, COLUMN_MS,
           "of that, the part whose stack is that of other waits or threads"),
    STACK_COLUMNS("innermost first; null for the time that has none"),
    {0},
};

static const char *state_name(enum term term)
{
    return term == TERM_RUNNING ? "on-cpu" : term_name(term);
}

struct account {
    int64_t on_cpu_ns, unknown_ns;
    bool on_scoped_cpu;
    struct sample_sum sum;
    struct map numbers;
    VEC(struct profile_stack) stacks;
};

/* The samples of threads of one name that each had few, and the threads that had none. */
struct pool {
    VEC(const struct stack *) stacks;
    size_t next;
    double spare_ns; /* what they stand for beyond the time of their own threads */
};

struct unsampled {
    struct identity who;
    int64_t on_cpu_ns;
};

/* The sum of all threads' rows with one stack and term. */
struct shown {
    struct stack_view view;
    enum term term;
    int64_t time_ns, samples;
};

struct wall {
    struct report report;
    bool whole_threads;
    struct map pools; /* by name */
    VEC(struct unsampled) unsampled;
    struct report *audit, *offcpu, *threads;
    VEC(struct account) accounts; /* by slot */
    struct stack_reader reader;
    VEC(struct shown) shown;
    struct map numbers; /* of those */
    VEC(struct wall_symbol) symbols;
    VEC(struct wall_stack) stacks;
    int64_t wall_ns;
};

static bool counts_cpu(const struct wall *wall, int cpu)
{
    return wall->whole_threads || scope_has_cpu(wall->report.context.scope, cpu);
}

static void on_span(struct sink *sink, const struct span *span)
{
    struct wall *wall = (struct wall *)sink;
    struct account *account = vec_at(&wall->accounts, span->thread->slot);
    account->on_scoped_cpu |= scope_has_cpu(wall->report.context.scope, span->cpu);
    if (!counts_cpu(wall, span->cpu))
        return;
    if (span->term == TERM_UNKNOWN)
        account->unknown_ns += span->end_ns - span->start_ns;
    else if (span->term == TERM_RUNNING)
        account->on_cpu_ns += span->end_ns - span->start_ns;
}

/* Only time and cycles say where time went. */
static void on_mark(struct sink *sink, const struct mark *mark)
{
    struct wall *wall = (struct wall *)sink;
    if (mark->kind != MARK_SAMPLE || !mark->was_running || mark->event != 0 ||
        !counts_cpu(wall, mark->cpu) || !sampled_follows_time(wall->report.context.info->sampled))
        return;
    struct account *account = vec_at(&wall->accounts, mark->thread->slot);
    size_t index = map_index(&account->numbers, (uintptr_t)mark->stack, account->stacks.count);
    struct profile_stack *stack = vec_at(&account->stacks, index);
    stack->stack = mark->stack;
    sample_sum_add(&stack->sum, sample_sum_of(mark->value));
    sample_sum_add(&account->sum, sample_sum_of(mark->value));
}

/* Off a CPU the innermost frames are the scheduler's, and say nothing. */
static const struct frame *telling_frame(const struct stack *stack, enum term term)
{
    if (term == TERM_RUNNING)
        return stack_leaf(stack);
    const struct frame *best = stack_own_frame(stack);
    stack_each (frame, best ? NULL : stack) {
        if (frame->is_system)
            continue;
        bool is_scheduler =
            frame->kind == FRAME_KERNEL && frame->symbol && strstr(frame->symbol, "schedule");
        if ((!best && !is_scheduler) ||
            (best && best->kind == FRAME_KERNEL && frame->kind != FRAME_KERNEL))
            best = frame;
    }
    return best;
}

static void sum_symbols(struct wall *wall)
{
    struct map starts = {0}, numbers = {0};
    vec_each (shown, &wall->shown)
        function_add_starts(&starts, shown->view.stack);
    vec_each (shown, &wall->shown) {
        bool runs = shown->term == TERM_RUNNING;
        struct function function = function_among(
            &starts, telling_frame(shown->view.stack, shown->term), &wall->reader.strings);
        function.address = runs ? function.address : NO_VALUE;
        size_t index = map_index(&numbers, map_pair(function_key(&function), shown->term),
                                 wall->symbols.count);
        if (index == wall->symbols.count)
            vec_push(&wall->symbols,
                     (struct wall_symbol){function, state_name(shown->term), runs ? 0 : NO_VALUE,
                                          .wall_ns = wall->wall_ns});
        wall->symbols.items[index].time_ns += shown->time_ns;
        wall->symbols.items[index].samples += shown->samples;
    }
    map_free(&starts);
    map_free(&numbers);
}

static void add_row(struct wall *wall, struct identity who, enum term term,
                    const struct stack *stack, int64_t time_ns, int64_t inferred_ns,
                    int64_t samples)
{
    if (!time_ns)
        return;
    size_t index = map_index(&wall->numbers, map_pair((uintptr_t)stack, term), wall->shown.count);
    if (index == wall->shown.count)
        vec_push(&wall->shown, (struct shown){stack_read(&wall->reader, stack), term});
    struct shown *shown = &wall->shown.items[index];
    shown->time_ns += time_ns;
    shown->samples += samples;
    wall->wall_ns += time_ns;
    vec_push(&wall->stacks, (struct wall_stack){who.tid, who.pid, who.comm, state_name(term),
                                                time_ns, inferred_ns, shown->view, stack, term});
}

static void free_account(struct account *account)
{
    map_free(&account->numbers);
    vec_free(&account->stacks);
    *account = (struct account){0};
}

/* The most time that its samples can stand for: any, unless a privilege level is left out. */
static double sampled_ns(const struct wall *wall, const struct account *account)
{
    const struct sampled_event *event = wall->report.context.info->sampled;
    double hz = sampled_steady_hz(event);
    if (!(event->traits & (TRAIT_NO_USER | TRAIT_NO_KERNEL)))
        return INFINITY;
    if (event->kind == SAMPLED_CLOCK && event->traits & TRAIT_OURS)
        return account->sum.weight;
    return hz > 0 ? (double)account->sum.count / hz * (double)SECOND : 0;
}

static int64_t at_most(int64_t time_ns, double most_ns)
{
    return most_ns < (double)time_ns ? time_rounded(most_ns) : time_ns;
}

static void add_sampled(struct wall *wall, struct identity who, const struct account *account)
{
    double most_ns = sampled_ns(wall, account), weight = 0;
    int64_t all_ns = at_most(account->on_cpu_ns, most_ns), given_ns = 0;
    vec_each (stack, &account->stacks) {
        weight += stack->sum.weight;
        int64_t due_ns =
            min64(all_ns, time_rounded((double)all_ns * (weight / account->sum.weight)));
        add_row(wall, who, TERM_RUNNING, stack->stack, due_ns - given_ns, 0, stack->sum.count);
        given_ns = due_ns;
    }
    add_row(wall, who, TERM_RUNNING, NULL, account->on_cpu_ns - given_ns, 0, 0);
    if (account->sum.count > FEW_SAMPLES || all_ns < account->on_cpu_ns)
        return;
    struct map_entry *entry = map_put(&wall->pools, (uintptr_t)who.comm);
    if (!entry->pointer)
        entry->pointer = NEW(struct pool);
    struct pool *pool = entry->pointer;
    pool->spare_ns += fmax(0, most_ns - (double)all_ns);
    vec_each (stack, &account->stacks)
        vec_push(&pool->stacks, stack->stack);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct wall *wall = (struct wall *)sink;
    struct account *account = vec_at(&wall->accounts, thread->slot);
    if (scope_has_thread(wall->report.context.scope, thread) && account->on_scoped_cpu) {
        struct identity who = thread_identity(thread);
        if (account->sum.count)
            add_sampled(wall, who, account);
        else if (account->on_cpu_ns)
            vec_push(&wall->unsampled, (struct unsampled){who, account->on_cpu_ns});
        add_row(wall, who, TERM_UNKNOWN, NULL, account->unknown_ns, 0, 0);
    }
    free_account(account);
}

/* Each takes the next of its namesakes' samples, so that together they have those shares. */
static void add_unsampled(struct wall *wall)
{
    vec_each (thread, &wall->unsampled) {
        struct pool *pool = map_get(&wall->pools, (uintptr_t)thread->who.comm);
        const struct stack *stack =
            pool ? pool->stacks.items[pool->next++ % pool->stacks.count] : NULL;
        int64_t inferred_ns = stack ? at_most(thread->on_cpu_ns, pool->spare_ns) : 0;
        if (inferred_ns)
            pool->spare_ns = fmax(0, pool->spare_ns - (double)inferred_ns);
        add_row(wall, thread->who, TERM_RUNNING, stack, inferred_ns, inferred_ns, 0);
        add_row(wall, thread->who, TERM_RUNNING, NULL, thread->on_cpu_ns - inferred_ns, 0, 0);
    }
}

static int compare_symbols(const void *left, const void *right)
{
    const struct wall_symbol *a = left, *b = right;
    return a->time_ns != b->time_ns ? compare64(b->time_ns, a->time_ns)
                                    : strcmp(a->function.symbol, b->function.symbol);
}

static int compare_stacks(const void *left, const void *right)
{
    const struct wall_stack *a = left, *b = right;
    return a->time_ns != b->time_ns ? compare64(b->time_ns, a->time_ns) : compare64(a->tid, b->tid);
}

/* Each takes the lines of its largest part. */
static void merge_lines(struct wall *wall)
{
    struct map numbers = {0};
    size_t kept = 0;
    vec_each (row, &wall->stacks) {
        uint64_t key = map_pair(map_pair(stack_names_key(row->stack), (uintptr_t)row->comm),
                                (uint64_t)row->tid << 8 | row->term);
        size_t index = map_index(&numbers, key, kept);
        if (index == kept) {
            wall->stacks.items[kept++] = *row;
        } else {
            wall->stacks.items[index].time_ns += row->time_ns;
            wall->stacks.items[index].inferred_ns += row->inferred_ns;
        }
    }
    wall->stacks.count = kept;
    map_free(&numbers);
    vec_sort(&wall->stacks, compare_stacks);
}

static void finish(struct report *report, const struct period *period)
{
    struct wall *wall = (struct wall *)report;
    wall->audit->finish(wall->audit, period);
    wall->offcpu->finish(wall->offcpu, period);
    wall->threads->finish(wall->threads, period);
    const struct table *waits = &wall->offcpu->tables[OFFCPU_STACKS];
    for (size_t i = 0; i < waits->count; i++) {
        const struct offcpu_row *row = table_row(waits, i);
        add_row(wall, (struct identity){row->tid, row->pid, row->comm}, row->term, row->stack,
                row->off_cpu_ns, row->inferred_ns, 0);
    }
    add_unsampled(wall);
    sum_symbols(wall);
    vec_sort(&wall->symbols, compare_symbols);
    vec_sort(&wall->stacks, compare_stacks);
    if (!wall->whole_threads)
        merge_lines(wall);
    if (!report->context.info->sampled_count ||
        !sampled_follows_time(report->context.info->sampled))
        vec_push(
            &wall->reader.notes,
            "This trace has no samples of time or cycles, so its time on a CPU has no stacks.");

    else if (report->context.info->sampled->traits & (TRAIT_NO_USER | TRAIT_NO_KERNEL))
        vec_push(&wall->reader.notes,
                 "Time on a CPU at the privilege level that was not sampled is [unknown].");

    report->tables[WALL_SYMBOLS] = TABLE("symbols", symbol_columns, &wall->symbols);
    report->tables[WALL_STACKS] = TABLE("stacks", stack_columns, &wall->stacks);
    report->tables[WALL_THREADS] = wall->threads->tables[THREADS_ROWS];
    report->tables[WALL_NOTES] = stack_notes(&wall->reader);
    report->annex_key = "audit";
    report->annex = wall->audit;
}

static void release(struct report *report)
{
    struct wall *wall = (struct wall *)report;
    report_destroy(wall->audit);
    report_destroy(wall->offcpu);
    report_destroy(wall->threads);
    vec_each (account, &wall->accounts)
        free_account(account);
    map_each (entry, &wall->pools) {
        vec_free(&((struct pool *)entry->pointer)->stacks);
        free(entry->pointer);
    }
    map_free(&wall->pools);
    vec_free(&wall->unsampled);
    vec_free(&wall->accounts);
    vec_free(&wall->symbols);
    vec_free(&wall->stacks);
    vec_free(&wall->shown);
    map_free(&wall->numbers);
    stack_reader_free(&wall->reader);
}

static struct report *create(const struct analysis_context *context, bool whole_threads)
{
    static const struct report prototype = {
        .sink = {.thread_span = on_span, .mark = on_mark, .thread_done = on_done},
        .finish = finish,
        .release = release};
    struct wall *wall = report_create(sizeof(*wall), &prototype, context);
    wall->whole_threads = whole_threads;
    wall->audit = audit_report_create(context, 0);
    wall->offcpu =
        offcpu_report_create(context, &(struct offcpu_options){.state_mask = NO_VALUE,
                                                               .by_term = true,
                                                               .by_line = true,
                                                               .whole_threads = whole_threads});
    wall->threads = threads_report_create(context, &(struct threads_options){0});
    return &wall->report;
}

struct report *wall_report_create(const struct analysis_context *context)
{
    return create(context, false);
}

struct report *wall_report_create_whole(const struct analysis_context *context)
{
    return create(context, true);
}
