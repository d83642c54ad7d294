#include "cli/options.h"

#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "run/destination.h"

#define SMALLEST_BUFFER (64 << 10)
#define LARGEST_BUFFER (1 << 30)
#define LONGEST_NS (EVENT_MAX_TIME_NS / 4)

bool options_parse_duration(const char *what, const char *text, int64_t *ns, struct error *error)
{
    return (units_parse_duration(text, ns) && *ns > 0 && *ns <= LONGEST_NS) ||
           error_usage(error, "%s takes a time above zero, as in 10, 2.5s, 500ms or 5m, not '%s'",
                       what, text);
}

bool options_parse_time_operand(const char *what, const char *option, const char *text, int64_t *ns,
                                struct error *error)
{
    return *ns ? error_usage(error, "%s is given twice, with %s and as '%s'; give it once", what,
                             option, text)
               : options_parse_duration(what, text, ns, error);
}

bool options_parse_count(const char *what, const char *text, int64_t *count, struct error *error)
{
    const char *end = units_parse_integer(text, INT32_MAX, count);
    return (end && !*end && *count > 0) ||
           error_usage(error, "%s takes a whole number above zero, not '%s'", what, text);
}

static int find_stack_policy(const char *name)
{
    static const char *const names[] = {
        [STACKS_NONE] = "none", [STACKS_AUTO] = "auto", [STACKS_ALL] = "all"};
    for (int policy = 0; policy < (int)COUNT_OF(names); policy++)
        if (strcmp(names[policy], name) == 0)
            return policy;
    return -1;
}

void options_choose_stacks(struct options *options, bool wanted)
{
    struct session_options *session = &options->session;
    session->stacks = options->stacks ? find_stack_policy(options->stacks)
                      : wanted        ? STACKS_AUTO
                                      : STACKS_NONE;
    session->frame_pointers =
        session->small || (options->unwind && strcmp(options->unwind, "fp") == 0);
}

static bool check_live_only(const struct options *options, struct error *error)
{
    const struct {
        bool is_given;
        const char *name;
    } live_only[] = {
        {options->session.program, "a program"},   {options->buffer, "--buffer"},
        {options->session.backend, "--backend"},   {options->unwind, "--unwind"},
        {options->session.small, "--small"},       {options->frequency, "-F"},
        {options->session.sampling.period, "-c"},  {options->session.readers, "--readers"},
        {options->session.spool_bytes, "--spool"},
    };
    for (size_t i = 0; options->session.input && i < COUNT_OF(live_only); i++)
        if (live_only[i].is_given)
            return error_usage(
                error, "%s is a file to read, and %s is for a live trace; give one or the other",
                options->session.input, live_only[i].name);
    const struct symbol_options *symbols = &options->session.symbols;
    if (!options->session.input && (symbols->kallsyms || symbols->vmlinux || symbols->symfs))
        return error_usage(error,
                           "--kallsyms, --vmlinux and --symfs are for a perf.data file; name "
                           "one, or leave them out for a live trace");
    if (!options->session.input && options->time)
        return error_usage(error,
                           "--time picks a part of a file; name one, or use -d for a live trace");
    return true;
}

bool options_check_cpu_time(const struct options *options, struct error *error)
{
    return !options->cpu_time_ns ||
           (options->session.input && !options->session.schedule.interval_ns) ||
           error_usage(error, "--cpu-time is the time that one file should cover; give a file, "
                              "and no --interval");
}

void options_choose_background(struct options *options)
{
    struct session_options *session = &options->session;
    struct sampling_request *request = &session->sampling;
    options_choose_stacks(options, true);
    request->callers = session->stacks != STACKS_NONE;
    if (!options->no_profile && (request->callers || request->event || request->frequency ||
                                 request->period || request->lines))
        request->mode = SAMPLING_BACKGROUND;
    session->wanted = options->no_profile ? WANTS_SWITCHES : WANTS_EITHER;
}

void options_choose_cache(struct options *options)
{
    struct session_options *session = &options->session;
    if (session->input || options->no_save)
        return;
    AUTO_FREE char *path = destination_cache_path();
    session->record_path = strpool_add_text(&options->strings, path);
    session->may_replace = session->recording_is_extra = true;
}

/* Scripts pass 99999999 for no end. */
void options_limit_intervals(struct options *options, int64_t count)
{
    struct schedule *schedule = &options->session.schedule;
    if (count && count < LONGEST_NS / schedule->interval_ns &&
        (!schedule->duration_ns || count * schedule->interval_ns < schedule->duration_ns))
        schedule->duration_ns = count * schedule->interval_ns;
}

static bool check_rate(struct options *options, struct error *error)
{
    struct sampling_request *request = &options->session.sampling;
    if (options->frequency && request->period)
        return error_usage(error, "-F and -c both set the rate; give one");
    if (options->no_profile &&
        (options->frequency || request->period || request->event || request->lines))
        return error_usage(error, "--no-profile leaves nothing for -e, -F, -c and --lines to set");
    if (options->frequency && strcmp(options->frequency, "max") == 0)
        request->frequency = INT32_MAX;
    else if (options->frequency)
        return options_parse_count("--freq", options->frequency, &request->frequency, error);
    return true;
}

static bool take_buffer(struct options *options, struct error *error)
{
    int64_t size = 0;
    if (options->buffer && (!units_parse_size(options->buffer, &size) || size < SMALLEST_BUFFER ||
                            size > LARGEST_BUFFER || (size & (size - 1))))
        return error_usage(error,
                           "--buffer takes a power of two from 64K to 1G, as in 16M, not '%s'",
                           options->buffer);
    options->session.ring_bytes = (size_t)size;
    return true;
}

bool options_settle(struct options *options, bool has_file_operand, struct error *error)
{
    const struct scope_text *scope = &options->session.scope;
    if (options->json && options->csv)
        return error_usage(error, "--json and --csv exclude each other; give one");
    if (options->stacks && find_stack_policy(options->stacks) < 0)
        return error_usage(error, "--stacks takes none, auto or all, not '%s'", options->stacks);
    if (options->unwind && strcmp(options->unwind, "fp") != 0 &&
        strcmp(options->unwind, "dwarf") != 0)
        return error_usage(error, "--unwind takes dwarf or fp, not '%s'", options->unwind);
    if (options->session.small && (options->unwind || options->session.sampling.lines))
        return error_usage(
            error,
            "--small follows frame pointers and reads no DWARF; leave out --unwind and --lines");
    if (options->session.backend && !live_has_backend(options->session.backend))
        return error_usage(error, "--backend takes bpf, perf or user, not '%s'",
                           options->session.backend);
    if (scope->everything && scope_text_names_threads(scope))
        return error_usage(
            error, "--system-wide takes in every thread; leave out -p, -t, --tree and --cgroup");
    if (options->output && destination_descriptor(options->output) == STDOUT_FILENO)
        options->output = "-";
    return take_buffer(options, error) && check_rate(options, error) &&
           (has_file_operand || check_live_only(options, error)) &&
           (!options->time || range_parse(options->time, &options->session.schedule.range, error));
}

void options_free(struct options *options)
{
    free(options->flags);
    strpool_free(&options->strings);
}
