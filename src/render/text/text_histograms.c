/* Histograms in the layout of bcc's tools. What we add comes after their last column or line. */
#include <inttypes.h>

#include "base/units.h"
#include "render/escape.h"
#include "render/text/text.h"
#include "report/distribution.h"

#define STARS 40

/* The time of day at which the interval ended, or its place in a trace that has no date. */
static void put_timestamp(const struct page *page)
{
    int64_t offset_ns = page->report->context.info->realtime_offset_ns;
    struct phrase time = units_date("%T", ZONE_LOCAL, page->period->end_ns, offset_ns);
    if (*time.text)
        fprintf(page->out, "%s\n", time.text);
    else
        fprintf(page->out, "%.6f\n", ratio(page->period->end_ns, SECOND));
}

static void put_section(FILE *out, const struct histogram_row *row, bool per_pidns)
{
    const char *label = row->tid != NO_VALUE ? "tid" : row->pid != NO_VALUE ? "pid" : "pidns";
    int64_t id = row->tid != NO_VALUE ? row->tid : row->pid != NO_VALUE ? row->pid : row->pidns;
    if (id == NO_VALUE) {
        fputs(per_pidns ? "\npidns = unknown\n" : "", out);
        return;
    }
    fprintf(out, "\n%s = %" PRId64 "%s", label, id, row->comm ? " " : "");
    escape_terminal_text(out, row->comm ? row->comm : "");
    fputc('\n', out);
}

static void put_buckets(FILE *out, const struct histogram_row *row, bool why)
{
    const struct bucket_row *buckets = row->buckets.rows;
    int64_t most = 1;
    bool shown[ENDINGS] = {0};
    for (size_t i = 0; i < row->buckets.count; i++) {
        most = max64(most, buckets[i].count);
        for (int ending = 0; why && ending < ENDINGS; ending++)
            shown[ending] |= buckets[i].endings[ending] > 0 || ending <= ENDING_BLOCKED;
    }

    fprintf(out, "     %-19s : count    %-*s", row->unit, why ? STARS + 2 : 0, "distribution");
    for (int ending = 0; ending < ENDINGS; ending++)
        if (shown[ending])
            fprintf(out, " %9s", distribution_ending_name(ending));
    fputc('\n', out);

    for (const struct bucket_row *bucket = buckets; bucket < buckets + row->buckets.count;
         bucket++) {
        char stars[STARS + 1] = {0};
        memset(stars, '*', (size_t)(bucket->count * STARS / most));
        fprintf(out, "%10" PRId64 " -> %-10" PRId64 " : %-8" PRId64 " |%-*s|", bucket->low,
                bucket->high, bucket->count, STARS, stars);
        for (int ending = 0; ending < ENDINGS; ending++)
            if (shown[ending])
                fprintf(out, " %9" PRId64, bucket->endings[ending]);
        fputc('\n', out);
    }
}

static void put_histogram(FILE *out, const struct histogram_row *row,
                          const struct histogram_style *style)
{
    put_section(out, row, style->per_pidns);
    if (row->count) {
        put_buckets(out, row, style->why);
        fprintf(out, "p50 = %s, p90 = %s, p99 = %s, max = %s\n", units_duration(row->p50_ns).text,
                units_duration(row->p90_ns).text, units_duration(row->p99_ns).text,
                units_duration(row->max_ns).text);
    }
    if (row->open_count)
        fprintf(out,
                "open = %" PRId64
                ", %s in all (no start or no end in view, so not counted above)\n",
                row->open_count, units_duration(row->open_ns).text);
    if (row->count && style->extension) {
        int64_t total = row->total_ns / (strcmp(row->unit, "msecs") == 0 ? MS : US);
        fprintf(out, "\navg = %" PRId64 " %s, total: %" PRId64 " %s, count: %" PRId64 "\n\n",
                total / row->count, row->unit, total, row->unit, row->count);
    }
}

void render_text_histograms(const struct page *page, const struct histogram_style *style)
{
    const struct table *table = &page->report->tables[0];
    if (page->first)
        text_unseen(page, SEES_WAKEUPS);
    fputc('\n', page->out);
    if (style->timestamp)
        put_timestamp(page);
    for (size_t i = 0; i < table->count; i++)
        put_histogram(page->out, table_row(table, i), style);
}
