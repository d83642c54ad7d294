#include "report/offcpu.h"

#include "analysis/waits/place.h"
#include "analysis/waits/wait_classifier.h"
#include "base/memory.h"
#include "base/paged.h"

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
    VEC(struct place_sum) sums;
    bool on_scoped_cpu;

    /* The time off the CPU that is under way. */
    struct wait wait;
    const struct place *place;
    enum term term;
    int64_t ns;
};

/* A part of the account of a thread that has ended. Time without a stack can be shared out only
 * once all the samples of its place are known. */
struct saved_share {
    struct identity who;
    const struct stack *stack; /* NULL for that time, which is the last of its sum */
    int64_t ns;
    double weight;
    uint32_t place;
    uint8_t term;
    bool ends_account;
};

struct offcpu {
    struct report report;
    struct offcpu_options options;
    struct places places;
    VEC(struct account) by_slot;
    struct paged saved; /* of struct saved_share */
    VEC(struct stack_sum) by_place;
    struct stack_reader reader;
    struct paged sums;  /* of struct offcpu_sum */
    struct map numbers; /* of the views, by stack */
    VEC(struct stack_view) views;
    struct offcpu_row row; /* the one that was fetched last */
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

static void save_account(struct offcpu *offcpu, const struct account *account, struct identity who)
{
    vec_each (sum, &account->sums) {
        vec_each (share, &sum->stacks.seen)
            paged_push(&offcpu->saved,
                       &(struct saved_share){who, share->stack, share->ns, share->weight});
        paged_push(&offcpu->saved,
                   &(struct saved_share){who, NULL, sum->stacks.unseen_ns, 0, sum->place,
                                         (uint8_t)sum->term,
                                         sum + 1 == account->sums.items + account->sums.count});
    }
}

/* Moves `*index` past it. */
static struct identity load_account(struct offcpu *offcpu, size_t *index, struct account *account)
{
    for (struct stack_sum stacks = {0};;) {
        const struct saved_share *share = paged_get(&offcpu->saved, (*index)++);
        if (share->stack) {
            stack_sum_add_share(&stacks,
                                &(struct stack_share){share->stack, share->ns, 0, share->weight});
            continue;
        }
        stacks.unseen_ns = share->ns;
        vec_push(&account->sums, (struct place_sum){share->place, share->term, stacks});
        stacks = (struct stack_sum){0};
        if (share->ends_account)
            return share->who;
    }
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct offcpu *offcpu = (struct offcpu *)sink;
    struct account *account = vec_at(&offcpu->by_slot, thread->slot);
    commit(offcpu, account);
    if (scope_has_thread(offcpu->report.context.scope, thread) &&
        (account->on_scoped_cpu || !offcpu->options.whole_threads) &&
        !(thread->kernel ? offcpu->options.user_threads : offcpu->options.kernel_threads))
        save_account(offcpu, account, thread_identity(thread));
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

static void keep_sum(void *user, const struct offcpu_sum *sum)
{
    struct offcpu *offcpu = user;
    if (map_index(&offcpu->numbers, (uintptr_t)sum->stack, offcpu->views.count) ==
        offcpu->views.count)
        vec_push(&offcpu->views, stack_read(&offcpu->reader, sum->stack));
    paged_push(&offcpu->sums, sum);
}

/* Of stacks that differ only in lines, a sum has those of the largest. */
static void add_sums(struct offcpu *offcpu, struct identity who, const struct account *account,
                     enum term term)
{
    stack_shares shares = {0};
    struct map numbers = {0};
    VEC(struct {
        struct offcpu_sum sum;
        int64_t largest_ns;
    }) totals = {0};
    vec_each (sum, &account->sums)
        if (sum->term == term)
            stack_sum_share_by_line(&sum->stacks, &offcpu->by_place.items[sum->place], &shares);
    vec_each (share, &shares) {
        const struct stack *stack = wanted_part(offcpu, share->stack);
        uint64_t key = offcpu->options.by_line ? (uintptr_t)stack : stack_names_key(stack);
        size_t index = map_index(&numbers, key, totals.count);
        __auto_type total = vec_at(&totals, index);
        total->sum = (struct offcpu_sum){
            who, share->ns > total->largest_ns ? stack : total->sum.stack,
            total->sum.ns + share->ns, total->sum.inferred_ns + share->inferred_ns, term};
        total->largest_ns = max64(total->largest_ns, share->ns);
    }
    vec_each (total, &totals)
        offcpu->options.take(offcpu->options.user, &total->sum);
    vec_free(&totals);
    vec_free(&shares);
    map_free(&numbers);
}

static int compare_sums(const void *left, const void *right)
{
    const struct offcpu_sum *a = left, *b = right;
    return a->ns != b->ns ? compare64(b->ns, a->ns) : compare64(a->who.tid, b->who.tid);
}

static const void *fetch_row(void *source, size_t index)
{
    struct offcpu *offcpu = source;
    const struct offcpu_sum *sum = paged_get(&offcpu->sums, index);
    size_t view = map_index(&offcpu->numbers, (uintptr_t)sum->stack, offcpu->views.count);
    offcpu->row = (struct offcpu_row){sum->who.tid, sum->who.pid,     sum->who.comm,
                                      sum->ns,      sum->inferred_ns, offcpu->views.items[view]};
    return &offcpu->row;
}

static void finish(struct report *report, const struct period *period)
{
    struct offcpu *offcpu = (struct offcpu *)report;
    for (size_t index = 0; index < offcpu->saved.count;) {
        struct account account = {0};
        struct identity who = load_account(offcpu, &index, &account);
        for (enum term term = TERM_RUNNING; term <= TERM_BLOCKED; term++)
            add_sums(offcpu, who, &account, term);
        free_account(&account);
    }
    paged_free(&offcpu->saved);
    paged_sort(&offcpu->sums, compare_sums);
    report->tables[OFFCPU_STACKS] =
        FETCHED_TABLE("stacks", offcpu_columns, offcpu->sums.count, fetch_row, offcpu);
    report->tables[OFFCPU_NOTES] = stack_notes(&offcpu->reader);
}

static void release(struct report *report)
{
    struct offcpu *offcpu = (struct offcpu *)report;
    vec_each (account, &offcpu->by_slot)
        free_account(account);
    vec_each (sum, &offcpu->by_place)
        stack_sum_free(sum);
    vec_free(&offcpu->by_slot);
    paged_free(&offcpu->saved);
    vec_free(&offcpu->by_place);
    paged_free(&offcpu->sums);
    vec_free(&offcpu->views);
    map_free(&offcpu->numbers);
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
    if (!options->take) {
        offcpu->options.take = keep_sum;
        offcpu->options.user = offcpu;
    }
    offcpu->saved = PAGED(struct saved_share);
    offcpu->sums = PAGED(struct offcpu_sum);
    return &offcpu->report;
}
