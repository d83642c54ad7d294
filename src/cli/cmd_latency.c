#include "cli/command.h"
#include "render/text/text_sched.h"
#include "report/latency.h"

struct flags {
    const char *sort;
    bool per_thread, force;
};

static const struct option_spec own_options[] = {
    OWN_VALUE('s', "sort", "avg|max|switch|runtime|pid", LIST, sort,
              "order by one or more of these"),
    OWN_FLAG('p', "pids", per_thread, "a row for each thread, not for each name"),
    COMMON_VALUE(0, "CPU", "LIST", LIST, session.scope.cpus, "perf's spelling of --cpu"),
    OWN_FLAG('f', "force", force, "does nothing; perf needs it for another user's file"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    const struct flags *flags = options->flags;
    struct latency_order order;
    latency_parse_order(flags->sort, &order);
    return latency_report_create(context, &order, flags->per_thread);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_latency(page);
    cli_say_asides(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    const struct flags *flags = options->flags;
    if (!latency_parse_order(flags->sort, &(struct latency_order){0}))
        return error_usage(error, "cannot sort by '%s'; give any of avg, max, switch, runtime, pid",
                           flags->sort);
    options->session.spared = SPARE_BEYOND_EPISODES;
    return view_run(&(struct view){.create = create, .text = text}, options, NULL, error);
}

const struct command command_latency = {
    .name = "latency",
    .summary = "each task's mean and longest wait for a CPU",
    .topic = TOPIC_LIKE_PEERS,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = latency_columns,
    .run = run,
};
