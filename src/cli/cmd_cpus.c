#include "cli/command.h"
#include "report/cpus.h"

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return cpus_report_create(context);
}

static bool run(struct options *options, int *status, struct error *error)
{
    return view_run(&(struct view){.create = create}, options, NULL, error);
}

const struct command command_cpus = {
    .name = "cpus",
    .summary = "each CPU's time, beside what top would have said",
    .groups = OPTIONS_OF_A_REPORT,
    .columns = cpus_columns,
    .run = run,
};
