#include "cli/command.h"
#include "report/groups.h"

struct flags {
    const char *sort, *by;
    bool blame, path;
};

static const struct option_spec own_options[] = {
    OWN_FLAG(0, "blame", blame, "list who had the CPU while each thread was queued"),
    OWN_VALUE(0, "sort", "FIELD", TEXT, sort,
              "order by a field, as in queued; time on CPU by default"),
    COMMON_VALUE(0, "limit", "N", COUNT, limit, "show only the first N threads"),
    OWN_VALUE(0, "by", "process|parent|comm|cgroup|role", TEXT, by, "sum the threads into groups"),
    OWN_FLAG(0, "path", path, "with -t: whom the thread's time was spent waiting for"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    const struct flags *flags = options->flags;
    struct threads_options threads = {
        .sort = flags->sort ? column_find_number(threads_columns, flags->sort) : NULL,
        .limit = (size_t)options->limit,
        .by = flags->by ? groups_kind(flags->by) : BY_THREAD,
        .blame = flags->blame,
        .path = flags->path,
        .is_fetched = true,
    };
    return threads_report_create(context, &threads);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_threads(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    const struct flags *flags = options->flags;
    if (flags->sort && !column_find_number(threads_columns, flags->sort))
        return error_usage(
            error,
            "cannot sort by '%s'; give a field such as running, queued, blocked, slices or tid",
            flags->sort);
    const char *tids = options->session.scope.tids;
    if (flags->by && !groups_kind(flags->by))
        return error_usage(error, "--by takes process, parent, comm, cgroup or role, not '%s'",
                           flags->by);
    if (flags->by && (flags->blame || flags->path))
        return error_usage(error, "--blame and --path are about single threads; leave out --by");
    if (flags->path && (!tids || strchr(tids, ',')))
        return error_usage(error, "--path follows one thread; give -t its id or its name");
    if (flags->path && options->csv)
        return error_usage(error, "--path is a tree, which CSV cannot hold; use --json");
    bool uses_stacks = flags->path || (flags->by && groups_kind(flags->by) == BY_ROLE);
    options->session.spared = SPARE_SITES | SPARE_TIMERS | SPARE_INSPECTION;
    return view_run(&(struct view){.create = create, .text = text, .uses_stacks = uses_stacks},
                    options, NULL, error);
}

const struct command command_threads = {
    .name = "threads",
    .summary = "each thread's time, beside what top would have said",
    .topic = TOPIC_WHERE_TIME_WENT,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = threads_columns,
    .run = run,
};
