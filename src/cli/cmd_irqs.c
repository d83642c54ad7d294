#include "cli/command.h"
#include "report/irqs.h"

struct flags {
    bool per_cpu;
};

static const struct option_spec own_options[] = {
    OWN_FLAG(0, "per-cpu", per_cpu, "a row for each interrupt on each CPU"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    const struct flags *flags = options->flags;
    return irqs_report_create(context, flags->per_cpu);
}

static bool run(struct options *options, int *status, struct error *error)
{
    options->session.spared = SPARE_WAITS;
    return view_run(&(struct view){.create = create}, options, NULL, error);
}

const struct command command_irqs = {
    .name = "irqs",
    .summary = "the time in each interrupt and softirq",
    .topic = TOPIC_WHERE_TIME_WENT,
    .groups = OPTIONS_OF_A_REPORT,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = irqs_columns,
    .run = run,
};
