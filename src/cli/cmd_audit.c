#include "cli/command.h"
#include "render/text/text_audit.h"

struct flags {
    bool check;
};

static const struct option_spec own_options[] = {
    OWN_FLAG(0, "check", check, "exit 3 if the profile is biased, 4 if that is undetermined"),
    {0},
};

static struct report *create(const struct options *options, const struct analysis_context *context)
{
    return audit_report_create(context, options->cpu_time_ns);
}

static void text(const struct options *options, const struct page *page)
{
    render_text_audit(page);
}

static void note_verdict(void *user, const struct report *report, const struct period *period)
{
    enum soundness *worst = user;
    if (audit_of(report)->soundness > *worst)
        *worst = audit_of(report)->soundness;
}

static bool run(struct options *options, int *status, struct error *error)
{
    const struct flags *flags = options->flags;
    struct session_options *session = &options->session;
    if (!options_check_cpu_time(options, error))
        return false;
    if (session->input && session->sampling.event)
        return error_usage(error, "an audit covers all the events of a file; leave out -e");
    session->sampling.mode = SAMPLING_EXPERIMENT;
    session->wanted = WANTS_PROFILE_FIRST;
    session->ends_with_scope = true;

    enum soundness worst = SOUND;
    if (!view_run(
            &(struct view){.create = create, .text = text, .seen = note_verdict, .user = &worst},
            options, NULL, error))
        return false;
    if (flags->check && worst != SOUND)
        *status = worst == BIASED ? STATUS_WARNING : STATUS_UNDETERMINED;
    return true;
}

const struct command command_audit = {
    .name = "audit",
    .summary = "whether a profile got the samples that were due",
    .topic = TOPIC_WHICH_CODE,
    .groups = OPTIONS_OF_A_REPORT | OPTIONS_SAMPLING | OPTIONS_CPU_TIME,
    .options = own_options,
    .flags_size = sizeof(struct flags),
    .columns = audit_columns,
    .run = run,
};
