#include "cli/command.h"
#include "report/irqs.h"

static struct report *create(const struct options *options, const struct report_context *context)
{
    return irqs_report_create(context, options->per_cpu);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_table(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    return view_run(&(struct view){.create = create, .text = text}, options, NULL, error);
}

const struct command command_irqs = {
    .name = "irqs",
    .summary = "the time in each interrupt and softirq",
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_IRQS,
    .columns = irqs_columns,
    .run = run,
};
