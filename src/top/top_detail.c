/* top's page about one thread. */
#include <inttypes.h>

#include "report/stack_view.h"
#include "top/top_view.h"

#define RANGE_WIDTH 20
#define WIDEST_HISTOGRAM 70
#define INDENT 2

/* A tid may have had several owners in the interval, and a new source gives new serials. */
static const struct thread_row *find_row(const struct top_view *view)
{
    const struct thread_row *found = NULL;
    vec_each (row, &view->interval_data->threads)
        if (row->tid == view->focus.tid && (!found || row->serial == view->focus.serial))
            found = row;
    return found;
}

static void draw_title(struct canvas *canvas, const char *title)
{
    canvas_end_line(canvas);
    canvas_put(canvas, STYLE_STRONG, title);
    canvas_end_line(canvas);
}

static void draw_amount(struct canvas *canvas, enum style style, int64_t ns, int64_t whole_ns)
{
    canvas_printf(canvas, style, "%*s%9s %5s  ", INDENT, "", units_duration(ns).text,
                  units_percent(ratio(ns, whole_ns)).text);
}

static void draw_bucket(const struct top_view *view, struct canvas *canvas,
                        const struct thread_detail_lengths *lengths, int index, int width)
{
    int64_t most = 1;
    for (int i = 0; lengths && i < THREAD_DETAIL_BUCKETS; i++)
        most = max64(most, lengths->buckets[i].count);
    int64_t count = lengths ? lengths->buckets[index].count : 0;
    canvas_printf(canvas, count ? STYLE_PLAIN : STYLE_FAINT, " %7" PRId64 " ", count);
    top_draw_bar(view, canvas, STYLE_TRUTH, ratio(count, most), width);
}

static struct phrase longest(const struct thread_detail_lengths *lengths)
{
    return lengths ? units_duration(lengths->max_ns) : (struct phrase){"-"};
}

static bool is_filled(const struct thread_detail *detail, int index)
{
    return (detail->slices && detail->slices->buckets[index].count) ||
           (detail->waits && detail->waits->buckets[index].count);
}

static void draw_histograms(const struct top_view *view, struct canvas *canvas,
                            const struct thread_detail *detail)
{
    const struct thread_detail_lengths *slices = detail->slices;
    const struct thread_detail_lengths *waits = detail->waits;
    int low = THREAD_DETAIL_BUCKETS;
    int high = -1;
    for (int i = 0; i < THREAD_DETAIL_BUCKETS; i++) {
        if (is_filled(detail, i)) {
            low = (int)min64(low, i);
            high = i;
        }
    }
    draw_title(canvas, "Slices on a CPU, and waits for one");
    if (high < 0) {
        canvas_wrap(canvas, STYLE_FAINT, INDENT, "No whole one ended in this interval.");
        return;
    }
    int bar = (int)max64(0, min64(WIDEST_HISTOGRAM, canvas->width - RANGE_WIDTH - 30) / 2);
    canvas_printf(canvas, STYLE_FAINT, "%-*s %7s %*s %9s %7s", RANGE_WIDTH, "        usecs",
                  "slices", bar, "", "preempted", "waits");
    canvas_end_line(canvas);
    for (int i = low; i <= high; i++) {
        int64_t preempted = slices ? slices->buckets[i].preempted : 0;
        int64_t from_us = i ? INT64_C(1) << i : 0;
        while (!is_filled(detail, i) && !is_filled(detail, i + 1))
            i++; /* empty buckets share a line */
        canvas_printf(canvas, STYLE_PLAIN, "%8" PRId64 " -> %-8" PRId64, from_us,
                      (INT64_C(2) << i) - 1);
        draw_bucket(view, canvas, slices, i, bar);
        canvas_printf(canvas, preempted ? STYLE_PLAIN : STYLE_FAINT, " %9" PRId64, preempted);
        draw_bucket(view, canvas, waits, i, bar);
        canvas_end_line(canvas);
    }
    canvas_printf(canvas, STYLE_PLAIN, "%*sLongest slice: %s. Longest wait: %s.", INDENT, "",
                  longest(slices).text, longest(waits).text);
    canvas_end_line(canvas);
}

static void draw_preemptors(struct canvas *canvas, const struct thread_detail *detail,
                            int64_t queued_ns)
{
    int64_t rest_ns = queued_ns;
    draw_title(canvas, "Preemptors: who had the CPU while it was queued");
    if (!queued_ns)
        canvas_wrap(canvas, STYLE_FAINT, INDENT, "It was not queued.");
    vec_each (preemptor, &detail->preemptors) {
        draw_amount(canvas, STYLE_PLAIN, preemptor->queued_ns, queued_ns);
        if (preemptor->tid != NO_VALUE)
            canvas_printf(canvas, STYLE_PLAIN, "%s[%" PRId64 "]",
                          preemptor->comm ? preemptor->comm : "thread", preemptor->tid);
        else
            canvas_put(canvas, STYLE_PLAIN,
                       strcmp(preemptor->cause, "idle") == 0
                           ? "an idle CPU"
                           : "something that the trace did not see");
        canvas_end_line(canvas);
        rest_ns -= preemptor->queued_ns;
    }
    if (rest_ns > 0) {
        draw_amount(canvas, STYLE_PLAIN, rest_ns, queued_ns);
        canvas_put(canvas, STYLE_PLAIN, "others");
        canvas_end_line(canvas);
    }
}

static void draw_sites(struct canvas *canvas, const struct thread_detail *detail,
                       int64_t blocked_ns)
{
    draw_title(canvas, "Wait reasons");
    if (!blocked_ns)
        canvas_wrap(canvas, STYLE_FAINT, INDENT, "It did not sleep.");
    vec_each (site, &detail->sites) {
        draw_amount(canvas, STYLE_PLAIN, site->blocked_ns, blocked_ns);
        canvas_put(canvas, STYLE_STRONG, site->reason);
        canvas_printf(canvas, STYLE_PLAIN, "%s%s%s%s; woken %s time%s", site->call ? " in " : "",
                      site->call ? site->call : "", site->object ? " on " : "",
                      site->object ? site->object : "", units_count(site->count).text,
                      units_plural(site->count));
        canvas_end_line(canvas);
    }
}

static void draw_stack(struct canvas *canvas, const struct thread_detail_site *site,
                       const struct thread_detail_stack *share, int64_t blocked_ns,
                       struct stack_reader *reader)
{
    struct stack_view stack = stack_read(reader, share->stack);
    draw_amount(canvas, STYLE_PLAIN, share->ns, blocked_ns);
    canvas_put(canvas, STYLE_STRONG, site->reason);
    if (share->inferred_ns)
        canvas_printf(canvas, STYLE_FAINT, ", %s of it inferred from other waits there",
                      units_percent(ratio(share->inferred_ns, share->ns)).text);
    canvas_end_line(canvas);
    for (size_t i = 0; i < stack.labels.count; i++) {
        bool is_kernel = (int64_t)i < stack.kernel_frames;
        canvas_printf(canvas, is_kernel ? STYLE_FAINT : STYLE_PLAIN, "%*s%s%s", 3 * INDENT, "",
                      stack.labels.items[i], is_kernel ? " [k]" : "");
        canvas_end_line(canvas);
    }
}

static const char *why_no_stacks(const struct top_view *view)
{
    if (view->interval_data->sees & SEES_STACKS)
        return "None was taken in this interval.";
    if (!view->awaits_stacks)
        return "This trace has none.";
    return view->is_paused ? "They are taken from now on; space or p shows them."
                           : "They are taken from now on, and come with the next refresh.";
}

static void draw_stacks(const struct top_view *view, struct canvas *canvas,
                        const struct thread_detail *detail, int64_t blocked_ns)
{
    struct stack_reader reader = {0};
    draw_title(canvas, "Stacks of its sleeps");
    int top = canvas->y;
    vec_each (site, &detail->sites)
        for (size_t i = 0; i < THREAD_DETAIL_STACKS && site->stacks[i].stack; i++)
            draw_stack(canvas, site, &site->stacks[i], blocked_ns, &reader);
    if (canvas->y == top)
        canvas_wrap(canvas, STYLE_FAINT, INDENT, why_no_stacks(view));
    vec_each (note, &reader.notes)
        canvas_wrap(canvas, STYLE_FAINT, INDENT, *note);
    stack_reader_free(&reader);
}

void top_draw_thread_detail(const struct top_view *view, struct canvas *canvas)
{
    const struct thread_row *row = find_row(view);
    if (!row) {
        canvas_printf(canvas, STYLE_PLAIN, "Thread %" PRId64 " is not in this interval%s.",
                      view->focus.tid,
                      view->is_file || view->interval_data->scope ? "" : ": it has ended");
        canvas_end_line(canvas);
        return;
    }
    top_draw_thread(row, canvas);
    vec_each (detail, &view->interval_data->details) {
        if (detail->serial != row->serial)
            continue;
        draw_sites(canvas, detail, row->blocked_ns);
        draw_preemptors(canvas, detail, row->queued_ns);
        draw_histograms(view, canvas, detail);
        if (row->blocked_ns)
            draw_stacks(view, canvas, detail, row->blocked_ns);
    }
}
