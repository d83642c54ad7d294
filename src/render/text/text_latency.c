/* The table of latency. */
#include <inttypes.h>

#include "render/escape.h"
#include "render/field.h"
#include "render/text/text_sched.h"
#include "report/latency.h"

#define NAME_WIDTH 24

static void put_rule(FILE *out, int width)
{
    fputc(' ', out);
    sched_put_rule(out, width);
    fputc('\n', out);
}

/* Here perf rounds, where in timehist it cuts. */
static void put_ms(FILE *out, const char *before, int64_t ns, int width)
{
    if (ns == NO_VALUE)
        fprintf(out, "%s%*s ms |", before, width, "-");
    else
        fprintf(out, "%s%*.3f ms |", before, width, ratio(ns, MS));
}

static void put_sums(FILE *out, const struct latency_row *row)
{
    put_ms(out, "|", row->runtime_ns, 11);
    fprintf(out, "%9" PRId64 " |", row->switches);
}

static void put_row(FILE *out, const struct latency_row *row)
{
    int width = fprintf(out, "  ");
    if (row->comm)
        width += escape_terminal_text(out, row->comm);
    else
        width += fprintf(out, ":%" PRId64, row->tid);
    if (row->threads > 1)
        width += fprintf(out, ":(%" PRId64 ") ", row->threads);
    else
        width += fprintf(out, ":%" PRId64 " ", row->tid);
    field_spaces(out, NAME_WIDTH - width);
    put_sums(out, row);
    put_ms(out, " avg:", row->avg_delay_ns, 8);
    put_ms(out, " max:", row->max_delay_ns, 8);
    fputs(" max start: ", out);
    field_seconds(out, row->max_start_ns, 12);
    fputs(" s | max end: ", out);
    field_seconds(out, row->max_end_ns, 12);
    fputs(" s\n", out);
}

void render_text_latency(const struct page *page)
{
    FILE *out = page->out;
    const struct table *table = &page->report->tables[0];
    sched_put_stamp(page);
    fputc('\n', out);
    put_rule(out, 139);
    fprintf(out, "  %-22s|%13s  |%9s | %-16s| %-16s| %-26s| %-23s|\n", "Task", "Runtime ms",
            "Switches", "Avg delay ms", "Max delay ms", "Max delay start", "Max delay end");
    put_rule(out, 139);
    for (size_t i = 0; i < table->count; i++)
        put_row(out, table_row(table, i));
    put_rule(out, 113);
    fprintf(out, "%-*s", NAME_WIDTH, "  TOTAL:");
    put_sums(out, table->total);
    fputc('\n', out);
    put_rule(out, 51);
    fputc('\n', out);
}
