#include "base/memory.h"
#include "cli/command.h"
#include "report/waits.h"

#define SITES_IN_TEXT 10

#define REASON_CHOICES "lock|io|memory|net|pipe|child|poll|timer|parked|other"

struct flags {
    const char *sort, *reasons;
    struct waits_options query;
};

static const struct option_spec own_options[] = {
    OWN_VALUE(0, "sort", "FIELD", TEXT, sort,
              "order by a field, as in max; the most harmful first by default"),
    OWN_VALUE(0, "reason", REASON_CHOICES, LIST, reasons, "only these waits"),
    COMMON_VALUE(0, "limit", "N", COUNT, limit,
                 "show only the first N sites; in text, 10 by default"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    const struct flags *flags = options->flags;
    return waits_report_create(context, NULL, &flags->query);
}

static void text(const struct options *options, const struct page *page)
{
    const struct flags *flags = options->flags;
    render_text_waits(page, flags->reasons);
}

static bool parse_reasons(const char *list, unsigned *reasons, struct error *error)
{
    AUTO_FREE char *copy = list ? memory_printf("%s", list) : NULL;
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, ",");
        enum reason reason = 0;
        while (reason < REASONS && strcmp(name, reason_names[reason]) != 0)
            reason++;
        if (reason == REASONS || reason == REASON_CONDITION)
            return error_usage(error, "--reason takes any of " REASON_CHOICES ", not '%s'", name);
        *reasons |= 1U << reason;
    }
    return true;
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct flags *flags = options->flags;
    struct waits_options *query = &flags->query;
    query->limit =
        options->limit || options->json || options->csv ? (size_t)options->limit : SITES_IN_TEXT;
    query->sort = flags->sort ? waits_sort_column(flags->sort) : NULL;
    if (flags->sort && !query->sort)
        return error_usage(
            error, "cannot sort by '%s'; give a field such as blocked, count, waiters, p99 or max",
            flags->sort);
    options->session.spared = SPARE_TIMERS | SPARE_THREAD_COUNTERS;
    return parse_reasons(flags->reasons, &query->reasons, error) &&
           view_run(&(struct view){.create = create, .text = text, .uses_stacks = true}, options,
                    NULL, error);
}

const struct command command_waits = {
    .name = "waits",
    .summary = "where threads block, on what, and who ends those waits",
    .topic = TOPIC_WHY_WAITING,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SYMBOLS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = waits_columns,
    .run = run,
};
