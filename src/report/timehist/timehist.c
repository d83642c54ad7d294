#include "report/timehist/timehist.h"

#include "base/units.h"
#include "report/timehist/timehist_summary.h"

#define DEFAULT_FRAMES 5

#define ROW struct timehist_row
#define OF(who, key_, member, type_, help_) \
    { \
        .key = (key_), .type = (type_), .help = (help_), \
        .offset = offsetof(ROW, who) + offsetof(struct identity, member) \
    }

const struct column timehist_columns[] = {
    COLUMN(time_ns, NULL, COLUMN_NUMBER, "when it happened, on the trace's clock"),
    COLUMN(cpu, NULL, COLUMN_NUMBER, "where"),
    COLUMN(event, NULL, COLUMN_TEXT, "switch, wakeup or migration"),
    OF(task, "tid", tid, COLUMN_NUMBER, "the thread that was on the CPU; 0 is the idle task"),
    OF(task, "pid", pid, COLUMN_NUMBER, "its process"),
    OF(task, "comm", comm, COLUMN_TEXT, "its name"),
    COLUMN(prio, NULL, COLUMN_NUMBER, "its priority: below 100 is real-time, 120 is nice 0"),
    COLUMN(prio_in, NULL, COLUMN_NUMBER, "the same, when it was switched in"),
    COLUMN(wait_ns, NULL, COLUMN_MS, "from its last switch-out to its switch-in"),
    COLUMN(delay_ns, NULL, COLUMN_MS, "of that, runnable and waiting for a CPU"),
    COLUMN(run_ns, NULL, COLUMN_MS, "from its switch-in until now, interrupts included"),
    COLUMN(premigration_ns, NULL, COLUMN_MS, "the part of the delay before its last move"),
    COLUMN(state, NULL, COLUMN_TEXT, "how it leaves: R, S, D, I, T or X"),
    OF(target, "target_tid", tid, COLUMN_NUMBER, "the thread that is switched in, woken or moved"),
    OF(target, "target_pid", pid, COLUMN_NUMBER, "its process"),
    OF(target, "target_comm", comm, COLUMN_TEXT, "its name"),
    COLUMN(from_cpu, NULL, COLUMN_NUMBER, "where a move starts"),
    COLUMN(to_cpu, NULL, COLUMN_NUMBER, "where it ends"),
    OF(last, "last_tid", tid, COLUMN_NUMBER, "with -I: the last thread before the idle time"),
    OF(last, "last_pid", pid, COLUMN_NUMBER, "its process"),
    OF(last, "last_comm", comm, COLUMN_TEXT, "its name"),
    COLUMN(stack, NULL, COLUMN_WORDS, "where the thread, or that last one, left; innermost first"),
    {0},
};

struct timehist {
    struct report report;
    struct timehist_run *run;
    struct timehist_options options;
    struct summary *summary; /* NULL if none is wanted */
    bool takes_all;          /* no scope of threads, and no --prio */
};

static const struct identity nobody = {NO_VALUE, NO_VALUE, NULL};
static const struct identity idle_task = {0, 0, NULL};

/* A NULL thread is the idle task. */
static bool is_selected(struct timehist *timehist, const struct thread *thread, int64_t priority)
{
    if (timehist->takes_all)
        return true;
    if (!thread || !scope_has_thread(timehist->report.context.scope, thread))
        return false;
    priority = priority == NO_VALUE ? thread->priority : priority;
    timehist->run->saw_priority |= priority != NO_VALUE;
    return !timehist->options.priorities ||
           ((uint64_t)priority < TIMEHIST_PRIORITIES && timehist->run->priorities[priority]);
}

static struct timehist_row new_row(struct timehist *timehist, enum timehist_kind kind,
                                   int64_t time_ns, int cpu)
{
    static const char *const events[] = {"switch", "wakeup", "migration"};
    int *cpu_count = &timehist->report.context.cpu_count;
    *cpu_count = (int)max64(*cpu_count, cpu + 1);
    return (struct timehist_row){
        .time_ns = time_ns,
        .cpu = cpu,
        .event = events[kind],
        .task = nobody,
        .last = nobody,
        .prio = NO_VALUE,
        .prio_in = NO_VALUE,
        .wait_ns = NO_VALUE,
        .delay_ns = NO_VALUE,
        .run_ns = NO_VALUE,
        .premigration_ns = NO_VALUE,
        .from_cpu = NO_VALUE,
        .to_cpu = NO_VALUE,
        .kind = kind,
        .cpu_count = *cpu_count,
    };
}

static const char *state_letter(enum task_state state)
{
    static const char *const letters[TASK_STATE_MASK + 1] = {
        [TASK_RUNNABLE] = "R", [TASK_SLEEPING] = "S", [TASK_UNINTERRUPTIBLE] = "D",
        [TASK_IOWAIT] = "D",   [TASK_PARKED] = "I",   [TASK_STOPPED] = "T",
        [TASK_DEAD] = "X",     [TASK_UNSURE] = "?",
    };
    return letters[state];
}

static const struct backtrace *chain_of(struct timehist *timehist, const struct stack *stack)
{
    bool shown = timehist_shows_stacks(&timehist->options);
    return shown ? backtraces_get(&timehist->run->backtraces, stack) : NULL;
}

/* `last` is given only with -I. */
__attribute__((noinline)) static void
put_switch(struct timehist *timehist, const struct episode *slice, const struct predecessor *last)
{
    const struct thread *thread = slice->thread;
    const struct arrival *arrival = slice->arrival;
    struct timehist_row row = new_row(timehist, TIMEHIST_SWITCH, slice->end_ns, slice->cpu);
    row.task = thread ? thread_identity(thread) : idle_task;
    row.target = slice->next       ? thread_identity(slice->next)
                 : slice->next_tid ? (struct identity){slice->next_tid, NO_VALUE, NULL}
                                   : idle_task;
    row.last = last ? thread_identity(&last->thread) : nobody;
    row.prio = thread ? thread->priority : NO_VALUE;
    row.prio_in = arrival->priority;
    row.wait_ns = arrival->off_ns;
    row.delay_ns = thread ? arrival->queued_ns : 0;
    row.premigration_ns = thread ? arrival->unmoved_ns : 0;
    row.run_ns = slice->whole ? slice->end_ns - slice->start_ns : NO_VALUE;
    row.state = thread ? state_letter(slice->wait->state) : "I";
    const struct stack *stack = thread ? slice->wait->stack : last ? last->stack : NULL;
    const struct backtrace *chain = chain_of(timehist, stack);
    row.stack = backtrace_words(chain);
    row.stack_text = chain ? chain->text : NULL;
    report_stream(&timehist->report, &row);
}

static void hear_slice(struct timehist *timehist, const struct episode *slice)
{
    bool selected =
        !timehist->options.idle && is_selected(timehist, slice->thread, slice->arrival->priority);
    if (timehist->summary)
        summary_add_slice(timehist->summary, slice, selected);
    if (selected && slice->ended && !timehist->options.summary_only)
        put_switch(timehist, slice, NULL);
}

/* With -I, idle time belongs to the thread that left the CPU last, and is in the scope with it. */
__attribute__((noinline)) static void hear_idle(struct timehist *timehist,
                                                const struct episode *idle)
{
    const struct predecessor *last =
        timehist->options.idle ? predecessors_find(&timehist->run->predecessors, idle) : NULL;
    bool selected = is_selected(timehist, last ? &last->thread : NULL, NO_VALUE);
    if (timehist->summary) {
        summary_add_idle(timehist->summary, idle, selected);
        if (last && selected)
            summary_add_follower(timehist->summary, &last->thread, idle);
        if (last && idle->whole && timehist_shows_stacks(&timehist->options))
            summary_add_callchain(timehist->summary, idle, selected,
                                  selected ? chain_of(timehist, last->stack) : NULL);
    }
    if (idle->ended && selected && !timehist->options.summary_only)
        put_switch(timehist, idle, last);
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct timehist *timehist = (struct timehist *)sink;
    if (!scope_has_cpu(timehist->report.context.scope, episode->cpu))
        return;
    if (episode->kind == EPISODE_IDLE)
        hear_idle(timehist, episode);
    else
        hear_slice(timehist, episode);
}

/* For -s with nothing to select. It is flat, since the sums are all that it does for a switch. */
__attribute__((flatten)) static void sum_episode(struct sink *sink, const struct episode *episode)
{
    struct timehist *timehist = (struct timehist *)sink;
    if (episode->kind == EPISODE_IDLE)
        hear_idle(timehist, episode);
    else
        summary_add_slice(timehist->summary, episode, true);
}

/* It is shown if either of its two threads is selected. */
static void put_queue_event(struct timehist *timehist, enum timehist_kind kind,
                            const struct queue_event *queue_event)
{
    if (!is_selected(timehist, queue_event->thread, NO_VALUE) &&
        !is_selected(timehist, queue_event->current, NO_VALUE))
        return;
    struct timehist_row row =
        new_row(timehist, kind, queue_event->time_ns,
                queue_event->cpu < 0 ? queue_event->to_cpu : queue_event->cpu);
    if (queue_event->current)
        row.task = thread_identity(queue_event->current);
    else if (ledger_open_span(timehist->report.context.ledger, queue_event->cpu).term == TERM_IDLE)
        row.task = idle_task;
    row.target = thread_identity(queue_event->thread);
    if (kind == TIMEHIST_MIGRATION) {
        row.from_cpu = queue_event->from_cpu < 0 ? NO_VALUE : queue_event->from_cpu;
        row.to_cpu = queue_event->to_cpu;
    }
    report_stream(&timehist->report, &row);
}

static void on_wakeup(struct sink *sink, const struct queue_event *wakeup)
{
    struct timehist *timehist = (struct timehist *)sink;
    if (scope_has_cpu(timehist->report.context.scope, wakeup->cpu))
        put_queue_event(timehist, TIMEHIST_WAKEUP, wakeup);
}

static bool shows_queue_events(const struct timehist_options *options)
{
    return !options->summary_only && !options->idle;
}

static void on_migration(struct sink *sink, const struct queue_event *migration)
{
    struct timehist *timehist = (struct timehist *)sink;
    const struct scope *scope = timehist->report.context.scope;
    if (!scope_has_cpu(scope, migration->from_cpu) && !scope_has_cpu(scope, migration->to_cpu))
        return;
    if (timehist->summary && is_selected(timehist, migration->thread, NO_VALUE))
        summary_add_migration(timehist->summary, migration->thread);
    if (timehist->options.migrations && shows_queue_events(&timehist->options))
        put_queue_event(timehist, TIMEHIST_MIGRATION, migration);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct timehist *timehist = (struct timehist *)sink;
    if (timehist->summary)
        summary_identify(timehist->summary, thread);
}

static void finish(struct report *report, const struct period *period)
{
    struct timehist *timehist = (struct timehist *)report;
    if (timehist->summary)
        summary_finish(timehist->summary, report, period);
}

static void release(struct report *report)
{
    summary_destroy(((struct timehist *)report)->summary);
}

struct report *timehist_report_create(const struct analysis_context *context,
                                      struct timehist_run *run)
{
    const struct timehist_options *options = run->options;
    bool takes_all = !scope_limits_threads(context->scope) && !options->priorities;
    bool only_sums =
        takes_all && options->summary_only && !options->idle && !context->scope->cpus.count;
    const struct report prototype = {
        .sink = {.episode = only_sums ? sum_episode : on_episode,
                 .wakeup = options->wakeups && shows_queue_events(options) ? on_wakeup : NULL,
                 .migration = on_migration,
                 .thread_done = on_done,
                 .unwanted_episodes = 1 << EPISODE_OFF | 1 << EPISODE_BUSY | 1 << EPISODE_WAIT},
        .finish = finish,
        .release = release,
    };
    struct timehist *timehist = report_create(sizeof(*timehist), &prototype, context);
    timehist->run = run;
    timehist->options = *options;
    timehist->takes_all = takes_all;
    if (timehist_has_summary(options))
        timehist->summary = summary_create(context->start_ns, options);
    if (!options->summary_only)
        timehist->report.stream = (struct table){.key = "events", .columns = timehist_columns};

    return &timehist->report;
}

static bool parse_priorities(const char *list, bool *priorities)
{
    for (const char *at = list;; at++) {
        int64_t first = 0, last = 0;
        at = units_parse_range(at, TIMEHIST_PRIORITIES - 1, &first, &last);
        if (!at)
            return false;
        while (first <= last)
            priorities[first++] = true;
        if (*at != ',')
            return !*at;
    }
}

bool timehist_run_init(struct timehist_run *run, const struct timehist_options *options,
                       struct error *error)
{
    *run = (struct timehist_run){
        .options = options,
        .backtraces.most_frames =
            options->most_frames ? (size_t)options->most_frames : DEFAULT_FRAMES,
    };
    predecessors_init(&run->predecessors);
    return !options->priorities || parse_priorities(options->priorities, run->priorities) ||
           error_usage(error, "--prio takes priorities from 0 to 139, as in 0-99,120, not '%s'",
                       options->priorities);
}

void timehist_run_free(struct timehist_run *run)
{
    predecessors_free(&run->predecessors);
    backtraces_free(&run->backtraces);
}
