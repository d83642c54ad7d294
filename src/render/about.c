#include "render/about.h"

#include <inttypes.h>
#include <math.h>

facts about_source(const struct source_info *info)
{
    facts list = {0};
    facts_text(&list, "format", info->format);
    facts_number(&list, "version", info->version);
    facts_text(&list, "backend", info->backend);
    facts_text(&list, "path", info->path);
    facts_text(&list, "hostname", info->hostname);
    facts_text(&list, "kernel", info->kernel);
    facts_text(&list, "arch", info->arch);
    facts_number(&list, "tick_ns", info->tick_ns);
    facts_number(&list, "realtime_offset_ns", info->realtime_offset_ns);
    facts_number(&list, "cost_ns", info->cost_ns);
    return list;
}

facts about_scope(const struct scope *scope)
{
    facts list = {0};
    facts_bool(&list, "program", scope->program);
    facts_text(&list, "pid", scope->text.pids);
    facts_text(&list, "tree", scope->text.trees);
    facts_text(&list, "tid", scope->text.tids);
    facts_text(&list, "cgroup", scope->text.cgroups);
    facts_text(&list, "cpu", scope->text.cpus);
    return list;
}

facts about_program(const struct analysis_context *context)
{
    const struct source_info *info = context->info;
    facts list = {0};
    facts_text(&list, "command", context->command);
    facts_number(&list, "pid", info->program_pid);
    facts_number(&list, "exit_code", info->program_exit_code);
    facts_number(&list, "signal", info->program_signal);
    facts_bool(&list, "stopped", info->program_stopped == 1);
    return list;
}

facts about_quality(const struct source_info *info, const struct tally *tally)
{
    facts list = {0};
    facts_number(&list, "lost_events", tally->lost_events);
    facts_number(&list, "gaps", tally->gaps);
    facts_bool(&list, "truncated", info->truncated);
    facts_number(&list, "damaged_parts", info->damaged_parts);
    for (int oddity = 0; oddity < ODDITIES; oddity++)
        facts_number(&list, ledger_oddity_name(oddity), tally->oddities[oddity]);
    return list;
}

const char *about_value(const struct fact *fact, char buffer[32])
{
    buffer[0] = '\0';
    if (fact->type == FACT_BOOL)
        return fact->number ? "true" : "false";
    if (fact->type == FACT_TEXT && fact->text)
        return fact->text;
    if (fact->type == FACT_REAL && isfinite(fact->real))
        snprintf(buffer, 32, "%.4f", fact->real);
    else if (fact->type == FACT_NUMBER && fact->number != NO_VALUE)
        snprintf(buffer, 32, "%" PRId64, fact->number);
    return buffer;
}
