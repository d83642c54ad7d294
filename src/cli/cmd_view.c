#include <unistd.h>

#include "analysis/profile/evidence.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/units.h"
#include "cli/command.h"
#include "diagnosis/diagnosis.h"
#include "page/html.h"
#include "page/timeline.h"
#include "run/destination.h"
#include "run/draft.h"

/* Room for a million switches that each come with an interrupt or two. */
#define DEFAULT_LIMIT 2500000
#define SMALL_LIMIT 100000

static const struct option_spec own_options[] = {
    COMMON_VALUE('o', "output", "PATH", TEXT, output, "the page; cpuwhy.html by default"),
    COMMON_VALUE(0, "limit", "N", COUNT, limit,
                 "past N switches, interrupts and samples, keep only sums"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    struct timeline_options timeline = {
        .findings = diagnosis_with_gains_create(context),
        .admits = evidence_admits,
        .symbols = &options->session.symbols,
        .limit = options->limit           ? options->limit
                 : options->session.small ? SMALL_LIMIT
                                          : DEFAULT_LIMIT,
    };
    return timeline_report_create(context, &timeline);
}

static void say_what_was_written(const char *name, const struct timeline *timeline,
                                 const struct period *period)
{
    size_t findings = timeline->options.findings->tables[DIAGNOSIS_FINDINGS].count;
    int64_t switches = period->tally.events[EVENT_SWITCH];
    AUTO_FREE char *message = memory_printf("wrote %s: %s, ", name,
                                            units_duration(period->end_ns - period->start_ns).text);
    if (timeline->report.context.info->sampled_count && !timeline->tracks.cpus.count)
        memory_append(&message, "only samples");
    else
        memory_append(&message, "%s switch%s", units_count(switches).text,
                      switches == 1 ? "" : "es");
    memory_append(&message, ", %zu finding%s", findings, units_plural((int64_t)findings));
    if (timeline->log->only_sums)
        memory_append(&message,
                      "; it is an overview in steps of %s, and a part picked with --time has "
                      "single slices",
                      units_duration(timeline_log_step_ns(timeline->log)).text);
    cli_say(message);
}

static bool write_page(void *user, const struct report *report, const struct period *period,
                       struct error *error)
{
    const char *path = ((const struct options *)user)->output;
    const char *name = strcmp(path, "-") ? path : "standard output";
    struct draft draft;
    progress_end();
    bool is_whole =
        draft_open(&draft, path, error) &&
        render_html(&(struct page){.out = draft.out, .report = report, .period = period}, error) &&
        cli_flush(draft.out, name, error);
    bool done = draft_close(&draft, is_whole, error);
    if (done)
        say_what_was_written(name, (const struct timeline *)report, period);
    cli_say_program_end(report->context.info);
    return done;
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct session_options *session = &options->session;
    if (!options->output)
        options->output = "cpuwhy.html";
    session->quiet_program = strcmp(options->output, "-") == 0;
    if (session->quiet_program && isatty(STDOUT_FILENO))
        return error_usage(
            error, "the page is for a browser, and standard output is a terminal; give -o a file");
    if (!destination_check(options->output, session->input, REPLACE_ALL_BUT_TRACES, error))
        return false;

    session->is_passed_on = true;
    options_choose_cache(options);
    options_choose_background(options);
    return view_run(
        &(struct view){.create = create, .write = write_page, .user = options, .uses_stacks = true},
        options, NULL, error);
}

const struct command command_view = {
    .name = "view",
    .summary = "a timeline of every CPU and thread, as one page for a browser",
    .topic = TOPIC_WHY_SLOW,
    .groups = OPTIONS_INPUT | OPTIONS_TRACE | OPTIONS_SCOPE | OPTIONS_BACKGROUND | OPTIONS_SYMBOLS |
              OPTIONS_TIME | OPTIONS_CACHE,
    .options = own_options,
    .run = run,
};
