#include "cli/command.h"
#include "report/cpus.h"

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return cpus_report_create(context);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_cpus(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    options->session.spared = SPARE_WAITS;
    return view_run(&(struct view){.create = create, .text = text}, options, NULL, error);
}

const struct command command_cpus = {
    .name = "cpus",
    .summary = "each CPU's time, beside what top would have said",
    .topic = TOPIC_WHERE_TIME_WENT,
    .groups = OPTIONS_OF_A_REPORT,
    .columns = cpus_columns,
    .run = run,
};
