/* The text of `info`: the same named values as its JSON, one to a line. */
#include "base/memory.h"
#include "base/units.h"
#include "render/about.h"
#include "render/escape.h"
#include "render/text/text.h"
#include "report/contents.h"
#include "report/questions.h"

static void put_line(FILE *out, const char *key, const char *value)
{
    fprintf(out, "  %-17s ", key);
    escape_terminal_text(out, value);
    fputc('\n', out);
}

static void put_facts(FILE *out, const char *title, const facts *list)
{
    fprintf(out, "%s\n", title);
    vec_each (fact, list) {
        char buffer[32];
        const char *value = about_value(fact, buffer);
        const char *unit = strstr(fact->key, "_ns");
        if (!*value || strcmp(fact->key, "realtime_offset_ns") == 0)
            continue;
        AUTO_FREE char *key = memory_printf(
            "%.*s", (int)(unit ? (size_t)(unit - fact->key) : strlen(fact->key)), fact->key);
        put_line(out, key, unit ? units_duration(fact->number).text : value);
    }
}

static void put_and_free(FILE *out, const char *title, facts list)
{
    put_facts(out, title, &list);
    vec_free(&list);
}

static void put_capabilities(FILE *out, const char *key, unsigned capabilities)
{
    AUTO_FREE char *names = NULL;
    for (unsigned bit = 0; bit < CAPABILITY_COUNT; bit++)
        if (capabilities & 1U << bit)
            memory_append(&names, "%s%s", names ? " " : "", source_capability_name(bit));
    put_line(out, key, names ? names : "-");
}

static void put_time(FILE *out, const char *key, int64_t time_ns, int64_t realtime_offset_ns)
{
    AUTO_FREE char *text = memory_printf("%s", units_seconds(time_ns).text);
    struct phrase date = units_date("%F %T %Z", ZONE_LOCAL, time_ns, realtime_offset_ns);
    if (*date.text)
        memory_append(&text, " (%s)", date.text);
    put_line(out, key, text);
}

static void put_questions(FILE *out, const struct table *questions, bool answered)
{
    const char *title = answered ? "It can answer\n" : "It cannot answer\n";
    for (size_t i = 0; i < questions->count; i++) {
        const struct question_row *row = table_row(questions, i);
        if (!row->lacks != answered)
            continue;
        fprintf(out, "%s  %-41s %s%s\n", title, row->question, answered ? "cpuwhy " : "it lacks ",
                answered ? row->command : row->lacks);
        title = "";
    }
}

static void put_runtimes(FILE *out, const struct table *runtimes)
{
    for (size_t i = 0; i < runtimes->count; i++) {
        const struct runtime_row *row = table_row(runtimes, i);
        fputs(i ? "  " : "Run times\n  ", out);
        escape_terminal_text(out, row->name);
        fprintf(out, " in %s process%s, with %s\n", units_count(row->processes).text,
                row->processes == 1 ? "" : "es",
                strcmp(row->frames, "own") == 0 ? "its own functions" : "only native frames");
    }
}

void render_text_info(const struct page *page)
{
    FILE *out = page->out;
    const struct report *report = page->report;
    const struct source_info *info = report->context.info;
    const struct period *period = page->period;

    put_and_free(out, "Source", about_source(info));
    put_capabilities(out, "seen", info->sees);
    put_capabilities(out, "unseen", ~info->sees);
    fputs("Window\n", out);
    put_time(out, "start", period->start_ns, info->realtime_offset_ns);
    put_time(out, "end", period->end_ns, info->realtime_offset_ns);
    put_line(out, "length", units_duration(period->end_ns - period->start_ns).text);
    if (info->program)
        put_and_free(out, "Program", about_program(&page->report->context));
    if (scope_limits_threads(report->context.scope) || report->context.scope->cpus.count)
        put_and_free(out, "Default scope", about_scope(report->context.scope));
    put_facts(out, "Counts", &report->facts);
    put_runtimes(out, &report->tables[2]);
    put_and_free(out, "Quality", about_quality(info, &period->tally));
    put_questions(out, &report->tables[1], true);
    put_questions(out, &report->tables[1], false);
}
