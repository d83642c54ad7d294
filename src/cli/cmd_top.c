#include <unistd.h>

#include "base/memory.h"
#include "cli/command.h"
#include "render/text/text.h"
#include "report/groups.h"
#include "run/top_screen.h"
#include "top/top_report.h"
#include "top/top_view.h"

#define LIVE_DELAY_NS (3 * SECOND)
#define FILE_DELAY_NS SECOND

struct flags {
    const char *by, *sort;
    int64_t iterations;
    bool batch, per_thread;
};

static const struct option_spec own_options[] = {
    COMMON_VALUE('d', "delay", "T", DURATION, session.schedule.interval_ns,
                 "refresh every T; 3 s by default, and 1 s of a file"),
    OWN_VALUE('n', "iterations", "N", COUNT, iterations, "end after N refreshes"),
    OWN_FLAG('b', "batch", batch, "plain text, as when the output is not a terminal"),
    OWN_FLAG(0, "batch-mode", batch, "top's spelling of --batch"),
    OWN_FLAG('H', "threads-show", per_thread, "a row for each thread, not for each process"),
    OWN_VALUE(0, "by", "thread|process|parent|cgroup", TEXT, by,
              "what a row is; a process by default"),
    OWN_VALUE(0, "sort", "FIELD", TEXT, sort, "order by a field, as in queued; cpu by default"),
    COMMON_VALUE(0, "limit", "N", COUNT, limit, "show only the first N rows"),
    {0},
};

static bool take_query(const struct options *options, struct top_query *query, struct error *error)
{
    const struct flags *flags = options->flags;
    const char *by = flags->by ? flags->by : flags->per_thread ? "thread" : "process";
    const char *sort = flags->sort ? flags->sort : "cpu";
    *query = (struct top_query){groups_kind(by), top_find_column(sort, strlen(sort)),
                                .limit = (size_t)options->limit};
    if (query->by != BY_PROCESS && query->by != BY_PARENT && query->by != BY_CGROUP &&
        strcmp(by, "thread") != 0)
        return error_usage(error, "--by takes thread, process, parent or cgroup, not '%s'", by);
    if (flags->per_thread && query->by != BY_THREAD)
        return error_usage(error, "-H is --by thread; give one or the other");
    if (!query->sort || !top_has_column(query->by, query->sort))
        return error_usage(error,
                           "cannot sort by '%s'; give a field of a %s's row, such as cpu, "
                           "queued, blocked or slices",
                           sort, by);
    if (query->sort->type == COLUMN_TEXT && (options->json || options->csv))
        return error_usage(error, "JSON and CSV are sorted by a number, and '%s' is not one", sort);
    return true;
}

/* The query has been checked by the time that these run. */
static struct top_query query_of(const struct options *options)
{
    struct top_query query;
    struct error unwanted;
    take_query(options, &query, &unwanted);
    return query;
}

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    struct top_query query = query_of(options);
    struct threads_options threads = {0};
    if (options->json || options->csv)
        threads = (struct threads_options){query.sort, query.limit, query.by};
    if (top_needs_pids(threads.by) && !(context->info->sees & SEES_PIDS))
        threads.by = BY_THREAD;
    threads.is_fetched = true;
    threads.sums_short_lived = query.by != BY_THREAD && (context->info->sees & SEES_PIDS);
    return top_report_create(context, &threads, false);
}

static void text(const struct options *options, const struct page *page)
{
    struct top_history history = {0};
    struct top_interval *interval_data = top_report_interval(page->report, page->period, &history);
    struct top_view view = {query_of(options), .interval_data = interval_data};
    struct canvas canvas;
    canvas_open(&canvas, CANVAS_ENDLESS, CANVAS_ENDLESS);
    top_view_select(&view);
    top_view_draw(&view, &canvas);
    fputs(page->first ? "" : "\n", page->out);
    canvas_print(&canvas, page->out);
    canvas_close(&canvas);
    AUTO_FREE char *end = text_program_end(page->report->context.info);
    if (end && options->session.program)
        fprintf(page->out, "%s\n", end);
    vec_free(&view.rows);
    vec_free(&history.cpus);
    top_interval_destroy(interval_data);
}

static bool run_batch(struct options *options, struct error *error)
{
    const struct flags *flags = options->flags;
    options_limit_intervals(options, flags->iterations);
    return view_run(&(struct view){.create = create,
                                   .text = text,
                                   .endless = true,
                                   .uses_stacks = options->session.input != NULL},
                    options, NULL, error);
}

#ifdef HAVE_NCURSES
static bool run_screen(struct options *options, struct error *error)
{
    const struct flags *flags = options->flags;
    const char *input = options->session.input;
    /* Standard input may be the trace. */
    FILE *keys = fopen("/dev/tty", "re");
    if (!keys && isatty(STDIN_FILENO))
        keys = fdopen(dup(STDIN_FILENO), "r");
    if (!keys)
        return run_batch(options, error);
    options_choose_stacks(options, input != NULL);
    return top_screen_run(&(struct top_screen_options){&options->session, query_of(options),
                                                       flags->iterations,
                                                       !input && !options->stacks, cli_say},
                          keys, error);
}
#else
static bool run_screen(struct options *options, struct error *error)
{
    return error_set(error, "this build lacks ncursesw, which top's screen needs; "
                            "`cpuwhy top -b` prints the same as plain text");
}
#endif

static bool run(struct options *options, int *status, struct error *error)
{
    const struct flags *flags = options->flags;
    struct session_options *session = &options->session;
    struct top_query query;
    if (!take_query(options, &query, error))
        return false;
    if (!session->schedule.interval_ns)
        session->schedule.interval_ns = session->input ? FILE_DELAY_NS : LIVE_DELAY_NS;
    if (!session->input && session->schedule.interval_ns < TOP_SHORTEST_DELAY_NS)
        return error_usage(error, "a live delay is 50 ms or more; for finer steps, record a trace "
                                  "and read it with -i");
    session->is_endless = true;
    session->wanted = WANTS_SWITCHES_FIRST;

    /* A program that is run needs the terminal for itself. */
    bool is_plain = flags->batch || options->json || options->csv || options->output ||
                    session->program || !isatty(STDOUT_FILENO);
    return is_plain ? run_batch(options, error) : run_screen(options, error);
}

const struct command command_top = {
    .name = "top",
    .summary = "the ledger as it changes, beside what top would say",
    .topic = TOPIC_WHERE_TIME_WENT,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = top_columns,
    .run = run,
};
