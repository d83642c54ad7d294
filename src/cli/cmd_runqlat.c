#include "cli/histograms.h"

static const struct option_spec own_options[] = {
    OWN_FLAG(0, "pidnss", per_pidns, "a histogram for each pid namespace"),
    HISTOGRAM_OPTIONS,
    {0},
};

static bool run(struct options *options, int *status, struct error *error)
{
    return histograms_run(options, EPISODE_WAIT, "Tracing run queue latency... Hit Ctrl-C to end.",
                          error);
}

const struct command command_runqlat = {
    .name = "runqlat",
    .summary = "a histogram of how long runnable threads wait for a CPU",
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
