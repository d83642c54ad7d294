#include "base/memory.h"
#include "cli/command.h"
#include "diagnosis/comparison/comparison.h"
#include "render/text/text_profile.h"
#include "run/destination.h"

struct flags {
    const char *windows;
    struct comparison *comparison;
    enum side side; /* that is being read */
};

static const struct option_spec own_options[] = {
    OWN_VALUE(0, "time", "START,STOP", LIST, windows,
              "a part of both files; given twice, one for each"),
    COMMON_VALUE('e', "event", "NAME", TEXT, session.sampling.event,
                 "which event of the files' to compare"),
    COMMON_VALUE(0, "limit", "N", COUNT, limit, "show N rows of each table in text"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    const struct flags *flags = options->flags;
    return comparison_report_create(context, options->session.sampling.event, flags->comparison,
                                    flags->side);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_diff(page, (size_t)options->limit);
}

/* CSV has no room for them. */
static void say_warnings(void *user, const struct report *report, const struct period *period)
{
    if (((const struct options *)user)->csv)
        vec_each (warning, &comparison_of(report)->diff.warnings)
            cli_say(*warning);
}

/* The list has START,STOP once, for both sides, or twice. */
static bool parse_windows(const char *list, struct range_option ranges[2], bool *has_two,
                          struct error *error)
{
    const char *comma = list ? strchr(list, ',') : NULL;
    const char *second = comma ? strchr(comma + 1, ',') : NULL;
    AUTO_FREE char *first =
        list ? memory_printf("%.*s", second ? (int)(second - list) : INT32_MAX, list) : NULL;
    *has_two = second;
    return !list || (range_parse(first, &ranges[0], error) &&
                     range_parse(second ? second + 1 : first, &ranges[1], error));
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct flags *flags = options->flags;
    struct session_options *session = &options->session;
    struct range_option ranges[2] = {0};
    bool has_two = false;
    if (!parse_windows(flags->windows, ranges, &has_two, error))
        return false;
    const char *first = session->input ? session->input : options->operands[0];
    const char *second = options->operands[session->input ? 0 : 1];
    if (!first || (!second && !has_two) || (session->input && options->operand_count > 1))
        return error_usage(error, "diff compares two files, or two parts of one, as in `cpuwhy "
                                  "diff A B` or `cpuwhy diff A --time +0,+5 --time +5,+10`");
    second = second ? second : first;
    if (strcmp(first, "-") == 0 && strcmp(second, "-") == 0)
        return error_usage(error, "standard input can be read only once; save it to a file");
    if (!destination_check(options->output ? options->output : "-", first, REPLACE_ALL_BUT_TRACES,
                           error))
        return false;

    struct comparison comparison = {0};
    flags->comparison = &comparison;
    session->sampling.mode = SAMPLING_PROFILE;
    session->wanted = WANTS_EITHER;
    session->input = first;
    session->schedule.range = ranges[0];
    bool done = view_run(&(struct view){.create = create, .silent = true, .uses_stacks = true},
                         options, NULL, error);
    flags->side = AFTER;
    session->input = second;
    session->schedule.range = ranges[1];
    done = done && view_run(&(struct view){.create = create,
                                           .text = text,
                                           .seen = say_warnings,
                                           .user = options,
                                           .uses_stacks = true},
                            options, NULL, error);
    flags->comparison = NULL;
    comparison_free(&comparison);
    return done;
}

const struct command command_diff = {
    .name = "diff",
    .summary = "what changed between two files, or two parts of one",
    .topic = TOPIC_WHY_SLOW,
    .operands = "BEFORE [AFTER]",
    .most_operands = 2,
    .file_operand = FILES_ARE_ITS_OWN,
    .groups = OPTIONS_INPUT | OPTIONS_JSON | OPTIONS_RESULT | OPTIONS_SCOPE | OPTIONS_SYMBOLS,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = diff_columns,
    .run = run,
};
