#include "cli/command.h"
#include "report/waits.h"

#define SITES_IN_TEXT 10

static const struct option_spec own_options[] = {
    COMMON_VALUE(0, "limit", "N", COUNT, limit,
                 "show only the first N sites; in text, 10 by default"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    int64_t limit =
        options->limit || options->json || options->csv ? options->limit : SITES_IN_TEXT;
    return waits_report_create(context, NULL, (size_t)limit);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_waits(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    return view_run(&(struct view){.create = create, .text = text, .uses_stacks = true}, options,
                    NULL, error);
}

const struct command command_waits = {
    .name = "waits",
    .summary = "where threads block, on what, and who ends those waits",
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS,
    .options = own_options,
    .columns = waits_columns,
    .run = run,
};
