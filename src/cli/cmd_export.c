#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/scratch.h"
#include "base/units.h"
#include "cli/command.h"
#include "export/perfetto.h"
#include "export/pprof.h"
#include "export/sql_export.h"
#include "render/folded.h"
#include "render/text/text_profile.h"
#include "report/profile/wall.h"
#include "run/destination.h"
#include "run/draft.h"

enum format { FORMAT_PERFETTO, FORMAT_PPROF, FORMAT_FOLDED, FORMAT_SQLITE, FORMATS };

static const char *const format_names[FORMATS] = {"perfetto", "pprof", "folded", "sqlite"};

struct export_job {
    enum format format;
    enum time_kind kind;
    const char *path, *name; /* of the destination; the name is for messages */
    FILE *scratch;
    struct report *samples; /* a profile, in case the file turns out to have no switches */
};

struct flags {
    const char *format, *kind;
    struct export_job job;
};

static const struct option_spec own_options[] = {
    OWN_VALUE(0, "format", "perfetto|pprof|folded|sqlite", TEXT, format, "what to write"),
    OWN_VALUE(0, "kind", "cpu|off-cpu|wall", TEXT, kind,
              "the time that folded and pprof count; cpu by default"),
    COMMON_VALUE('o', "output", "PATH", TEXT, output, "the file; standard output by default"),
    {0},
};

/* The others are made of intervals. */
static bool is_profile(const struct export_job *job)
{
    return job->format == FORMAT_PPROF || job->format == FORMAT_FOLDED;
}

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    struct export_job *job = &((struct flags *)options->flags)->job;
    if (options->session.wanted == WANTS_EITHER)
        job->samples = profile_report_create(context, &(struct profile_options){.callers = true});
    struct report *wall = job->format == FORMAT_PERFETTO ? NULL : wall_report_create_whole(context);
    return is_profile(job) ? wall : intervals_report_create(context, job->scratch, wall);
}

/* No format has room for all of this, so it goes to standard error. */
static void say_limits(const struct export_job *job, const struct report *wall)
{
    const struct table *stacks = &wall->tables[WALL_STACKS];
    const struct audit_event *event = audit_of(wall->annex)->events.items;
    enum time_kind kind = job->format == FORMAT_FOLDED ? job->kind : TIME_WALL;
    int64_t all_ns = 0, inferred_ns = 0, bare_ns = 0;
    for (size_t i = 0; i < stacks->count; i++) {
        const struct wall_stack *row = table_row(stacks, i);
        if (time_kind_has(kind, row->term)) {
            all_ns += row->time_ns;
            inferred_ns += row->inferred_ns;
            bare_ns += row->stack ? 0 : row->time_ns;
        }
    }
    AUTO_FREE char *shares = memory_printf(
        "of the %s time, %s has no stack, and %s has one that is inferred from samples elsewhere",
        time_kind_name(kind), units_percent(ratio(bare_ns, all_ns)).text,
        units_percent(ratio(inferred_ns, all_ns)).text);
    if (ratio(inferred_ns + bare_ns, all_ns) >= 0.001)
        cli_say(shares);
    cli_say_notes(&wall->tables[WALL_NOTES]);
    cli_say_audit(kind == TIME_OFF_CPU ? NULL : event);
}

/* They fell on no time that the ledger has, so there is none to share out among them. */
static bool has_only_samples(const struct export_job *job, const struct report *wall)
{
    const struct table *stacks = &wall->tables[WALL_STACKS];
    if (!job->samples || !profile_of(job->samples)->stacks_by_line.count)
        return false;
    for (size_t i = 0; i < stacks->count; i++)
        if (((const struct wall_stack *)table_row(stacks, i))->term == TERM_RUNNING)
            return false;
    return true;
}

static bool fill_with_samples(struct export_job *job, FILE *out, const struct period *period,
                              struct error *error)
{
    struct report *samples = job->samples;
    samples->finish(samples, period);
    cli_say(
        "no switch here tells how long a thread ran, so the values count samples, not nanoseconds");
    cli_say_notes(&samples->tables[PROFILE_NOTES]);
    cli_say_audit(profile_of(samples)->event);
    if (job->format == FORMAT_PPROF)
        return pprof_write_samples(out, samples, period, error);
    render_folded_profile(&(struct page){.out = out, .report = samples});
    return true;
}

static bool fill(struct export_job *job, const struct draft *draft, const struct report *report,
                 const struct period *period, struct error *error)
{
    switch (job->format) {
    case FORMAT_PERFETTO:
        return perfetto_write(draft->out, intervals_of(report), error);
    case FORMAT_PPROF:
        return pprof_write_times(draft->out, report, period, job->kind, error);
#ifdef HAVE_SQLITE
    case FORMAT_SQLITE:
        return sql_export(draft->path, job->name, intervals_of(report), period, error);
#endif
    default:
        folded_write(draft->out, &report->tables[WALL_STACKS], job->kind);
        return true;
    }
}

static bool write_export(void *user, const struct report *report, const struct period *period,
                         struct error *error)
{
    struct export_job *job = user;
    struct draft draft;
    bool is_sampled = has_only_samples(job, report);
    if (is_profile(job))
        progress_end();
    else
        progress_begin("writing the export", 0);
    bool is_whole = draft_open(&draft, job->path, error) &&
                    (is_sampled ? fill_with_samples(job, draft.out, period, error)
                                : fill(job, &draft, report, period, error)) &&
                    cli_flush(draft.out, job->name, error);
    bool done = draft_close(&draft, is_whole, error);
    if (done && !is_sampled && job->format != FORMAT_PERFETTO)
        say_limits(job, is_profile(job) ? report : intervals_of(report)->wall);
    cli_say_program_end(report->context.info);
    return done;
}

static bool choose_format(struct export_job *job, const struct options *options,
                          struct error *error)
{
    const struct flags *flags = options->flags;
    const char *format = flags->format, *kind = flags->kind;
    if (!format)
        return error_usage(error, "export needs --format perfetto, pprof, folded or sqlite");
    while (job->format < FORMATS && strcmp(format_names[job->format], format) != 0)
        job->format++;
    if (job->format >= FORMATS)
        return error_usage(error, "--format takes perfetto, pprof, folded or sqlite, not '%s'",
                           format);
    while (kind && job->kind < TIME_KINDS && strcmp(time_kind_name(job->kind), kind) != 0)
        job->kind++;
    if (job->kind == TIME_KINDS)
        return error_usage(error, "--kind takes cpu, off-cpu or wall, not '%s'", kind);
    if (kind && !is_profile(job))
        return error_usage(error, "--format %s has every kind of time; leave out --kind", format);
#ifndef HAVE_SQLITE
    if (job->format == FORMAT_SQLITE)
        return error_set(error, "this build lacks SQLite (libsqlite3); `cpuwhy record` here, and "
                                "export the recording with a build that has it");
#endif
    return true;
}

static bool is_terminal(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return isatty(STDOUT_FILENO);
    if (stat(path, &status) != 0 || !S_ISCHR(status.st_mode))
        return false;
    int fd = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    bool answer = fd >= 0 && isatty(fd);
    if (fd >= 0)
        close(fd);
    return answer;
}

static bool choose_destination(struct export_job *job, struct options *options, struct error *error)
{
    job->path = options->output ? options->output : "-";
    options->session.quiet_program = strcmp(job->path, "-") == 0;
    job->name = options->session.quiet_program ? "standard output" : job->path;
    if (!destination_check(job->path, options->session.input, REPLACE_ALL_BUT_TRACES, error))
        return false;
    if (job->format == FORMAT_SQLITE && destination_is_stream(job->path))
        return error_usage(error, "a database cannot be written to %s; give -o a file", job->name);
    return job->format == FORMAT_FOLDED || !is_terminal(job->path) ||
           error_usage(error, "--format %s is binary, and %s is a terminal; give -o a file",
                       format_names[job->format], job->name);
}

static bool choose_sampling(const struct export_job *job, struct options *options,
                            struct error *error)
{
    struct session_options *session = &options->session;
    struct sampling_request *request = &session->sampling;
    if ((request->event || request->period || options->frequency) &&
        (session->input || job->format == FORMAT_PERFETTO))
        return error_usage(error, "this export takes no samples; leave out -e, -F and -c");
    if (job->format == FORMAT_PERFETTO)
        return true;
    request->mode =
        is_profile(job) && job->kind != TIME_OFF_CPU ? SAMPLING_PROFILE : SAMPLING_BACKGROUND;
    request->callers = true;
    bool samples_will_do = session->input && is_profile(job) && job->kind == TIME_CPU;
    session->wanted = samples_will_do ? WANTS_EITHER : WANTS_SWITCHES_FIRST;
    return true;
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct export_job *job = &((struct flags *)options->flags)->job;
    if (!choose_format(job, options, error) || !choose_destination(job, options, error) ||
        !choose_sampling(job, options, error))
        return false;
    AUTO_FCLOSE FILE *scratch = is_profile(job) ? NULL : scratch_open(error);
    if (!is_profile(job) && !scratch)
        return false;
    job->scratch = scratch;
    options->session.is_passed_on = true;
    bool done = view_run(
        &(struct view){.create = create, .write = write_export, .user = job, .uses_stacks = true},
        options, NULL, error);
    report_destroy(job->samples);
    return done;
}

const struct command command_export = {
    .name = "export",
    .summary = "the ledger for other tools: Perfetto, pprof, flame graphs and SQLite",
    .topic = TOPIC_TO_KEEP,
    .groups = OPTIONS_INPUT | OPTIONS_TRACE | OPTIONS_SCOPE | OPTIONS_SAMPLING | OPTIONS_SYMBOLS |
              OPTIONS_TIME,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .run = run,
};
