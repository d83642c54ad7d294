/* One interval's result on its way out, and the functions that write it in each form. */
#pragma once

#include "report/mismatch.h"
#include "report/report.h"

struct mismatch_note {
    struct mismatch worst;
    char subject[128];
    int64_t count;
};

/* Where top's figures differed in the tables so far: for threads and for CPUs, by cause. */
struct mismatch_notes {
    struct mismatch_note notes[2][MISMATCH_CAUSES];
};

struct page {
    FILE *out;
    const struct report *report;
    const struct period *period; /* NULL while rows stream */
    size_t streamed;             /* how many of the report's streamed rows are written */
    bool in_series;              /* one of many, with --interval */
    bool first;
    bool colour;
    struct mismatch_notes *mismatches; /* for the text forms that have TOP-SAYS */
};

/* One object on one line. */
void render_json(const struct page *page);
/* The main table, with a row for each row of a table nested in it. The header is on the first page.
 */
void render_csv(const struct page *page);

/* A streamed row. The first one opens the page, and the functions above close it. */
void render_json_row(const struct page *page, const void *row);
void render_csv_row(const struct page *page, const void *row);

/* The text forms. */
void render_text_table(const struct page *page);
void render_text_cpus(const struct page *page);
void render_text_threads(const struct page *page);
void render_text_findings(const struct page *page);
void render_text_estimates(const struct page *page);
void render_text_stalls(const struct page *page, size_t most);
void render_text_waits(const struct page *page, bool by_reason);
void render_text_idle(const struct page *page);
void render_text_offcpu(const struct page *page, bool folded, bool delimited);
void render_text_info(const struct page *page);
/* What a series has gathered. */
void render_text_mismatches(const struct page *page);

struct histogram_style {
    bool timestamp, extension, why, per_pidns;
};

void render_text_histograms(const struct page *page, const struct histogram_style *style);
