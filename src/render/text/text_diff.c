/* The text of `diff`: warnings, what happened, the findings and limits, and then the tables. */
#include <math.h>

#include "base/memory.h"
#include "base/units.h"
#include "diagnosis/comparison/comparison.h"
#include "render/escape.h"
#include "render/text/text.h"
#include "render/text/text_profile.h"

#define DEFAULT_ROWS 25
#define DEFAULT_WAITS 8
#define INDENT 2

static void put_side(FILE *out, const char *title, const struct diff_side *side)
{
    AUTO_FREE char *text = memory_printf("%s %s of %s, from %.3f", title,
                                         units_duration(side->end_ns - side->start_ns).text,
                                         side->path, ratio(side->start_ns, SECOND));
    if (side->event)
        memory_append(&text, ", with %s sample%s of %s", units_count(side->samples).text,
                      units_plural(side->samples), side->event);
    memory_append(&text, ".");
    text_wrap(out, 0, text);
}

static void put_findings(FILE *out, const finding_change_list *findings)
{
    const char *change = "";
    vec_each (row, findings) {
        const struct kept_finding *before = row->sides[BEFORE], *after = row->sides[AFTER];
        const struct kept_finding *latest = after ? after : before;
        if (strcmp(change, row->change) != 0)
            fprintf(out, "%sFindings that %s:\n", *change ? "" : "\n", row->change);
        change = row->change;
        AUTO_FREE char *text = memory_printf("%s, %s", row->id, latest->severity);
        if (before && after && strcmp(before->severity, after->severity) != 0)
            memory_append(&text, " (was %s)", before->severity);
        memory_append(&text, ": %s", latest->title);
        if (before && after)
            memory_append(&text, "; %s, against %s before", units_duration(after->impact_ns).text,
                          units_duration(before->impact_ns).text);
        text_wrap(out, INDENT, text);
    }
}

/* A program that only one side has is left to the JSON, if there are others. */
static void put_limits(FILE *out, const limit_change_list *limits)
{
    static const char *const titles[SIDES] = {"Limit before", "Limit now"};
    bool has_pair = false;
    vec_each (row, limits)
        has_pair |= row->sides[BEFORE] && row->sides[AFTER];
    vec_each (row, limits) {
        if (has_pair && !(row->sides[BEFORE] && row->sides[AFTER]))
            continue;
        fputc('\n', out);
        for (enum side side = 0; side < SIDES; side++) {
            if (!row->sides[side])
                continue;
            AUTO_FREE char *text = memory_printf("%s: %s", titles[side], row->sides[side]->summary);
            text_wrap(out, 0, text);
        }
    }
}

static size_t shown_of(size_t count, size_t limit, size_t usual)
{
    return (size_t)min64((int64_t)count, (int64_t)(limit ? limit : usual));
}

static void put_rest(FILE *out, size_t shown, size_t count)
{
    if (shown < count)
        fprintf(out, "%zu more; --limit shows them.\n", count - shown);
}

static struct phrase phrase_time(int64_t ns)
{
    return ns == NO_VALUE ? (struct phrase){"-"} : ns ? units_duration(ns) : (struct phrase){"0"};
}

static void put_named(FILE *out, const char *joint, const char *name)
{
    fputs(name ? joint : "", out);
    escape_terminal_text(out, name ? name : "");
}

static void put_waits(FILE *out, const struct comparison *comparison, size_t limit)
{
    const wait_change_list *waits = &comparison->waits;
    size_t count = shown_of(waits->count, limit, DEFAULT_WAITS);
    if (count)
        fprintf(out,
                "\nWaits by site, those in the middle of work first; THREADS wait there on "
                "average:\n%9s %9s %13s %10s %9s  %s\n",
                "BEFORE", "AFTER", "THREADS", "P99-BEFORE", "P99-AFTER", "WHERE");
    for (const struct wait_change *row = waits->items; count && row < waits->items + count; row++) {
        fprintf(out, "%9s %9s %5.2f > %5.2f %10s %9s  %s", phrase_time(row->ns[BEFORE]).text,
                phrase_time(row->ns[AFTER]).text, row->threads[BEFORE], row->threads[AFTER],
                phrase_time(row->p99_ns[BEFORE]).text, phrase_time(row->p99_ns[AFTER]).text,
                row->reason);
        put_named(out, ": ", row->comm);
        put_named(out, " in ", row->function ? row->function : row->call);
        put_named(out, ", on ", row->object);
        fputc('\n', out);
    }
    put_rest(out, count, waits->count);
}

static void put_shares(FILE *out, const struct change *row)
{
    fprintf(out, "%+8.1f%% %7.1f%% %7.1f%%  ", 100 * row->change, 100 * row->before,
            100 * row->after);
    if (row->margin > 0)
        fprintf(out, "%5.1f%%", 100 * row->margin);
    else
        fprintf(out, "%6s", "-");
}

static void put_times(FILE *out, const struct change *row, int64_t common_ns)
{
    AUTO_FREE char *change =
        memory_printf("%c%s", row->change < 0 ? '-' : '+',
                      units_duration(llabs(row->after_ns - row->before_ns)).text);
    fprintf(
        out, "%9s %8s %8s  %8s", change, phrase_time(row->before_ns).text,
        phrase_time(row->after_ns).text,
        phrase_time(row->margin > 0 ? llround(row->margin * (double)common_ns) : NO_VALUE).text);
}

static void put_changes(FILE *out, const struct diff *diff, size_t limit)
{
    size_t count = shown_of(diff->changes.count, limit, DEFAULT_ROWS);
    if (count)
        fprintf(out, "\n%s, the largest change first:\n%9s %8s %8s  %*s  %-9s  %s\n",
                diff->common_ns ? "The time in each whole run"
                                : "In % of one CPU, or of one thread's time",
                "CHANGE", "BEFORE", "AFTER", diff->common_ns ? 8 : 6, "ERROR", "KIND", "WHAT");
    else
        fputs(diff->has_compared ? "\nNothing changed by more than its error.\n"
                                 : "\nThe two have nothing that can be compared.\n",
              out);
    for (size_t i = 0; i < count; i++) {
        const struct change *row = &diff->changes.items[i];
        if (diff->common_ns && row->before_ns != NO_VALUE)
            put_times(out, row, diff->common_ns);
        else
            put_shares(out, row);
        fprintf(out, "  %-9s  ", row->kind);
        escape_terminal_text(out, row->name);
        put_named(out, row->order == MEASURE_SYMBOL ? " in " : ": ", row->detail);
        fputc('\n', out);
    }
    put_rest(out, count, diff->changes.count);
}

void render_text_diff(const struct page *page, size_t limit)
{
    const struct comparison *comparison = comparison_of(page->report);
    const struct diff *diff = &comparison->diff;
    FILE *out = page->out;
    vec_each (warning, &diff->warnings) {
        AUTO_FREE char *text = memory_printf("Warning: %s", *warning);
        text_wrap(out, 0, text);
        fputc('\n', out);
    }
    text_wrap(out, 0, comparison->headline);
    put_findings(out, &comparison->findings);
    put_limits(out, &comparison->limits);
    fputc('\n', out);
    put_side(out, "Before:", diff->before);
    put_side(out, "After:", diff->after);
    put_waits(out, comparison, limit);
    put_changes(out, diff, limit);
    text_notes(out, &page->report->tables[COMPARISON_NOTES]);
}
