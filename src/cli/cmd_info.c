#include "cli/command.h"
#include "report/contents.h"

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return contents_report_create(context);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_info(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    if (!options->session.input)
        options->session.input = "cpuwhy.trace";
    options->session.wanted = WANTS_ANYTHING;
    return view_run(&(struct view){.create = create, .text = text}, options, NULL, error);
}

const struct command command_info = {
    .name = "info",
    .summary = "what a trace file holds, and can answer; cpuwhy.trace by default",
    .topic = TOPIC_WHAT_IS_SEEN,
    .groups = OPTIONS_INPUT | OPTIONS_JSON | OPTIONS_RESULT,
    .run = run,
};
