#include <math.h>

#include "cli/command.h"
#include "diagnosis/gains/whatif.h"

#define MOST_FACTOR 1e6

struct flags {
    const char *without, *faster;
    int64_t cpus;
    struct question *question;
};

static const struct option_spec own_options[] = {
    OWN_VALUE(0, "without", "FINDING", LIST, without,
              "fix a finding of explain, by its number or id"),
    OWN_VALUE(0, "faster", "NAME=FACTOR", LIST, faster,
              "make a thread or a function that much faster"),
    OWN_VALUE(0, "cpus", "N", COUNT, cpus, "give the program N CPUs, more or fewer"),
    {0},
};

/* A C++ function's name may have commas and equals signs of its own. */
static bool parse_faster(const char *list, struct question *question, struct strpool *strings,
                         struct error *error)
{
    for (const char *item = list, *sign = list; item; sign++) {
        char *end = NULL;
        sign = strchr(sign, '=');
        double factor = sign ? strtod(sign + 1, &end) : 0;
        if (!sign || sign == item)
            return error_usage(
                error, "--faster takes a name and a factor, as in worker=2, not '%s'", item);
        if (end == sign + 1 || (*end && *end != ','))
            continue;
        if (!(factor >= 1 / MOST_FACTOR && factor <= MOST_FACTOR))
            return error_usage(
                error,
                "--faster takes a factor above zero, from a millionth to a million, not '%.*s'",
                (int)(end - sign - 1), sign + 1);
        vec_push(&question->faster,
                 (struct faster){strpool_add(strings, item, (size_t)(sign - item)), factor});
        item = *end ? end + 1 : NULL;
    }
    return true;
}

static void parse_without(const char *list, struct question *question, struct strpool *strings)
{
    for (const char *item = list; item; item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL)
        vec_push(&question->without, strpool_add(strings, item, strcspn(item, ",")));
}

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return whatif_report_create(context, ((const struct flags *)options->flags)->question);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_estimates(page);
}

static bool run(struct options *options, int *status, struct error *error)
{
    struct flags *flags = options->flags;
    struct question question = {.cpus = flags->cpus};
    flags->question = &question;
    options_choose_cache(options);
    options_choose_background(options);
    if (options->session.wanted == WANTS_EITHER)
        options->session.wanted = WANTS_SWITCHES_FIRST;
    parse_without(flags->without, &question, &options->strings);
    bool done = parse_faster(flags->faster, &question, &options->strings, error) &&
                view_run(
                    &(struct view){
                        .create = create, .text = text, .check = whatif_check, .uses_stacks = true},
                    options, NULL, error);
    flags->question = NULL;
    vec_free(&question.without);
    vec_free(&question.faster);
    return done;
}

const struct command command_whatif = {
    .name = "whatif",
    .summary = "what a fix, faster code or other CPUs would gain",
    .topic = TOPIC_WHY_SLOW,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_BACKGROUND | OPTIONS_SYMBOLS | OPTIONS_CACHE,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = whatif_columns,
    .run = run,
};
