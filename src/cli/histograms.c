#include "cli/histograms.h"

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    const struct flags *flags = options->flags;
    struct distribution_options distribution = {
        .kind = flags->measured,
        .grouping = flags->per_thread    ? GROUP_THREAD
                    : flags->per_process ? GROUP_PROCESS
                    : flags->per_pidns   ? GROUP_PIDNS
                                         : GROUP_ALL,
        .milliseconds = flags->milliseconds,
        .include_idle = flags->include_idle,
    };
    return distribution_report_create(context, &distribution);
}

static void text(const struct options *options, const struct page *page)
{
    const struct flags *flags = options->flags;
    render_text_histograms(page, &(struct histogram_style){flags->timestamp, flags->extension,
                                                           flags->why, flags->per_pidns});
}

static void check_grouping(void *user, const struct report *report, const struct period *period)
{
    const struct options *options = user;
    struct flags *flags = options->flags;
    unsigned sees = report->context.info->sees;
    if (flags->is_checked || flags->per_thread)
        return;
    flags->is_checked = true;
    if (flags->per_process && !(sees & SEES_PIDS))
        cli_say("this trace has no process ids, so -P gives a histogram for each thread");
    else if (flags->per_pidns && !(sees & SEES_PIDNS))
        cli_say("this trace has no pid namespaces, so --pidnss gives one histogram");
}

/* bcc's operands: a result every `interval`, `count` times. */
static bool take_operands(struct options *options, struct error *error)
{
    struct schedule *schedule = &options->session.schedule;
    int64_t count = 0;
    if (options->operand_count >= 1 &&
        !options_parse_time_operand("the interval", "--interval", options->operands[0],
                                    &schedule->interval_ns, error))
        return false;
    if (options->operand_count >= 2 &&
        !options_parse_count("the count", options->operands[1], &count, error))
        return false;
    options_limit_intervals(options, count);
    return true;
}

bool histograms_run(struct options *options, enum episode_kind measured, const char *banner,
                    struct error *error)
{
    struct flags *flags = options->flags;
    flags->measured = measured;
    /* A thread that runs with no wake-up has had a slice that we missed, which ends a time off. */
    options->session.spared =
        SPARE_BEYOND_EPISODES | (measured == EPISODE_SLICE ? SPARE_WAKEUPS : 0);
    return take_operands(options, error) && view_run(&(struct view){.create = create,
                                                                    .text = text,
                                                                    .seen = check_grouping,
                                                                    .user = options,
                                                                    .banner = banner,
                                                                    .endless = true},
                                                     options, NULL, error);
}
