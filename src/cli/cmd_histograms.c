/* cpudist and runqlat, which differ only in what they measure. */
#include "cli/command.h"
#include "report/distribution.h"

static struct report *create_for(enum episode_kind kind, const struct options *options,
                                 const struct report_context *context)
{
    struct distribution_options distribution = {
        .kind = kind,
        .grouping = options->per_thread    ? GROUP_THREAD
                    : options->per_process ? GROUP_PROCESS
                    : options->per_pidns   ? GROUP_PIDNS
                                           : GROUP_ALL,
        .milliseconds = options->milliseconds,
        .include_idle = options->include_idle,
    };
    return distribution_report_create(context, &distribution);
}

static struct report *create_cpudist(const struct options *options,
                                     const struct report_context *context)
{
    return create_for(options->off_cpu ? EPISODE_OFF : EPISODE_SLICE, options, context);
}

static struct report *create_runqlat(const struct options *options,
                                     const struct report_context *context)
{
    return create_for(EPISODE_WAIT, options, context);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_histograms(page, &(struct histogram_style){options->timestamp, options->extension,
                                                           options->why, options->per_pidns});
}

static void check_grouping(void *user, const struct report *report, const struct period *period)
{
    const struct options *options = user;
    unsigned sees = report->context.info->sees;
    if (period->start_ns != range_start_ns(&options->session.schedule.range, period->window_ns) ||
        options->per_thread)
        return;
    if (options->per_process && !(sees & SEES_PIDS))
        cli_say("this trace has no process ids, so -P gives a histogram for each thread");
    else if (options->per_pidns && !(sees & SEES_PIDNS))
        cli_say("this trace has no pid namespaces, so --pidnss gives one histogram");
}

/* bcc's operands: a result every `interval`, `count` times. */
static bool take_operands(struct options *options, struct error *error)
{
    struct schedule *schedule = &options->session.schedule;
    int64_t count = 0;
    if (options->operand_count >= 1 && !options_parse_duration("the interval", options->operands[0],
                                                               &schedule->interval_ns, error))
        return false;
    if (options->operand_count >= 2 &&
        !options_parse_count("the count", options->operands[1], &count, error))
        return false;
    /* Scripts pass 99999999 for no end. */
    if (count && count < EVENT_MAX_TIME_NS / 4 / schedule->interval_ns &&
        (!schedule->duration_ns || count * schedule->interval_ns < schedule->duration_ns))
        schedule->duration_ns = count * schedule->interval_ns;
    return true;
}

static bool run_view(struct view view, struct options *options, struct error *error)
{
    view.text = text;
    view.seen = check_grouping;
    view.user = options;
    view.endless = true;
    return take_operands(options, error) && view_run(&view, options, NULL, error);
}

static bool run_cpudist(struct options *options, int *status, struct error *error)
{
    const char *banner = options->off_cpu ? "Tracing off-CPU time... Hit Ctrl-C to end."
                                          : "Tracing on-CPU time... Hit Ctrl-C to end.";
    return run_view((struct view){.create = create_cpudist, .banner = banner}, options, error);
}

static bool run_runqlat(struct options *options, int *status, struct error *error)
{
    return run_view((struct view){.create = create_runqlat,
                                  .banner = "Tracing run queue latency... Hit Ctrl-C to end."},
                    options, error);
}

const struct command command_cpudist = {
    .name = "cpudist",
    .summary = "a histogram of how long threads stay on, or off, the CPU",
    .operands = "[INTERVAL [COUNT]]",
    .most_operands = 2,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_BCC | OPTIONS_CPUDIST,
    .columns = distribution_columns,
    .answers_to_link = true,
    .run = run_cpudist,
};

const struct command command_runqlat = {
    .name = "runqlat",
    .summary = "a histogram of how long runnable threads wait for a CPU",
    .operands = "[INTERVAL [COUNT]]",
    .most_operands = 2,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_BCC | OPTIONS_RUNQLAT,
    .columns = distribution_columns,
    .answers_to_link = true,
    .run = run_runqlat,
};
