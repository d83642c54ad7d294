/* The text form of the reports that are one table. */
#include "base/units.h"
#include "render/escape.h"
#include "render/text/text_chain.h"
#include "render/text/text_mismatch.h"
#include "report/blame.h"
#include "report/path.h"
#include "report/threads.h"

#define BLAMED_SHOWN 5
/* Smaller branches of a path are left to the JSON. */
#define LEAST_PATH_SHARE 0.005

/* Prints what comes before the rows. A series of single rows reads best under one heading. */
static struct layout open_table(const struct page *page, unsigned capabilities, char stamp[32])
{
    const struct table *table = &page->report->tables[0];
    text_stamp(page, stamp);
    struct layout layout = text_measure(table, page->in_series ? stamp : NULL);
    if (page->first) {
        text_preamble(page);
        text_unseen(page, capabilities);
        column_each (column, table->columns) {
            if (column->heading && column->type == COLUMN_MS) {
                fprintf(page->out, "Times are in ms.%s\n",
                        strcmp(table->key, "threads") == 0
                            ? " A + marks a sleep that reaches beyond the edge."
                            : "");
                break;
            }
        }
    }
    if (page->first || table->count > 1) {
        fputc('\n', page->out);
        text_heading(page->out, &layout);
    }
    return layout;
}

void render_text_table(const struct page *page)
{
    char stamp[32];
    const struct table *table = &page->report->tables[0];
    struct layout layout =
        open_table(page, SEES_HARDIRQS | SEES_SOFTIRQS | (table->total ? SEES_PROCSTAT : 0), stamp);
    text_rows(page->out, &layout, table);
}

void render_text_cpus(const struct page *page)
{
    render_text_table(page);
    text_mismatch_note_cpus(page, &page->report->tables[0]);
    text_mismatches(page);
}

static void put_blame(FILE *out, const struct thread_row *waiter)
{
    const struct table *table = &waiter->waited_for;
    int64_t rest_ns = waiter->queued_ns;
    for (size_t i = 0; i < table->count && i < BLAMED_SHOWN; i++) {
        const struct blame_row *row = table_row(table, i);
        fprintf(out, "    %-6s %10.3f ms %6s  for ", i ? "" : "waited", ratio(row->queued_ns, MS),
                units_percent(ratio(row->queued_ns, waiter->queued_ns)).text);
        if (row->tid == NO_VALUE) {
            fputs(strcmp(row->cause, "idle") == 0 ? "an idle CPU\n"
                                                  : "something that the trace did not see\n",
                  out);
        } else {
            escape_terminal_text(out, row->comm ? row->comm : "thread");
            fprintf(out, "[%d]\n", (int)row->tid);
        }
        rest_ns -= row->queued_ns;
    }
    if (table->count > BLAMED_SHOWN)
        fprintf(out, "    %17.3f ms %6s  for %zu more\n", ratio(rest_ns, MS),
                units_percent(ratio(rest_ns, waiter->queued_ns)).text, table->count - BLAMED_SHOWN);
}

static void put_path(FILE *out, const struct table *path)
{
    if (path->count)
        fputs("\nWhere its time went, and under each wait what its waker did meanwhile:\n", out);
    for (size_t i = 0; i < path->count; i++) {
        const struct path_row *row = table_row(path, i);
        if (row->link.share < LEAST_PATH_SHARE)
            continue;
        fprintf(out, "%12.3f ms %5s  %*s%s", ratio(row->link.ns, MS),
                units_percent(row->link.share).text, 2 * (int)row->depth, "",
                row->depth ? "for " : "");
        text_link(out, &row->link);
        fputc('\n', out);
    }
}

void render_text_threads(const struct page *page)
{
    char stamp[32];
    const struct table *table = &page->report->tables[0];
    struct layout layout = open_table(
        page, SEES_WAKEUPS | SEES_HARDIRQS | SEES_SOFTIRQS | SEES_PIDS | SEES_PROCSTAT, stamp);
    for (size_t i = 0; i < table->count; i++) {
        text_row(page->out, &layout, table_row(table, i), NULL);
        put_blame(page->out, table_row(table, i));
    }
    text_mismatch_note_threads(page, table);
    text_mismatches(page);
    put_path(page->out, &page->report->tables[THREADS_PATH]);
}
