#include <unistd.h>

#include "base/units.h"
#include "cli/command.h"
#include "finding/diagnosis.h"
#include "run/destination.h"
#include "run/metrics_file.h"

struct metering {
    struct metrics_file *file;
    const struct session_options *session;
    int64_t interval_ns;
};

static void on_started(void *user)
{
    const struct metering *metering = user;
    if (metering->session->input || metering->session->program || !isatty(STDERR_FILENO))
        return;
    if (metering->interval_ns)
        fprintf(stderr, "Writing metrics every %s; Ctrl-C ends it.\n",
                units_duration(metering->interval_ns).text);
    else
        fprintf(stderr, "Tracing for %s; Ctrl-C ends it sooner.\n",
                units_duration(metering->session->schedule.duration_ns).text);
}

static struct report *on_create(void *user, const struct report_context *context)
{
    metrics_file_begin(((struct metering *)user)->file, context);
    return diagnosis_report_create(context);
}

static bool on_emit(void *user, const struct report *report, const struct period *period,
                    struct error *error)
{
    return metrics_file_end(((struct metering *)user)->file, report, period, error);
}

static bool on_caught_up(void *user, struct error *error)
{
    return true;
}

/* Two results in a row are not valid input for Prometheus. So a stream gets only the last, unless
 * an interval was asked for or the trace has no end. */
static int64_t choose_interval_ns(const struct session_options *session, const char *path)
{
    if (session->schedule.interval_ns || session->input)
        return session->schedule.interval_ns;
    bool ends = session->schedule.duration_ns || session->program;
    return ends && destination_is_stream(path) ? 0 : METRICS_INTERVAL_NS;
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct session_options *session = &options->session;
    const char *path = options->output ? options->output : "-";
    struct metering metering = {.session = session,
                                .interval_ns = choose_interval_ns(session, path)};
    metering.file =
        metrics_file_open(&(struct metrics_file_options){path, session->input, metering.interval_ns,
                                                         (size_t)options->most_cgroups, cli_say},
                          error);
    if (!metering.file)
        return false;

    /* The findings' memory grows until an interval ends. */
    if (!session->input && !session->schedule.interval_ns)
        session->schedule.interval_ns = METRICS_INTERVAL_NS;
    session->quiet_program = strcmp(path, "-") == 0;
    options_choose_stacks(options, false);
    struct session_hooks hooks = {on_started, on_create, on_emit, cli_say, &metering, on_caught_up};
    struct session_result result;
    bool done = session_run(session, &hooks, &result, error);
    return metrics_file_close(metering.file, done ? error : NULL) && done;
}

const struct command command_metrics = {
    .name = "metrics",
    .summary = "the ledger and the findings for Prometheus, through a file",
    .groups = OPTIONS_METRICS | OPTIONS_INPUT | OPTIONS_TRACE | OPTIONS_SCOPE | OPTIONS_REPORT,
    .run = run,
};
