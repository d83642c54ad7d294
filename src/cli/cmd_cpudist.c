#include "cli/histograms.h"

static const struct option_spec own_options[] = {
    OWN_FLAG('O', "offcpu", off_cpu, "measure the time off the CPU instead"),
    OWN_FLAG('I', "include-idle", include_idle, "count each CPU's idle task too"),
    OWN_FLAG('e', "extension", extension, "add the average, the total and the count"),
    HISTOGRAM_OPTIONS,
    {0},
};

static bool run(struct options *options, int *status, struct error *error)
{
    const struct flags *flags = options->flags;
    if (flags->off_cpu)
        return histograms_run(options, EPISODE_OFF, "Tracing off-CPU time... Hit Ctrl-C to end.",
                              error);
    return histograms_run(options, EPISODE_SLICE, "Tracing on-CPU time... Hit Ctrl-C to end.",
                          error);
}

const struct command command_cpudist = {
    .name = "cpudist",
    .summary = "a histogram of how long threads stay on, or off, the CPU",
    .topic = TOPIC_LIKE_PEERS,
    .operands = "[INTERVAL [COUNT]]",
    .most_operands = 2,
    .groups = OPTIONS_OF_A_REPORT,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = distribution_columns,
    .answers_to_link = true,
    .run = run,
};
