#include "cli/command.h"
#include "report/stalls.h"

#define CAUSES_IN_TEXT 5

struct flags {
    int64_t over_ns;
};

static const struct option_spec own_options[] = {
    OWN_VALUE(0, "over", "T", DURATION, over_ns,
              "every stall longer than T, whatever the thread's habit"),
    COMMON_VALUE(0, "limit", "N", COUNT, limit,
                 "show only the first N stalls; in text N causes, and 5 by default"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return stalls_report_create(context, ((const struct flags *)options->flags)->over_ns,
                                (size_t)options->limit);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_stalls(page, options->limit ? (size_t)options->limit : CAUSES_IN_TEXT);
}

static bool run(struct options *options, int *status, struct error *error)
{
    options_choose_background(options);
    options->session.is_detailed = true;
    if (options->session.wanted == WANTS_EITHER)
        options->session.wanted = WANTS_SWITCHES_FIRST;
    return view_run(&(struct view){.create = create, .text = text, .uses_stacks = true}, options,
                    NULL, error);
}

const struct command command_stalls = {
    .name = "stalls",
    .summary = "the slowest wake-ups and turns of threads, each with where its time went",
    .topic = TOPIC_WHY_SLOW,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_BACKGROUND | OPTIONS_SYMBOLS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = stalls_columns,
    .run = run,
};
