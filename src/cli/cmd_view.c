#include <unistd.h>

#include "audit/evidence.h"
#include "base/memory.h"
#include "base/units.h"
#include "cli/command.h"
#include "finding/diagnosis.h"
#include "render/html.h"
#include "render/text.h"
#include "report/timeline.h"
#include "run/destination.h"
#include "run/draft.h"

/* Room for a million switches that each come with an interrupt or two. */
#define DEFAULT_LIMIT 2500000
#define SMALL_LIMIT 100000

struct writing {
    const char *path;
    struct error error;
    bool done;
};

static struct report *create(const struct options *options, const struct report_context *context)
{
    struct timeline_options timeline = {
        .findings = diagnosis_report_create(context),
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
    AUTO_FREE char *message = memory_printf("wrote %s: %s, %s switch%s, %zu finding%s", name,
                                            units_duration(period->end_ns - period->start_ns).text,
                                            units_count(switches).text, switches == 1 ? "" : "es",
                                            findings, units_plural((int64_t)findings));
    if (timeline->log.only_sums)
        memory_append(&message,
                      "; it is an overview in steps of %s, and a part picked with --time has "
                      "single slices",
                      units_duration(timeline_log_step_ns(&timeline->log)).text);
    cli_say(message);
}

static void write_page(void *user, const struct report *report, const struct period *period)
{
    struct writing *writing = user;
    const char *name = strcmp(writing->path, "-") ? writing->path : "standard output";
    struct draft draft;
    bool is_whole =
        draft_open(&draft, writing->path, &writing->error) &&
        render_html(&(struct page){.out = draft.out, .report = report, .period = period},
                    &writing->error) &&
        cli_flush(draft.out, name, &writing->error);
    writing->done = draft_close(&draft, is_whole, &writing->error);
    if (writing->done)
        say_what_was_written(name, (const struct timeline *)report, period);
    AUTO_FREE char *end = text_program_end(report->context.info);
    if (end && !report->context.info->path)
        cli_say(end);
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct session_options *session = &options->session;
    struct writing writing = {.path = options->output ? options->output : "cpuwhy.html"};
    session->quiet_program = strcmp(writing.path, "-") == 0;
    if (session->quiet_program && isatty(STDOUT_FILENO))
        return error_usage(
            error, "the page is for a browser, and standard output is a terminal; give -o a file");
    if (!destination_check(writing.path, session->input, true, error))
        return false;

    AUTO_FREE char *cache = session->input || options->no_save ? NULL : destination_cache_path();
    session->record_path = cache;
    session->may_replace = session->recording_is_extra = true;
    options_choose_background(options);
    if (!view_run(&(struct view){.create = create,
                                 .seen = write_page,
                                 .user = &writing,
                                 .uses_stacks = true,
                                 .silent = true},
                  options, NULL, error))
        return false;
    if (!writing.done)
        *error = writing.error;
    return writing.done;
}

const struct command command_view = {
    .name = "view",
    .summary = "a timeline of every CPU and thread, as one page for a browser",
    .groups = OPTIONS_INPUT | OPTIONS_TRACE | OPTIONS_SCOPE | OPTIONS_BACKGROUND | OPTIONS_SYMBOLS |
              OPTIONS_VIEW,
    .run = run,
};
