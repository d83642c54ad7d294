#include "base/memory.h"
#include "base/units.h"
#include "cli/command.h"
#include "report/offcpu.h"

static struct report *create(const struct options *options, const struct report_context *context)
{
    return offcpu_report_create(context, &options->offcputime);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_offcpu(page, options->folded,
                       options->delimited && !options->offcputime.user_stacks &&
                           !options->offcputime.kernel_stacks);
}

/* On standard error, where it does not get into a flame graph. */
static void say_limits(void *user, const struct report *report, const struct period *period)
{
    const struct options *options = user;
    const struct table *rows = &report->tables[OFFCPU_STACKS];
    const struct table *notes = &report->tables[OFFCPU_NOTES];
    int64_t all_ns = 0;
    int64_t inferred_ns = 0;
    if (options->json)
        return;
    for (size_t i = 0; i < rows->count; i++) {
        const struct offcpu_row *row = table_row(rows, i);
        all_ns += row->off_cpu_ns;
        inferred_ns += row->inferred_ns;
    }
    AUTO_FREE char *inferred = memory_printf("%s of this time has a stack inferred from samples at "
                                             "its site; --stacks all takes every one",
                                             units_percent(ratio(inferred_ns, all_ns)).text);
    if (report->context.info->per_task)
        cli_say("the `user` back end has no stacks of waits; trace as root for those");
    else if (!(report->context.info->sees & SEES_STACKS))
        cli_say("this trace has no stacks; `cpuwhy record` and `perf sched record -g` keep them");
    else if (ratio(inferred_ns, all_ns) >= 0.001)
        cli_say(inferred);
    for (size_t i = 0; i < notes->count; i++)
        cli_say(*(const char *const *)table_row(notes, i));
}

static bool parse_filters(struct options *options, struct error *error)
{
    struct offcpu_options *filters = &options->offcputime;
    char *end = NULL;
    if ((filters->user_threads && filters->kernel_threads) ||
        (filters->user_stacks && filters->kernel_stacks))
        return error_usage(error,
                           "-u and -k exclude each other, as do -U and -K; give one of each pair");
    filters->state_mask = options->state_mask ? strtol(options->state_mask, &end, 0) : NO_VALUE;
    if (end && (*end || filters->state_mask < 0))
        return error_usage(
            error, "--state takes a mask of task states, as in 2 for uninterruptible, not '%s'",
            options->state_mask);
    const struct {
        const char *name, *text;
        int64_t *ns;
    } limits[] = {{"-m", options->shortest, &filters->shortest_ns},
                  {"-M", options->longest, &filters->longest_ns}};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *rest =
            limits[i].text ? units_parse_decimal(limits[i].text, US, limits[i].ns) : "";
        if (!rest || *rest)
            return error_usage(error, "%s takes a number of microseconds, not '%s'", limits[i].name,
                               limits[i].text);
    }
    return !filters->longest_ns || filters->longest_ns >= filters->shortest_ns ||
           error_usage(error, "-M %s is below -m %s, so nothing would be counted", options->longest,
                       options->shortest);
}

static char *make_banner(const struct options *options)
{
    const struct offcpu_options *filters = &options->offcputime;
    const struct scope_text *scope = &options->session.scope;
    int64_t duration_ns = options->session.schedule.duration_ns;
    char *banner = memory_printf("Tracing off-CPU time (us) of ");
    if (scope->pids || scope->tids)
        memory_append(&banner, "%s %s", scope->pids ? "PID" : "TID",
                      scope->pids ? scope->pids : scope->tids);
    else
        memory_append(&banner, "%s threads",
                      filters->user_threads     ? "user"
                      : filters->kernel_threads ? "kernel"
                                                : "all");
    memory_append(&banner, " by %s stack",
                  filters->user_stacks     ? "user"
                  : filters->kernel_stacks ? "kernel"
                                           : "user + kernel");
    if (duration_ns)
        memory_append(&banner, " for %g secs.", ratio(duration_ns, SECOND));
    else
        memory_append(&banner, "... Hit Ctrl-C to end.");
    return banner;
}

static bool run(struct options *options, int *status, struct error *error)
{
    if (!parse_filters(options, error) ||
        (options->operand_count &&
         !options_parse_duration("the duration", options->operands[0],
                                 &options->session.schedule.duration_ns, error)))
        return false;
    AUTO_FREE char *banner = options->folded ? NULL : make_banner(options);
    return view_run(&(struct view){.create = create,
                                   .text = text,
                                   .seen = say_limits,
                                   .user = options,
                                   .banner = banner,
                                   .endless = true,
                                   .uses_stacks = true},
                    options, NULL, error);
}

const struct command command_offcputime = {
    .name = "offcputime",
    .summary = "the time off the CPU by thread and stack, also folded for flame graphs",
    .operands = "[DURATION]",
    .most_operands = 1,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_OFFCPUTIME | OPTIONS_SYMBOLS,
    .columns = offcpu_columns,
    .answers_to_link = true,
    .run = run,
};
