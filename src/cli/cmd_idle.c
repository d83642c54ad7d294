#include "cli/command.h"
#include "report/idle.h"

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return idle_report_create(context, NULL);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_idle(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    options->session.spared = SPARE_TIMERS | SPARE_THREAD_COUNTERS;
    return view_run(&(struct view){.create = create, .text = text, .uses_stacks = true}, options,
                    NULL, error);
}

const struct command command_idle = {
    .name = "idle",
    .summary = "why CPUs were idle, and for whom their would-be users waited",
    .topic = TOPIC_WHY_WAITING,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS,
    .columns = idle_columns,
    .run = run,
};
