#include "cli/command.h"
#include "report/groups.h"

static struct report *create(const struct options *options, const struct report_context *context)
{
    struct threads_options threads = {
        .sort = options->sort ? threads_sort_column(options->sort) : NULL,
        .limit = (size_t)options->limit,
        .by = options->by ? groups_kind(options->by) : BY_THREAD,
        .blame = options->blame,
        .path = options->path,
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
    const char *tids = options->session.scope.tids;
    if (options->by && !groups_kind(options->by))
        return error_usage(error, "--by takes process, comm, cgroup or role, not '%s'",
                           options->by);
    if (options->by && (options->blame || options->path))
        return error_usage(error, "--blame and --path are about single threads; leave out --by");
    if (options->path && (!tids || strchr(tids, ',')))
        return error_usage(error, "--path follows one thread; name it with -t TID");
    if (options->path && options->csv)
        return error_usage(error, "--path is a tree, which CSV cannot hold; use --json");
    bool uses_stacks = options->path || (options->by && groups_kind(options->by) == BY_ROLE);
    return view_run(&(struct view){.create = create, .text = text, .uses_stacks = uses_stacks},
                    options, NULL, error);
}

const struct command command_threads = {
    .name = "threads",
    .summary = "each thread's time, beside what top would have said",
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_THREADS | OPTIONS_SYMBOLS,
    .columns = threads_columns,
    .run = run,
};
