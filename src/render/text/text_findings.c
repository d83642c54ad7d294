/* The text of `explain`: findings in sentences, then the ledger in brief. */
#include "diagnosis/diagnosis.h"
#include "diagnosis/finding.h"
#include "render/escape.h"
#include "render/text/text_chain.h"
#include "render/text/text_mismatch.h"
#include "report/goroutines.h"
#include "report/threads.h"
#include "report/waits.h"

#define INDENT 3
#define BRIEF_CPUS 8
#define LEAST_WAITERS 0.01

static void put_title(const struct page *page, size_t number, const struct finding *finding)
{
    static const char *const colours[] = {
        [SEVERITY_INFO] = "\033[1m",
        [SEVERITY_WARNING] = "\033[1;33m",
        [SEVERITY_CRITICAL] = "\033[1;31m",
    };
    FILE *out = page->out;
    AUTO_FREE char *label = memory_printf("%s, %s", finding->id, finding->severity_name);
    fprintf(out, "\n%s", page->colour ? colours[finding->severity] : "");
    int width = fprintf(out, "%zu. ", number);
    width += escape_terminal_text(out, finding->title);
    fprintf(out, "%s  %*s\n", page->colour ? "\033[0m" : "", (int)max64(0, TEXT_WIDTH - 2 - width),
            label);
}

static void put_finding(const struct page *page, size_t number, const struct finding *finding)
{
    put_title(page, number, finding);
    text_wrap(page->out, INDENT, finding->summary);
    if (finding->gain_text)
        text_wrap(page->out, INDENT, finding->gain_text);
    if (finding->advice)
        text_wrap(page->out, INDENT, finding->advice);
    if (!finding->command)
        return;
    fprintf(page->out, "%*sSee it: ", INDENT, "");
    escape_terminal_text(page->out, finding->command);
    fputc('\n', page->out);
}

static int compare_busy(const void *left, const void *right)
{
    const struct cpu_row *a = left;
    const struct cpu_row *b = right;
    return a->busy_ns != b->busy_ns ? compare64(b->busy_ns, a->busy_ns) : compare64(a->cpu, b->cpu);
}

static void put_cpus(const struct page *page, struct table table)
{
    FILE *out = page->out;
    AUTO_FREE struct cpu_row *busiest = NULL;
    fputc('\n', out);
    if (table.count > BRIEF_CPUS) {
        fprintf(out, "The busiest %d of %zu CPUs:\n", BRIEF_CPUS, table.count);
        busiest = memcpy(memory_zeroed(table.count, table.row_size), table.rows,
                         table.count * table.row_size);
        qsort(busiest, table.count, table.row_size, compare_busy);
        table.rows = busiest;
        table.count = BRIEF_CPUS;
    }
    text_table(out, &table);
    text_mismatch_note_cpus(page, &table);
}

/* Too little for a finding, but enough to show in the table and raise the question. */
static void put_missed_switches(const struct page *page, const struct cpu_row *total)
{
    int64_t missed = page->period->tally.oddities[ODDITY_MISSED_SWITCHES];
    if (missed && !page->period->tally.gaps && ratio(total->lost_ns, total->wall_ns) >= 0.0005)
        fprintf(page->out,
                "UNKNOWN includes the time around %s switch%s that the kernel did not report.\n",
                units_count(missed).text, missed == 1 ? "" : "es");
}

/* The threads' table without its counts or an empty THROTTLED, to fit the width of the prose. */
static void put_threads(FILE *out, struct table table)
{
    struct column columns[TEXT_MOST_COLUMNS] = {0};
    size_t count = 0;
    bool throttled = false;
    for (size_t i = 0; i < table.count; i++)
        throttled |= ((const struct thread_row *)table_row(&table, i))->throttled_ns > 0;
    column_each (column, table.columns)
        if (column->type != COLUMN_MARK && (column->type != COLUMN_NUMBER || count == 0) &&
            (throttled || column->offset != offsetof(struct thread_row, throttled_ns)))
            columns[count++] = *column;
    table.columns = columns;
    while (table.count &&
           !((const struct thread_row *)table_row(&table, table.count - 1))->on_cpu_ns)
        table.count--;
    if (!table.count) {
        fputs("\nNo thread in the scope is known to have run.\n", out);
        return;
    }
    fputs("\nThe busiest threads, with times in ms:\n", out);
    text_table(out, &table);
}

static void put_goroutines(const struct page *page)
{
    const struct table *table = &page->report->tables[DIAGNOSIS_GOROUTINES];
    if (table->count)
        fputs("\nThe main waits of goroutines, sampled, with the average number in each:\n",
              page->out);
    for (size_t i = 0; i < table->count; i++) {
        const struct goroutine_row *row = table_row(table, i);
        fprintf(page->out, "%6.1f  %s%s", row->goroutines, row->reason,
                row->view.function ? " in " : "");
        escape_terminal_text(page->out, row->view.function ? row->view.function : "");
        fputc('\n', page->out);
    }
}

/* Only for a scope: on a whole machine the list would be of daemons with nothing to do. */
static void put_sites(const struct page *page)
{
    const struct table *sites = &page->report->tables[DIAGNOSIS_SITES];
    const char *heading = "\nThe main waits, with the average number of threads in each:\n";
    if (!scope_limits_threads(page->report->context.scope) || page->report->context.info->per_task)
        return;
    put_goroutines(page);
    for (size_t i = 0; i < sites->count; i++) {
        const struct site_row *site = table_row(sites, i);
        const char *where = site->view.function ? site->view.function : site->call;
        if (site->threads < LEAST_WAITERS)
            continue;
        fprintf(page->out, "%s%6.2f  %s%s", heading, site->threads, site->reason,
                where ? " in " : "");
        escape_terminal_text(page->out, where ? where : "");
        if (site->object) {
            fputs(", on ", page->out);
            escape_terminal_text(page->out, site->object);
        }
        if (site->chain.count > 1) {
            const struct link_row *waker = table_row(&site->chain, 1);
            fprintf(page->out, "\n        %s of it for ", units_percent(waker->share).text);
            text_link(page->out, waker);
        }
        fputc('\n', page->out);
        heading = "";
    }
}

static void put_limits(const struct page *page)
{
    const struct table *limits = &page->report->tables[DIAGNOSIS_LIMITS];
    fputc('\n', page->out);
    for (size_t i = 0; i < limits->count; i++)
        text_wrap(page->out, 0, ((const struct limit_row *)table_row(limits, i))->summary);
    if (!limits->count)
        fputs("The trace has no program in this scope.\n", page->out);
    else if (!page->report->context.info->per_task &&
             !page->report->tables[DIAGNOSIS_FINDINGS].count &&
             diagnosis_verdict(page->report) == VERDICT_UNDETERMINED)
        fputs("Too much of this time is unknown to be sure that there is no fault.\n", page->out);
}

void render_text_findings(const struct page *page)
{
    const struct report *report = page->report;
    const struct source_info *info = report->context.info;
    const struct table *findings = &report->tables[DIAGNOSIS_FINDINGS];
    unsigned capabilities =
        SEES_WAKEUPS | SEES_HARDIRQS | SEES_SOFTIRQS | SEES_PROCSTAT | SEES_THROTTLING;
    text_open_page(page, report->tables[DIAGNOSIS_CPUS].count ? capabilities : 0);
    for (size_t i = 0; i < findings->count; i++)
        put_finding(page, i + 1, table_row(findings, i));
    if (!report->tables[DIAGNOSIS_CPUS].count) {
        fputs("\nThis file has no scheduler events; `cpuwhy profile` and `cpuwhy audit` read its "
              "samples.\n",
              page->out);
        return;
    }
    put_limits(page);
    put_cpus(page, report->tables[DIAGNOSIS_CPUS]);
    put_missed_switches(page, report->tables[DIAGNOSIS_CPUS].total);
    put_threads(page->out, report->tables[DIAGNOSIS_THREADS]);
    text_mismatch_note_threads(page, &report->tables[DIAGNOSIS_THREADS]);
    text_mismatches(page);
    put_sites(page);
    if (!info->path && !page->in_series && info->cost_ns != NO_VALUE)
        fprintf(page->out, "\ncpuwhy's reader used %s of CPU time, %s of one CPU.\n",
                units_duration(info->cost_ns).text,
                units_percent(ratio(info->cost_ns, page->period->end_ns - page->period->start_ns))
                    .text);
}
