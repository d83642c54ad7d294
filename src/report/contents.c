#include "report/contents.h"

#include "report/questions.h"

struct contents {
    struct report report;
    int64_t threads;
    question_rows questions;
    VEC(struct runtime_row) runtimes;
    struct map processes; /* those that are counted there */
};

#define ROW struct runtime_row

static const struct column runtime_columns[] = {
    COLUMN(name, NULL, COLUMN_TEXT, "the run time and its version"),
    COLUMN(processes, NULL, COLUMN_NUMBER, "that have it"),
    COLUMN(frames, NULL, COLUMN_TEXT, "own, if its functions were read; or native"),
    {0},
};

static void count_runtime(struct contents *contents, const struct process *process)
{
    const char *frames = process->runtime_is_read ? "own" : "native";
    vec_each (row, &contents->runtimes) {
        if (strcmp(row->name, process->runtime) == 0 && strcmp(row->frames, frames) == 0) {
            row->processes++;
            return;
        }
    }
    vec_push(&contents->runtimes, (struct runtime_row){process->runtime, 1, frames});
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct contents *contents = (struct contents *)sink;
    const struct process *process = thread->process;
    contents->threads++;
    if (process && process->runtime && !map_put(&contents->processes, process->serial)->number++)
        count_runtime(contents, process);
}

static void finish(struct report *report, const struct period *period)
{
    const int64_t *events = period->tally.events;
    int64_t cpus = 0;
    int64_t all = 0;
    for (int cpu = 0; cpu < EVENT_MAX_CPUS; cpu++)
        cpus += ledger_has_cpu(report->context.ledger, cpu);
    for (int kind = 0; kind < EVENT_KINDS; kind++)
        all += events[kind];

    facts *counts = &report->facts;
    report->facts_key = "counts";
    facts_number(counts, "cpus", cpus);
    facts_number(counts, "threads", ((struct contents *)report)->threads);
    facts_number(counts, "events", all);
    facts_number(counts, "switches", events[EVENT_SWITCH]);
    /* A source that has both events tells of most wake-ups twice. */
    facts_number(counts, "wakeups",
                 (events[EVENT_WAKING] ? events[EVENT_WAKING] : events[EVENT_WAKEUP]) +
                     events[EVENT_WAKEUP_NEW]);
    facts_number(counts, "migrations", events[EVENT_MIGRATE]);
    facts_number(counts, "forks", events[EVENT_FORK]);
    facts_number(counts, "execs", events[EVENT_EXEC]);
    facts_number(counts, "interrupts", events[EVENT_IRQ_ENTRY]);
    facts_number(counts, "samples", period_samples(report->context.info, period));
    facts_number(counts, "throttles", period_throttles(report->context.info, period));
    facts_number(counts, "lost", period->tally.lost_events);

    /* Not the first table, so that CSV has the counts. */
    question_rows *questions = &((struct contents *)report)->questions;
    *questions = questions_ask(report->context.info, &period->tally);
    report->tables[1] = TABLE("questions", questions_columns, questions);
    report->tables[2] = TABLE("runtimes", runtime_columns, &((struct contents *)report)->runtimes);
}

static void release(struct report *report)
{
    vec_free(&((struct contents *)report)->questions);
    vec_free(&((struct contents *)report)->runtimes);
    map_free(&((struct contents *)report)->processes);
}

struct report *contents_report_create(const struct analysis_context *context)
{
    static const struct report prototype = {
        .sink = {.thread_done = on_done}, .finish = finish, .release = release};
    return report_create(sizeof(struct contents), &prototype, context);
}
