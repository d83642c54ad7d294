/* The text of `audit`, and the audit in brief that ends a profile. */
#include "render/text/text_audit.h"

#include "base/units.h"
#include "render/escape.h"
#include "render/text/text.h"

#define MOST_ROWS 5

static void put_shortest(FILE *out, const char *what, struct table table)
{
    if (table.count < 2)
        return;
    fprintf(out, "\n%s, the largest shortfall first", what);
    if (table.count > MOST_ROWS)
        fprintf(out, " (%d of %zu)", MOST_ROWS, table.count);
    fputs(":\n", out);
    const struct audit_part *parts = table.rows;
    double rest = 0;
    for (size_t i = MOST_ROWS; i < table.count; i++)
        rest += (double)(or_zero(parts[i].expected) - parts[i].received) + parts[i].rounded_off;
    table.count = (size_t)min64((int64_t)table.count, MOST_ROWS);
    text_table(out, &table);
    if (samples_rounded(rest))
        fprintf(out, "The others together are %s short.\n",
                units_count(samples_rounded(rest)).text);
}

static void put_event(FILE *out, const struct audit_event *event, bool has_parts)
{
    text_wrap(out, 3, event->summary);
    if (event->advice)
        text_wrap(out, 3, event->advice);
    if (event->command) {
        fputs("   -> ", out);
        escape_terminal_text(out, event->command);
        fputc('\n', out);
    }
    if (!has_parts || event->soundness == SOUND ||
        (event->expected <= event->received && !event->misfit))
        return;
    put_shortest(out, "Threads", event->threads);
    put_shortest(out, "CPUs", event->cpus);
    if (event->intervals.count > 1) {
        fputs("\nOver time:\n", out);
        text_table(out, &event->intervals);
    }
}

void text_audit_in_brief(FILE *out, const struct audit_event *event)
{
    fprintf(out, "\nAudit: %s.\n", event->verdict);
    put_event(out, event, false);
}

/* The rarer terms have a column only where they are not all zero. */
static void put_events(FILE *out, struct table table)
{
    static const char *const rare[][2] = {
        {"excluded", "EXCLUDED"}, {"multiplexed", "MULTIPLEXED"}, {"idle", "OF-IDLE"}};
    struct column columns[TEXT_MOST_COLUMNS] = {0};
    column_each (column, table.columns) {
        struct column *shown = &columns[column - table.columns];
        *shown = *column;
        for (size_t i = 0; i < COUNT_OF(rare); i++)
            for (size_t row = 0; row < table.count && strcmp(column->key, rare[i][0]) == 0; row++)
                if (CELL(int64_t, table_row(&table, row), column->offset) > 0)
                    shown->heading = rare[i][1];
    }
    table.columns = columns;
    text_table(out, &table);
}

void render_text_audit(const struct page *page)
{
    const struct audit *audit = audit_of(page->report);
    FILE *out = page->out;
    text_open_page(page, 0);
    fputc('\n', out);
    put_events(out, page->report->tables[0]);
    vec_each (event, &audit->events) {
        fputc('\n', out);
        escape_terminal_text(out, event->name);
        fputc('\n', out);
        put_event(out, event, audit->has_lane_time);
    }
    fprintf(out, "\nVerdict: %s.\n", audit_verdict(audit->soundness));
}
