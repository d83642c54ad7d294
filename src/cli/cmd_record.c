#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "cli/command.h"
#include "report/contents.h"
#include "run/destination.h"

static const struct option_spec own_options[] = {
    COMMON_VALUE('o', "output", "PATH", TEXT, output, "the recording; cpuwhy.trace by default"),
    COMMON_FLAG('f', "force", session.may_replace, "replace the file if it exists"),
    COMMON_FLAG(0, "lines", session.sampling.lines,
                "keep source lines even of libc and very large programs"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return contents_report_create(context);
}

static void keep_period(void *user, const struct report *report, const struct period *period)
{
    *(struct period *)user = *period;
}

struct sparing {
    struct report report;
    struct redaction *redaction;
};

static void spare_thread(struct sink *sink, const struct thread *thread)
{
    const struct sparing *sparing = (struct sparing *)sink;
    const struct analysis_context *context = &sparing->report.context;
    redaction_learn(sparing->redaction, thread, context->scope, context->info);
}

static struct report *create_sparing(void *user, const struct analysis_context *context)
{
    static const struct report prototype = {.sink = {.thread_done = spare_thread}};
    struct sparing *sparing = report_create(sizeof(*sparing), &prototype, context);
    sparing->redaction = user;
    return &sparing->report;
}

/* The second reading gives the warnings. */
static bool learn_scope(struct options *options, struct redaction *redaction, struct error *error)
{
    struct session_hooks hooks = {.create = create_sparing, .user = redaction};
    struct session_result unwanted;
    return session_run(&options->session, &hooks, &unwanted, error);
}

static bool is_pipe(const struct session_options *session)
{
    struct stat status;
    return strcmp(session->input, "-") == 0 ||
           (stat(session->input, &status) == 0 && S_ISFIFO(status.st_mode));
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct session_options *session = &options->session;
    const struct scope_text *scope = &session->scope;
    const char *path = options->output ? options->output : "cpuwhy.trace";
    session->quiet_program = strcmp(path, "-") == 0;
    if (session->quiet_program && isatty(STDOUT_FILENO))
        return error_usage(
            error, "a recording is binary, and standard output is a terminal; give -o a file");
    if (session->input && session->sampling.event)
        return error_usage(error,
                           "record -i keeps every sampled event; give -e to the report instead");
    bool redacts = session->input && scope_text_names_threads(scope);
    if (redacts && is_pipe(session))
        return error_usage(error, "with a scope, record -i reads the trace twice, which a pipe "
                                  "does not allow; save it to a file");
    if (!destination_check(path, session->input,
                           session->may_replace ? REPLACE_ANYTHING : REPLACE_NOTHING, error))
        return false;

    /* What is replaced is the file that a link points to, not the link. */
    AUTO_FREE char *target = destination_is_stream(path) ? NULL : realpath(path, NULL);
    options_choose_background(options);
    CLEANUP(redaction_free) struct redaction redaction = {0};
    if (redacts && !learn_scope(options, &redaction, error))
        return false;
    const struct schedule *schedule = &session->schedule;
    session->record_path = target ? target : path;
    session->redaction = redacts ? &redaction : NULL;
    session->records_clip =
        session->input && (redacts || scope->cpus || schedule->duration_ns ||
                           schedule->range.start.given || schedule->range.stop.given);

    struct period period = {0};
    struct session_result result;
    if (!view_run(&(struct view){.create = create,
                                 .seen = keep_period,
                                 .user = &period,
                                 .endless = true,
                                 .uses_stacks = true,
                                 .silent = true},
                  options, &result, error))
        return false;
    AUTO_FREE char *message = memory_printf("wrote %s: %s, %s switches, %s bytes",
                                            session->quiet_program ? "standard output" : path,
                                            units_duration(period.end_ns - period.start_ns).text,
                                            units_count(period.tally.events[EVENT_SWITCH]).text,
                                            units_count(result.recorded_bytes).text);
    cli_say(message);
    *status = result.program_status;
    return true;
}

const struct command command_record = {
    .name = "record",
    .summary = "save a trace of the whole machine, for any report to read later",
    .topic = TOPIC_TO_KEEP,
    .file_operand = FILE_NEEDS_OPTION,
    .groups = OPTIONS_INPUT | OPTIONS_TIME | OPTIONS_TRACE | OPTIONS_SCOPE | OPTIONS_SAMPLING |
              OPTIONS_BACKGROUND | OPTIONS_SYMBOLS,
    .options = own_options,
    .run = run,
};
