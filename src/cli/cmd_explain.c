#include "cli/command.h"
#include "diagnosis/diagnosis.h"

struct flags {
    bool check;
};

static const struct option_spec own_options[] = {
    OWN_FLAG(0, "check", check, "exit 3 on a warning, 4 if the trace is too poor to tell"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return diagnosis_with_gains_create(context);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_findings(page);
}

static void note_verdict(void *user, const struct report *report, const struct period *period)
{
    enum verdict *worst = user;
    if (diagnosis_verdict(report) > *worst)
        *worst = diagnosis_verdict(report);
}

static bool run(struct options *options, int *status, struct error *error)
{
    const struct flags *flags = options->flags;
    options_choose_cache(options);
    options_choose_background(options);
    enum verdict worst = VERDICT_CLEAR;
    if (!view_run(&(struct view){.create = create,
                                 .text = text,
                                 .seen = note_verdict,
                                 .user = &worst,
                                 .uses_stacks = true},
                  options, NULL, error))
        return false;
    if (flags->check && worst != VERDICT_CLEAR)
        *status = worst == VERDICT_WARNING ? STATUS_WARNING : STATUS_UNDETERMINED;
    return true;
}

const struct command command_explain = {
    .name = "explain",
    .summary = "what holds programs back, in plain sentences, then the ledger in brief",
    .topic = TOPIC_WHY_SLOW,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_BACKGROUND | OPTIONS_SYMBOLS | OPTIONS_CACHE,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = diagnosis_columns,
    .run = run,
};
