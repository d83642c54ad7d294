/* getopt_long is not used because it accepts abbreviations, and each one that a script came to rely
 * on would break when an option is added. */
#include "cli/options.h"

#include <ctype.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "cli/option_table.h"
#include "run/destination.h"

#define LONGEST_NS (EVENT_MAX_TIME_NS / 4)
#define SMALLEST_BUFFER (64 << 10)
#define LARGEST_BUFFER (1 << 30)

struct parser {
    struct options *options;
    const char *command;
    unsigned groups;
    char **next;
};

bool options_parse_duration(const char *what, const char *text, int64_t *ns, struct error *error)
{
    return (units_parse_duration(text, ns) && *ns > 0 && *ns <= LONGEST_NS) ||
           error_usage(error, "%s takes a time above zero, as in 10, 2.5s, 500ms or 5m, not '%s'",
                       what, text);
}

bool options_parse_count(const char *what, const char *text, int64_t *count, struct error *error)
{
    const char *end = units_parse_integer(text, INT32_MAX, count);
    return (end && !*end && *count > 0) ||
           error_usage(error, "%s takes a whole number above zero, not '%s'", what, text);
}

static bool parse_size(const char *what, const char *text, int64_t *size, struct error *error)
{
    static const char units[] = "KMG";
    const char *end = units_parse_integer(text, LARGEST_BUFFER, size);
    const char *unit = end && *end && !end[1] ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit)
        *size <<= 10 * (unit - units + 1);
    if (!end || (*end && !unit) || *size < SMALLEST_BUFFER || *size > LARGEST_BUFFER ||
        (*size & (*size - 1)))
        return error_usage(error, "%s takes a power of two from 64K to 1G, as in 16M, not '%s'",
                           what, text);
    return true;
}

static bool set_value(struct parser *parser, const struct option_spec *spec, const char *value,
                      struct error *error)
{
    void *member = (char *)parser->options + spec->offset;
    const char **text = member;
    AUTO_FREE char *name = memory_printf("--%s", spec->name);
    if (!value)
        value = *parser->next ? *parser->next++ : "";
    if (!*value)
        return error_usage(error, "%s needs a value: %s %s", name, name, spec->value);

    switch (spec->type) {
    case OPTION_DURATION:
        return options_parse_duration(name, value, member, error);
    case OPTION_COUNT:
        return options_parse_count(name, value, member, error);
    case OPTION_SIZE:
        return parse_size(name, value, member, error);
    default:
        if (spec->type == OPTION_LIST && *text) {
            AUTO_FREE char *joined = memory_printf("%s,%s", *text, value);
            value = strpool_add_text(&parser->options->strings, joined);
        } else if (*text) {
            return error_usage(error, "%s is given twice; give it once", name);
        }
        *text = value;
        return true;
    }
}

static bool unknown(const struct parser *parser, const char *dashes, const char *name,
                    size_t length, struct error *error)
{
    return error_usage(error, "%s has no option %s%.*s; `cpuwhy %s --help` lists its options",
                       parser->command, dashes, (int)length, name, parser->command);
}

/* A command's own entry comes before a shared one of the same name, and hides it. */
static const struct option_spec *find_long(unsigned groups, const char *name, size_t length)
{
    for (const struct option_spec *spec = option_table; spec->name; spec++)
        if ((spec->groups & groups) && strlen(spec->name) == length &&
            strncmp(spec->name, name, length) == 0)
            return spec;
    return NULL;
}

static const struct option_spec *find_letter(unsigned groups, char letter)
{
    for (const struct option_spec *spec = option_table; letter && spec->name; spec++)
        if (spec->letter == letter && (spec->groups & groups))
            return spec;
    return NULL;
}

static bool parse_long(struct parser *parser, const char *word, struct error *error)
{
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    const struct option_spec *spec = find_long(parser->groups, word, length);
    if (!spec)
        return unknown(parser, "--", word, length, error);
    if (spec->type != OPTION_FLAG)
        return set_value(parser, spec, value, error);
    *(bool *)((char *)parser->options + spec->offset) = true;
    return !value || error_usage(error, "--%s takes no value; leave out '=%s'", spec->name, value);
}

static bool parse_letters(struct parser *parser, const char *letters, struct error *error)
{
    for (; *letters; letters++) {
        const struct option_spec *spec = find_letter(parser->groups, *letters);
        if (!spec)
            return unknown(parser, "-", letters, 1, error);
        if (spec->type != OPTION_FLAG)
            return set_value(parser, spec, letters[1] ? letters + 1 : NULL, error);
        *(bool *)((char *)parser->options + spec->offset) = true;
    }
    return true;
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
        {options->session.program, "a program"},  {options->buffer, "--buffer"},
        {options->session.backend, "--backend"},  {options->unwind, "--unwind"},
        {options->session.small, "--small"},      {options->frequency, "-F"},
        {options->session.sampling.period, "-c"},
    };
    for (size_t i = 0; options->session.input && i < COUNT_OF(live_only); i++)
        if (live_only[i].is_given)
            return error_usage(error,
                               "-i reads a file, and %s is for a live trace; give one or the other",
                               live_only[i].name);
    const struct symbol_options *symbols = &options->session.symbols;
    if (!options->session.input && (symbols->kallsyms || symbols->vmlinux || symbols->symfs))
        return error_usage(error, "--kallsyms, --vmlinux and --symfs are for a perf.data file; add "
                                  "-i FILE, or leave them out for a live trace");
    if (!options->session.input && options->time)
        return error_usage(
            error, "--time picks a part of a file; add -i FILE, or use -d for a live trace");
    return true;
}

bool options_take_file(struct options *options, const char *command, struct error *error)
{
    if (!options->operand_count)
        return true;
    if (options->session.input)
        return error_usage(error, "%s reads one file; give it after -i or alone, not both",
                           command);
    options->session.input = options->operands[0];
    return check_live_only(options, error);
}

bool options_check_cpu_time(const struct options *options, struct error *error)
{
    return !options->cpu_time_ns ||
           (options->session.input && !options->session.schedule.interval_ns) ||
           error_usage(error, "--cpu-time is the time that one file should cover; give -i FILE, "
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
    session->appetite = options->no_profile ? WANTS_SWITCHES : WANTS_EITHER;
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

static bool check_together(struct options *options, bool has_file_operand, struct error *error)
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
    if (scope->everything && (scope->pids || scope->tids || scope->cgroups))
        return error_usage(error,
                           "--system-wide takes in every thread; leave out -p, -t and --cgroup");
    if (options->output && destination_descriptor(options->output) == STDOUT_FILENO)
        options->output = "-";
    options->session.ring_bytes = (size_t)options->buffer;
    return check_rate(options, error) && (has_file_operand || check_live_only(options, error)) &&
           (!options->time || range_parse(options->time, &options->session.schedule.range, error));
}

static bool take_program(struct parser *parser, struct error *error)
{
    if (!(parser->groups & OPTIONS_TRACE))
        return error_usage(error, "%s runs no program; leave out -- and what follows it",
                           parser->command);
    if (!*parser->next)
        return error_usage(error, "-- must be followed by the program to run");
    parser->options->session.program = parser->next;
    return true;
}

bool options_parse(struct options *options, const char *command, unsigned groups, char **argv,
                   struct error *error)
{
    struct parser parser = {options, command, groups | OPTIONS_ANY, argv};
    while (*parser.next && !options->session.program) {
        const char *word = *parser.next++;
        bool parsed = true;
        if (strcmp(word, "--") == 0)
            parsed = take_program(&parser, error);
        else if (after_prefix(word, "--"))
            parsed = parse_long(&parser, word + 2, error);
        else if (word[0] == '-' && word[1])
            parsed = parse_letters(&parser, word + 1, error);
        else if (options->operand_count++ <= MOST_OPERANDS)
            options->operands[options->operand_count - 1] = word;
        if (!parsed)
            return false;
    }
    bool takes_files = groups & (OPTIONS_AUDIT | OPTIONS_PROFILE | OPTIONS_DIFF);
    return options->help || check_together(options, takes_files && options->operand_count, error);
}

void options_free(struct options *options)
{
    strpool_free(&options->strings);
}

void options_print_help(FILE *out, unsigned groups)
{
    for (const struct option_spec *spec = option_table; spec->name; spec++) {
        if (spec != find_long(groups | OPTIONS_ANY, spec->name, strlen(spec->name)))
            continue;
        bool has_letter = spec == find_letter(groups | OPTIONS_ANY, spec->letter);
        int width = has_letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s %s", spec->name, spec->value ? spec->value : "");
        fprintf(out, "%*s%s\n", (int)max64(2, 28 - width), "", spec->help);
    }
}
