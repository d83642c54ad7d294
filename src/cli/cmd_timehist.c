#include "cli/command.h"
#include "render/text/text_sched.h"

struct flags {
    struct timehist_options timehist;
    struct timehist_run *run;
};

static const struct option_spec own_options[] = {
    OWN_FLAG('I', "idle-hist", timehist.idle,
             "only idle time, charged to the last thread before it"),
    OWN_FLAG('s', "summary", timehist.summary_only, "sums by task and by CPU, and no rows"),
    OWN_FLAG('S', "with-summary", timehist.with_summary, "the rows, then the sums"),
    OWN_FLAG('w', "wakeups", timehist.wakeups, "a row for each wake-up too"),
    OWN_FLAG('M', "migrations", timehist.migrations, "a row for each move to another CPU too"),
    OWN_FLAG('n', "next", timehist.next, "show who is switched in"),
    OWN_FLAG('V', "cpu-visual", timehist.cpu_visual, "mark each row's CPU in a chart"),
    OWN_FLAG(0, "state", timehist.state, "show how each task leaves; sum its waits by that"),
    OWN_FLAG(0, "show-prio", timehist.show_priority, "show the priority"),
    OWN_VALUE(0, "prio", "LIST", LIST, timehist.priorities,
              "only these priorities, as in 0-99,120"),
    OWN_FLAG('P', "pre-migrations", timehist.premigration,
             "show the part of the delay before a move"),
    OWN_FLAG('g', "call-graph", timehist.call_graph, "show stacks; this is the default"),
    OWN_FLAG(0, "no-call-graph", timehist.no_call_graph, "show no stacks"),
    OWN_VALUE(0, "max-stack", "N", COUNT, timehist.most_frames,
              "show N frames of a stack; 5 by default"),
    OWN_FLAG('f', "force", timehist.force, "does nothing; perf needs it for another user's file"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    const struct flags *flags = options->flags;
    return timehist_report_create(context, flags->run);
}

static void text_row(const struct options *options, const struct page *page, const void *row)
{
    const struct flags *flags = options->flags;
    render_text_timehist_row(page, &flags->timehist, row);
}

static void text(const struct options *options, const struct page *page)
{
    const struct flags *flags = options->flags;
    render_text_timehist(page, &flags->timehist);
    cli_say_asides(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct flags *flags = options->flags;
    struct timehist_run shared;
    if (!timehist_run_init(&shared, &flags->timehist, error))
        return false;
    /* A row has no site whose stack could stand for its own, so a sample will not do. */
    if (!options->stacks && timehist_shows_stacks(&flags->timehist))
        options->stacks = "all";
    options->session.spared = SPARE_TIMERS | SPARE_INSPECTION | SPARE_THREAD_COUNTERS;
    struct view view = {.create = create,
                        .text = text,
                        .text_row = text_row,
                        .companion = flags->timehist.idle ? &shared.predecessors.sink : NULL};
    flags->run = &shared;
    bool done = view_run(&view, options, NULL, error);
    flags->run = NULL;
    if (done) {
        vec_each (note, &shared.backtraces.notes)
            cli_say(*note);
        if (flags->timehist.priorities && !shared.saw_priority)
            cli_say("this trace has no priorities for the threads in the scope, so --prio selects "
                    "none");
    }
    timehist_run_free(&shared);
    return done;
}

const struct command command_timehist = {
    .name = "timehist",
    .summary = "each switch with its wait, delay and run time; with -I, what idle time follows",
    .topic = TOPIC_LIKE_PEERS,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = timehist_columns,
    .run = run,
};
