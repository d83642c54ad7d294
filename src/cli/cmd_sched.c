/* timehist and latency, which stand in for the commands of perf sched. */
#include "cli/command.h"
#include "render/text.h"
#include "render/text_sched.h"
#include "report/latency.h"

/* perf's layout has no place for what our other results open with. Where that is news to the user,
 * it goes to standard error. */
static void put_asides(const struct page *page)
{
    const struct report_context *context = &page->report->context;
    struct page aside = *page;
    aside.out = stderr;
    if (!page->first || fflush(page->out) != 0)
        return;
    if (context->info->program || (context->scope->inherited && context->scope->selectors.count))
        text_preamble(&aside);
    text_unseen(&aside, SEES_WAKEUPS);
}

static struct report *create_timehist(const struct options *options,
                                      const struct report_context *context)
{
    return timehist_report_create(context);
}

static void timehist_row(const struct options *options, const struct page *page, const void *row)
{
    render_text_timehist_row(page, &options->timehist, row);
}

static void timehist_text(const struct options *options, const struct page *page)
{
    render_text_timehist(page, &options->timehist);
    put_asides(page);
}

static bool run_timehist(struct options *options, int *status, struct error *error)
{
    struct timehist_run run;
    if (!timehist_run_init(&run, &options->timehist, error))
        return false;
    /* A row has no site whose stack could stand for its own, so a sample will not do. */
    if (!options->stacks && timehist_shows_stacks(&options->timehist))
        options->stacks = "all";
    struct view view = {.create = create_timehist,
                        .text = timehist_text,
                        .text_row = timehist_row,
                        .companion = &run.prelude.sink};
    bool done = view_run(&view, options, NULL, error);
    if (done) {
        vec_each (note, &run.backtraces.notes)
            cli_say(*note);
        if (options->timehist.priorities && !run.saw_priority)
            cli_say("this trace has no priorities for the threads in the scope, so --prio selects "
                    "none");
    }
    timehist_run_free(&run);
    return done;
}

static struct report *create_latency(const struct options *options,
                                     const struct report_context *context)
{
    struct latency_order order;
    latency_parse_order(options->sort, &order);
    return latency_report_create(context, &order, options->per_thread);
}

static void latency_text(const struct options *options, const struct page *page)
{
    render_text_latency(page);
    put_asides(page);
}

static bool run_latency(struct options *options, int *status, struct error *error)
{
    if (!latency_parse_order(options->sort, &(struct latency_order){0}))
        return error_usage(error, "cannot sort by '%s'; give any of avg, max, switch, runtime, pid",
                           options->sort);
    return view_run(&(struct view){.create = create_latency, .text = latency_text}, options, NULL,
                    error);
}

const struct command command_timehist = {
    .name = "timehist",
    .summary = "each switch with its wait, delay and run time; with -I, what idle time follows",
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS | OPTIONS_SCHED | OPTIONS_TIMEHIST,
    .columns = timehist_columns,
    .run = run_timehist,
};

const struct command command_latency = {
    .name = "latency",
    .summary = "each task's mean and longest wait for a CPU",
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS | OPTIONS_SCHED | OPTIONS_LATENCY,
    .columns = latency_columns,
    .run = run_latency,
};
