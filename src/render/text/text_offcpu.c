/* The text of `offcputime`, in bcc's layout: smallest first, in microseconds. */
#include <inttypes.h>

#include "render/escape.h"
#include "render/folded.h"
#include "render/text/text.h"
#include "report/offcpu.h"

static void put_folded(FILE *out, const struct offcpu_row *row, bool delimited)
{
    folded_put(out, &(struct folded){row->comm, &row->view, NULL, row->off_cpu_ns / US, delimited});
}

static void put_stack(FILE *out, const struct offcpu_row *row, bool delimited)
{
    const struct words *labels = &row->view.labels;
    for (size_t i = 0; i < labels->count; i++) {
        fputs("    ", out);
        escape_terminal_text(out, labels->items[i]);
        fputs(delimited && (int64_t)i + 1 == row->view.kernel_frames ? "\n    --\n" : "\n", out);
    }
    fprintf(out, "%s    %-16s ", labels->items ? "" : "    " NO_STACK "\n", "-");
    escape_terminal_text(out, row->comm ? row->comm : "thread");
    fprintf(out, " (%" PRId64 ")\n        %" PRId64 "\n\n", row->tid, row->off_cpu_ns / US);
}

void render_text_offcpu(const struct page *page, bool folded, bool delimited)
{
    const struct table *table = &page->report->tables[OFFCPU_STACKS];
    if (!folded && page->in_series)
        text_open_page(page, 0);
    fputs(folded ? "" : "\n", page->out);
    for (size_t i = table->count; i-- > 0;)
        (folded ? put_folded : put_stack)(page->out, table_row(table, i), delimited);
}
