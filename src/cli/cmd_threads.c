#include "cli/command.h"
#include "report/threads.h"

static struct report *create(const struct options *options, const struct report_context *context)
{
    struct threads_options threads = {
        .sort = options->sort ? threads_sort_column(options->sort) : NULL,
        .limit = (size_t)options->limit,
        .blame = options->blame,
    };
    return threads_report_create(context, &threads);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_threads(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    if (options->sort && !threads_sort_column(options->sort))
        return error_usage(
            error,
            "cannot sort by '%s'; give a field such as running, queued, blocked, slices or tid",
            options->sort);
    return view_run(&(struct view){.create = create, .text = text}, options, NULL, error);
}

const struct command command_threads = {
    .name = "threads",
    .summary = "each thread's time, beside what top would have said",
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_THREADS,
    .columns = threads_columns,
    .run = run,
};
