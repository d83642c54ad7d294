#include "report/profile/wall.h"

#include <math.h>

#include "analysis/term.h"
#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"
#include "base/paged.h"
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

/* What it takes to make a struct wall_stack. */
struct part {
    struct identity who;
    int64_t time_ns, inferred_ns;
    uint64_t key;   /* what it shares with the parts that differ from it only in lines */
    uint32_t shown; /* the index of its stack and term */
    uint32_t rank;  /* while lines are merged: its place by size, which then breaks ties */
};

struct wall {
    struct report report;
    bool whole_threads;
    struct map pools;       /* by name */
    struct paged unsampled; /* of struct unsampled */
    struct report *audit, *offcpu, *threads;
    VEC(struct account) accounts; /* by slot */
    struct stack_reader reader;
    VEC(struct shown) shown;
    struct map numbers; /* of those */
    VEC(struct wall_symbol) symbols;
    struct paged parts;    /* of struct part */
    struct wall_stack row; /* the one that was fetched last */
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
    uint64_t key = map_pair(map_pair(stack_names_key(stack), (uintptr_t)who.comm),
                            (uint64_t)who.tid << 8 | term);
    paged_push(&wall->parts, &(struct part){who, time_ns, inferred_ns, key, (uint32_t)index});
}

static void add_off_cpu(void *wall, const struct offcpu_sum *sum)
{
    add_row(wall, sum->who, sum->term, sum->stack, sum->ns, sum->inferred_ns, 0);
}

static const void *fetch_row(void *source, size_t index)
{
    struct wall *wall = source;
    const struct part *part = paged_get(&wall->parts, index);
    const struct shown *shown = &wall->shown.items[part->shown];
    wall->row = (struct wall_stack){
        part->who.tid, part->who.pid,     part->who.comm, state_name(shown->term),
        part->time_ns, part->inferred_ns, shown->view,    shown->view.stack,
        shown->term};
    return &wall->row;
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
            paged_push(&wall->unsampled, &(struct unsampled){who, account->on_cpu_ns});
        add_row(wall, who, TERM_UNKNOWN, NULL, account->unknown_ns, 0, 0);
    }
    free_account(account);
}

/* Each takes the next of its namesakes' samples, so that together they have those shares. */
static void add_unsampled(struct wall *wall)
{
    for (size_t i = 0; i < wall->unsampled.count; i++) {
        const struct unsampled *thread = paged_get(&wall->unsampled, i);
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

static int compare_sizes(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return compare64(b->time_ns, a->time_ns);
    return a->who.tid != b->who.tid ? compare64(a->who.tid, b->who.tid)
                                    : compare64(a->rank, b->rank);
}

static int compare_keys(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->key != b->key ? compare64((int64_t)a->key, (int64_t)b->key)
                            : compare64(a->rank, b->rank);
}

/* Each takes the lines of its largest part. */
static void merge_lines(struct wall *wall)
{
    struct paged merged = PAGED(struct part);
    for (size_t i = 0; i < wall->parts.count; i++)
        ((struct part *)paged_edit(&wall->parts, i))->rank = (uint32_t)i;
    paged_sort(&wall->parts, compare_keys);
    for (size_t i = 0; i < wall->parts.count; i++) {
        const struct part *part = paged_get(&wall->parts, i);
        struct part *last = merged.count ? paged_edit(&merged, merged.count - 1) : NULL;
        if (last && last->key == part->key) {
            last->time_ns += part->time_ns;
            last->inferred_ns += part->inferred_ns;
        } else {
            paged_push(&merged, part);
        }
    }
    paged_free(&wall->parts);
    wall->parts = merged;
    paged_sort(&wall->parts, compare_sizes);
}

static void finish(struct report *report, const struct period *period)
{
    struct wall *wall = (struct wall *)report;
    wall->audit->finish(wall->audit, period);
    wall->offcpu->finish(wall->offcpu, period);
    add_unsampled(wall);
    paged_free(&wall->unsampled);
    sum_symbols(wall);
    vec_sort(&wall->symbols, compare_symbols);
    paged_sort(&wall->parts, compare_sizes);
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
    report->tables[WALL_STACKS] =
        FETCHED_TABLE("stacks", stack_columns, wall->parts.count, fetch_row, wall);
    if (wall->threads) {
        wall->threads->finish(wall->threads, period);
        report->tables[WALL_THREADS] = wall->threads->tables[THREADS_ROWS];
    }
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
    paged_free(&wall->unsampled);
    vec_free(&wall->accounts);
    vec_free(&wall->symbols);
    paged_free(&wall->parts);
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
    wall->unsampled = PAGED(struct unsampled);
    wall->parts = PAGED(struct part);
    wall->audit = audit_report_create(context, 0);
    wall->offcpu =
        offcpu_report_create(context, &(struct offcpu_options){.state_mask = NO_VALUE,
                                                               .by_term = true,
                                                               .by_line = true,
                                                               .whole_threads = whole_threads,
                                                               .take = add_off_cpu,
                                                               .user = wall});
    if (!whole_threads)
        wall->threads =
            threads_report_create(context, &(struct threads_options){.is_fetched = true});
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
