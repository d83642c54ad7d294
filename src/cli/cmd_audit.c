#include "cli/command.h"
#include "render/about.h"
#include "render/json.h"
#include "render/text_audit.h"
#include "run/destination.h"

static void put_json(FILE *out, const struct audit *audit)
{
    const struct source_info *info = &audit->profile.source.info;
    const struct evidence *evidence = &audit->evidence;
    fprintf(out, "{\"schema\":%d,\"verdict\":\"%s\"", JSON_SCHEMA, audit_verdict(audit->soundness));
    facts quality = {0}, counts = {0}, basis = {0};
    facts_number(&quality, "lost_events", max64(evidence->lost, evidence->lost_in_all));
    facts_bool(&quality, "truncated", info->truncated);
    facts_number(&quality, "damaged_parts", info->damaged_parts);
    facts_number(&counts, "samples", evidence->samples);
    facts_number(&counts, "throttles", evidence->throttles);
    facts_number(&counts, "lost", evidence->lost);
    facts_text(&basis, "basis",
               audit->is_time_given ? "cpu-time"
               : evidence->switches ? "switches"
                                    : "none");
    facts_number(&basis, "on_cpu_ns", audit->on_cpu_ns);
    facts_number(&basis, "span_ns", evidence->end_ns - evidence->start_ns);
    json_take_facts(out, "source", about_source(info));
    json_take_facts(out, "quality", quality);
    json_take_facts(out, "counts", counts);
    json_take_facts(out, "evidence", basis);
    json_table(out, &TABLE("events", audit_columns, &audit->events));
    fputs("}\n", out);
}

/* A NULL `path` is standard output. */
static bool put_result(const struct options *options, const char *path, const struct audit *audit,
                       struct error *error)
{
    AUTO_FCLOSE FILE *file = path ? fopen(path, "we") : NULL;
    if (path && !file)
        return destination_failed(path, error);
    FILE *out = path ? file : stdout;
    struct report report = {.tables = {TABLE("events", audit_columns, &audit->events)}};
    if (options->json)
        put_json(out, audit);
    else if (options->csv)
        render_csv(&(struct page){.out = out, .report = &report, .first = true});
    else
        render_text_audit(out, audit);
    return cli_flush(out, path ? path : "the result", error);
}

static bool run(struct options *options, int *status, struct error *error)
{
    const char *input = options->session.input ? options->session.input : options->operands[0];
    const char *output =
        options->output && strcmp(options->output, "-") != 0 ? options->output : NULL;
    if (!input || (options->operand_count && options->session.input))
        return error_usage(error, "audit reads one file, as in `cpuwhy audit -i perf.data`");
    struct audit audit = {0};
    if ((output && !destination_check(output, input, true, error)) ||
        !audit_file(&audit, input, options->cpu_time_ns, error))
        return false;
    if (audit.profile.source.info.warning)
        cli_say(audit.profile.source.info.warning);
    bool done = put_result(options, output, &audit, error);
    if (options->check && audit.soundness != SOUND)
        *status = audit.soundness == BIASED ? STATUS_WARNING : STATUS_UNDETERMINED;
    audit_free(&audit);
    return done;
}

const struct command command_audit = {
    .name = "audit",
    .summary = "whether a perf.data profile got the samples that were due",
    .operands = "[FILE]",
    .most_operands = 1,
    .groups = OPTIONS_JSON | OPTIONS_RESULT | OPTIONS_AUDIT,
    .columns = audit_columns,
    .run = run,
};
