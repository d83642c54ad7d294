#include "report/timehist/timehist_summary.h"

#include <math.h>

#include "base/memory.h"

#define ROW struct summary_task
static const struct column task_columns[] = {
    COLUMN(tid, NULL, COLUMN_NUMBER, "the thread"),
    COLUMN(pid, NULL, COLUMN_NUMBER, "its process"),
    COLUMN(comm, NULL, COLUMN_TEXT, "its last name"),
    COLUMN(parent, NULL, COLUMN_NUMBER, "the process that created it"),
    COLUMN(count, NULL, COLUMN_NUMBER, "its switch-outs, or with -I the idle times after it"),
    COLUMN(total_ns, NULL, COLUMN_MS, "their part inside the interval"),
    COLUMN(min_ns, NULL, COLUMN_MS, "the shortest"),
    COLUMN(avg_ns, NULL, COLUMN_MS, "the mean"),
    COLUMN(max_ns, NULL, COLUMN_MS, "the longest"),
    COLUMN(stddev_percent, NULL, COLUMN_REAL, "the mean's standard error, as a share of it"),
    COLUMN(migrations, NULL, COLUMN_NUMBER, "moves to another CPU"),
    COLUMN(sleep_ns, NULL, COLUMN_MS, "wait time after leaving in any state but D and R"),
    COLUMN(iowait_ns, NULL, COLUMN_MS, "wait time after leaving in state D"),
    COLUMN(preempt_ns, NULL, COLUMN_MS, "wait time after leaving runnable"),
    COLUMN(delay_ns, NULL, COLUMN_MS, "of those three, runnable"),
    COLUMN(open_ns, NULL, COLUMN_MS, "not in the total, because an end was not seen"),
    {0},
};
#undef ROW

#define ROW struct summary_callchain
static const struct column callchain_columns[] = {
    COLUMN(idle_ns, NULL, COLUMN_MS, "idle time after a thread left there"),
    COLUMN(count, NULL, COLUMN_NUMBER, "how often"),
    COLUMN(stack, NULL, COLUMN_WORDS, "innermost first"),
    COLUMN(label, NULL, COLUMN_TEXT, "for a row without a stack, why"),
    {0},
};
#undef ROW

#define ROW struct summary_cpu
static const struct column cpu_columns[] = {
    COLUMN(cpu, NULL, COLUMN_NUMBER, "the CPU"),
    COLUMN(count, NULL, COLUMN_NUMBER, "times it left idle"),
    COLUMN(idle_ns, NULL, COLUMN_MS, "their part inside the interval, interrupts included"),
    COLUMN(open_ns, NULL, COLUMN_MS, "idle as well, but an end was not seen"),
    COLUMN(unknown_ns, NULL, COLUMN_MS, "time in which the trace does not say who ran"),
    NESTED(callchains, callchain_columns, "with -I: the idle time by the last thread's stack"),
    {0},
};

struct summary {
    int64_t start_ns;
    bool idle, has_callchains;
    int64_t idle_switches; /* those that are selected */
    struct paged_map tasks;
    VEC(struct summary_task *) live; /* by slot; NULL until the thread is heard of */
    struct paged rows;
    VEC(struct summary_cpu) cpus; /* by number, until the end */
};

struct summary *summary_create(int64_t start_ns, const struct timehist_options *options)
{
    struct summary *summary = NEW(struct summary);
    summary->start_ns = start_ns;
    summary->tasks = PAGED_MAP(struct summary_task);
    summary->rows = PAGED(struct summary_task);
    summary->idle = options->idle;
    summary->has_callchains = options->idle && timehist_shows_stacks(options);
    return summary;
}

void summary_destroy(struct summary *summary)
{
    if (!summary)
        return;
    vec_each (cpu, &summary->cpus) {
        vec_free(&cpu->chains);
        map_free(&cpu->places);
    }
    vec_free(&summary->cpus);
    paged_map_free(&summary->tasks);
    vec_free(&summary->live);
    paged_free(&summary->rows);
    free(summary);
}

static void identify(struct summary_task *task, const struct thread *thread)
{
    struct identity identity = thread_identity(thread);
    task->tid = identity.tid;
    task->pid = identity.pid;
    task->comm = identity.comm;
    task->parent = thread->parent ? thread->parent : NO_VALUE;
}

__attribute__((noinline)) static struct summary_task *find_task(struct summary *summary,
                                                                const struct thread *thread)
{
    struct summary_task *task = paged_map_at(&summary->tasks, thread->serial);
    if (!task->is_heard)
        identify(task, thread);
    task->is_heard = true;
    if (!task->is_done)
        summary->live.items[thread->slot] = task;
    return task;
}

/* A slot alone will not do: with -I, a thread is heard of after its end. */
static struct summary_task *task_of(struct summary *summary, const struct thread *thread)
{
    struct summary_task *task = *vec_at(&summary->live, thread->slot);
    return USUALLY(task && task->record.key == thread->serial) ? task : find_task(summary, thread);
}

void summary_identify(struct summary *summary, const struct thread *thread)
{
    if (!summary->idle && !map_find(&summary->tasks.open, thread->serial))
        return;
    struct summary_task *task = paged_map_at(&summary->tasks, thread->serial);
    if (task->is_heard)
        identify(task, thread);
    task->is_done = true;
    *vec_at(&summary->live, thread->slot) = NULL;
    paged_map_close(&summary->tasks, thread->serial);
}

static int64_t inside_ns(const struct summary *summary, const struct episode *episode)
{
    return report_inside_ns(episode, summary->start_ns);
}

/* `arrival` is NULL for an idle time. */
static void add_episode(const struct summary *summary, struct summary_task *task,
                        const struct episode *episode, const struct arrival *arrival)
{
    task->count += episode->ended;
    if (RARELY(!episode->whole)) {
        task->open_ns += inside_ns(summary, episode);
        return;
    }
    int64_t length_ns = episode->end_ns - episode->start_ns;
    task->total_ns += inside_ns(summary, episode);
    task->min_ns = task->whole_count++ ? min64(task->min_ns, length_ns) : length_ns;
    task->max_ns = max64(task->max_ns, length_ns);
    task->whole_ns += length_ns;
    task->squares += (double)length_ns * (double)length_ns;
    if (!arrival)
        return;
    task->delay_ns += or_zero(arrival->queued_ns);
    if (arrival->state == TASK_RUNNABLE)
        task->preempt_ns += or_zero(arrival->off_ns);
    else if (arrival->state == TASK_UNINTERRUPTIBLE || arrival->state == TASK_IOWAIT)
        task->iowait_ns += or_zero(arrival->off_ns);
    else
        task->sleep_ns += or_zero(arrival->off_ns);
}

void summary_add_migration(struct summary *summary, const struct thread *thread)
{
    task_of(summary, thread)->migrations++;
}

void summary_add_slice(struct summary *summary, const struct episode *slice, bool selected)
{
    struct summary_task *task = selected ? task_of(summary, slice->thread) : NULL;
    struct summary_cpu *cpu = vec_at(&summary->cpus, slice->cpu);
    const struct episode copy = *slice;
    cpu->busy_ns += inside_ns(summary, &copy);
    if (selected)
        add_episode(summary, task, &copy, copy.arrival);
}

void summary_add_follower(struct summary *summary, const struct thread *thread,
                          const struct episode *idle)
{
    add_episode(summary, task_of(summary, thread), idle, NULL);
}

void summary_add_idle(struct summary *summary, const struct episode *idle, bool selected)
{
    struct summary_cpu *cpu = vec_at(&summary->cpus, idle->cpu);
    cpu->count += idle->ended;
    summary->idle_switches += idle->ended && selected;
    *(idle->whole ? &cpu->idle_ns : &cpu->open_ns) += inside_ns(summary, idle);
}

void summary_add_callchain(struct summary *summary, const struct episode *idle, bool selected,
                           const struct backtrace *chain)
{
    struct summary_cpu *cpu = vec_at(&summary->cpus, idle->cpu);
    const char *text = chain ? chain->text : selected ? "no stack" : "other threads";
    struct map_entry *place = map_put(&cpu->places, chain ? (uintptr_t)chain : selected);
    if (!place->number) {
        vec_push(&cpu->chains, (struct summary_callchain){.stack = backtrace_words(chain),
                                                          .label = chain ? NULL : text,
                                                          .text = text});
        place->number = (int64_t)cpu->chains.count;
    }
    struct summary_callchain *row = vec_at(&cpu->chains, place->number - 1);
    row->idle_ns += inside_ns(summary, idle);
    row->count++;
}

static void finish_task(const struct summary *summary, struct summary_task *task)
{
    if (summary->idle)
        task->sleep_ns = task->iowait_ns = task->preempt_ns = task->delay_ns = NO_VALUE;
    if (!task->whole_count) {
        task->min_ns = task->avg_ns = task->max_ns = NO_VALUE;
        return;
    }
    double count = (double)task->whole_count;
    double mean = (double)task->whole_ns / count;
    double spread = task->squares / count - mean * mean;
    task->avg_ns = task->whole_ns / task->whole_count;
    if (task->min_ns < task->max_ns && spread > 0)
        task->stddev_percent = 100 * sqrt(spread / (count - 1)) / mean;
}

static int compare_tasks(const void *left, const void *right)
{
    const struct summary_task *a = left;
    const struct summary_task *b = right;
    return a->tid != b->tid ? compare64(a->tid, b->tid)
                            : compare64((int64_t)a->record.key, (int64_t)b->record.key);
}

static int compare_callchains(const void *left, const void *right)
{
    const struct summary_callchain *a = left;
    const struct summary_callchain *b = right;
    return a->idle_ns != b->idle_ns ? compare64(b->idle_ns, a->idle_ns) : strcmp(a->text, b->text);
}

/* A CPU that was never idle has a row too. One that is dropped has heard of nothing. */
static void finish_cpus(struct summary *summary, const struct analysis_context *context,
                        int64_t window_ns)
{
    size_t kept = 0;
    for (int id = 0; id < ledger_cpu_limit(context->ledger); id++) {
        if (!ledger_has_cpu(context->ledger, id) || !scope_has_cpu(context->scope, id))
            continue;
        struct summary_cpu cpu = *vec_at(&summary->cpus, id);
        cpu.cpu = id;
        cpu.unknown_ns = window_ns - cpu.busy_ns - cpu.idle_ns - cpu.open_ns;
        cpu.idle_ns = context->info->per_task ? NO_VALUE : cpu.idle_ns;
        vec_sort(&cpu.chains, compare_callchains);
        if (summary->has_callchains)
            cpu.callchains = TABLE("callchains", callchain_columns, &cpu.chains);
        *vec_at(&summary->cpus, kept) = cpu;
        kept++;
    }
    summary->cpus.count = kept;
}

void summary_finish(struct summary *summary, struct report *report, const struct period *period)
{
    int64_t window_ns = period->end_ns - period->start_ns;
    int64_t switches = summary->idle_switches;
    int64_t tasks = 0;
    int64_t total_ns = 0;
    for (size_t number = 1; number <= summary->tasks.records.count; number++) {
        struct summary_task *task = paged_map_numbered(&summary->tasks, number);
        finish_task(summary, task);
        tasks += task->count > 0;
        switches += task->count;
        total_ns += task->total_ns;
        if (task->count || task->open_ns)
            paged_push(&summary->rows, task);
    }
    vec_free(&summary->live);
    paged_map_free(&summary->tasks);
    paged_sort(&summary->rows, compare_tasks);
    finish_cpus(summary, &report->context, window_ns);

    report->tables[SUMMARY_TASKS] =
        FETCHED_TABLE("tasks", task_columns, summary->rows.count, paged_fetch, &summary->rows);
    report->tables[SUMMARY_CPUS] = TABLE("idle", cpu_columns, &summary->cpus);
    report->facts_key = "totals";
    facts_number(&report->facts, "tasks", tasks);
    facts_number(&report->facts, "switches", switches);
    facts_number(&report->facts, "total_ns", total_ns);
    facts_number(&report->facts, "window_ns", window_ns);
}
