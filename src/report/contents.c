#include "report/contents.h"

#include "report/questions.h"

struct contents {
    struct report report;
    int64_t threads;
    question_rows questions;
};

static void on_done(struct sink *sink, const struct thread *thread)
{
    ((struct contents *)sink)->threads++;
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
}

static void release(struct report *report)
{
    vec_free(&((struct contents *)report)->questions);
}

struct report *contents_report_create(const struct analysis_context *context)
{
    static const struct report prototype = {
        .sink = {.thread_done = on_done}, .finish = finish, .release = release};
    return report_create(sizeof(struct contents), &prototype, context);
}
