#include "report/profile/diff.h"

#include <math.h>

#include "base/memory.h"
#include "base/units.h"
#include "report/profile/functions.h"

/* Of the normal distribution, for 99.9%: a profile has many symbols, and each could stray. */
#define Z 3.29
/* A change is at least this much of one CPU, and of the larger of its two figures. */
#define LEAST_CHANGE 0.005
#define LEAST_RELATIVE_CHANGE 0.05
#define NOTABLE_IMAGE 0.1
#define TOLERATED_UNKNOWN 0.05
/* Of an image's samples on the other side. */
#define TOLERATED_NAMELESS 0.1

#define ROW struct change

const struct column diff_columns[] = {
    COLUMN(kind, NULL, COLUMN_TEXT, "ledger, thread, interrupt or symbol"),
    COLUMN(name, NULL, COLUMN_TEXT, "CPUs or threads, for the ledger; threads go by their name"),
    COLUMN(detail, NULL, COLUMN_TEXT, "the term, hardirq or softirq, or the symbol's image"),
    COLUMN(unit, NULL, COLUMN_TEXT,
           "cpus: time over the window, or the longer run; or share: of the samples"),
    COLUMN(before, NULL, COLUMN_REAL, "in the first"),
    COLUMN(after, NULL, COLUMN_REAL, "in the second"),
    COLUMN(change, NULL, COLUMN_REAL, "the difference; the largest comes first"),
    COLUMN(margin, NULL, COLUMN_REAL, "its sampling error, at 99.9%; 0 for the ledger's figures"),
    COLUMN(before_ns, NULL, COLUMN_MS, "the time itself in the first; null for a share"),
    COLUMN(after_ns, NULL, COLUMN_MS, "and in the second"),
    {0},
};

static bool compares_samples(const struct diff *diff)
{
    const struct diff_side *a = diff->before, *b = diff->after;
    return a->event && b->event && a->levels == b->levels &&
           (a->event == b->event || (a->follows_time && b->follows_time));
}

/* A side that had no sample at all took no time. */
static bool has_time(const struct diff_side *side)
{
    return side->end_ns > side->start_ns &&
           (side->sampled_ns > 0 || (side->follows_time && !side->samples));
}

static bool has_thread_times(const struct diff *diff)
{
    return diff->before->threads_ns > 0 && diff->after->threads_ns > 0;
}

static double share_of(const struct diff_side *side, const char *symbol, const char *image)
{
    const struct measure *measure = diff_side_find(
        side, &(struct measure){MEASURE_SYMBOL, strpool_add_text(side->strings, symbol), image});
    return measure ? measure->amount : 0;
}

/* The side that has no symbols for most of the image, which is then compared as a whole; or NULL.
 * A few samples without one, as in the kernel's BPF code, are only a row of their own. */
static const struct diff_side *nameless_side(const struct diff *diff, const char *image)
{
    const struct diff_side *const sides[] = {diff->before, diff->after};
    for (size_t i = 0; image && i < COUNT_OF(sides); i++) {
        double nameless = share_of(sides[i], NO_SYMBOLS, image);
        if (2 * nameless > share_of(sides[i], WHOLE_IMAGE, image) &&
            nameless > TOLERATED_NAMELESS * share_of(sides[1 - i], WHOLE_IMAGE, image))
            return sides[i];
    }
    return NULL;
}

/* On a whole machine, blocked time only counts the threads that exist. */
static bool is_comparable(const struct diff *diff, const struct measure *measure)
{
    const struct diff_side *a = diff->before, *b = diff->after;
    bool have_ledgers = a->has_ledger && b->has_ledger;
    if (measure->basis == NEEDS_NO_LEDGER)
        return !have_ledgers && (compares_samples(diff) || has_thread_times(diff));
    if (measure->basis == NEEDS_SAMPLES)
        return compares_samples(diff) &&
               !nameless_side(diff, measure->detail) == (strcmp(measure->name, WHOLE_IMAGE) != 0);
    bool is_wait =
        strcmp(measure->detail, "blocked") == 0 || strcmp(measure->detail, "queued") == 0;
    if (is_wait && (a->sees ^ b->sees) & SEES_WAKEUPS)
        return false;
    return have_ledgers && (!measure->capabilities || a->sees & b->sees & measure->capabilities) &&
           ((a->is_scoped && b->is_scoped) || strcmp(measure->detail, "blocked") != 0);
}

static double divisor_ns(const struct diff *diff, const struct diff_side *side)
{
    return (double)(diff->common_ns ? diff->common_ns : side->end_ns - side->start_ns);
}

/* Adds to `*variance`. Two samples are added on either side, so that a share of 0 or 1 has an
 * error. */
static double figure_in(const struct diff *diff, const struct diff_side *side,
                        const struct measure *like, bool as_time, double *variance)
{
    const struct measure *measure = diff_side_find(side, like);
    double amount = measure ? measure->amount : 0, length_ns = divisor_ns(diff, side);
    if (like->basis == NEEDS_LEDGER)
        return length_ns > 0 ? amount / length_ns : 0;
    if (like->basis == NEEDS_NO_LEDGER && side->threads_ns > 0)
        return as_time ? amount * side->threads_ns / fmax(1, length_ns) : amount;
    double scale = as_time ? side->sampled_ns / length_ns : 1, worth = fmax(1, side->worth);
    double padded = (amount * worth + 2) / (worth + 4);
    *variance +=
        scale * scale * padded * (as_time && !side->is_time_exact ? 1 : 1 - padded) / worth;
    return amount * scale;
}

static void compare(struct diff *diff, const struct measure *measure)
{
    static const char *const kinds[] = {"ledger", "thread", "interrupt", "symbol"};
    if (!is_comparable(diff, measure))
        return;
    diff->has_compared = true;
    bool as_time = measure->basis == NEEDS_LEDGER ||
                   (measure->basis == NEEDS_NO_LEDGER && has_thread_times(diff)) ||
                   (has_time(diff->before) && has_time(diff->after));
    double variance = 0;
    struct change row = {kinds[measure->kind], measure->name, measure->detail,
                         as_time ? "cpus" : "share", .order = measure->kind};
    row.before = figure_in(diff, diff->before, measure, as_time, &variance);
    row.after = figure_in(diff, diff->after, measure, as_time, &variance);
    row.change = row.after - row.before;
    row.before_ns = as_time ? llround(row.before * divisor_ns(diff, diff->before)) : NO_VALUE;
    row.after_ns = as_time ? llround(row.after * divisor_ns(diff, diff->after)) : NO_VALUE;
    row.margin = Z * sqrt(variance);
    if (fabs(row.change) >
        fmax(row.margin, fmax(LEAST_CHANGE, LEAST_RELATIVE_CHANGE * fmax(row.before, row.after))))
        vec_push(&diff->changes, row);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = compare_reals(fabs(b->change), fabs(a->change));
    order = order ? order : compare64(a->order, b->order);
    return order ? order : compare_reals(b->change, a->change);
}

static void find_changes(struct diff *diff)
{
    vec_each (measure, &diff->before->measures)
        compare(diff, measure);
    vec_each (measure, &diff->after->measures)
        if (!diff_side_find(diff->before, measure))
            compare(diff, measure);
    vec_sort(&diff->changes, compare_changes);
}

change_list diff_diff_sides(const struct diff_side *before, const struct diff_side *after)
{
    struct diff diff = {.before = before, .after = after};
    find_changes(&diff);
    return diff.changes;
}

static const char *kept(struct diff *diff, char *text)
{
    const char *copy = strpool_add_text(diff->after->strings, text);
    free(text);
    return copy;
}

static void describe_side(struct diff *diff, const struct diff_side *side, int index)
{
    const char *name = index ? "second" : "first";
    facts *about = &diff->sides[index];
    facts_text(about, "path", side->path);
    facts_number(about, "start_ns", side->start_ns);
    facts_number(about, "end_ns", side->end_ns);
    facts_text(about, "event", side->event);
    facts_number(about, "samples", side->event ? side->samples : NO_VALUE);
    facts_text(about, "verdict", side->event ? audit_verdict(side->soundness) : NULL);

    if (side->event && side->soundness != SOUND)
        vec_push(
            &diff->warnings,
            kept(diff, memory_printf("The %s profile is %s, so its symbols may mislead. %s", name,
                                     side->soundness == BIASED ? "biased" : "not known to be sound",
                                     side->summary)));
    if (side->unknown_share > TOLERATED_UNKNOWN)
        vec_push(
            &diff->warnings,
            kept(diff,
                 memory_printf(
                     "In the %s, %s of the CPUs' time is unknown, so its other terms are too low.",
                     name, units_percent(side->unknown_share).text)));
}

static void warn_if_nameless(struct diff *diff, const char *image)
{
    const struct diff_side *side = nameless_side(diff, image);
    if (!side)
        return;
    const char *cause = map_get(&side->causes, (uintptr_t)image);
    vec_push(
        &diff->warnings,
        kept(diff,
             memory_printf(
                 "%s is compared as a whole, because the %s has no symbols for most of it.%s%s",
                 image, side == diff->before ? "first" : "second", cause ? " " : "",
                 cause ? cause : "")));
}

static void note_what_is_left_out(struct diff *diff)
{
    const struct diff_side *a = diff->before, *b = diff->after;
    if (!a->has_ledger || !b->has_ledger)
        vec_push(&diff->notes, "Ledger terms and interrupts are not compared: that takes scheduler "
                               "events on both sides.");
    if (!compares_samples(diff))
        vec_push(&diff->notes,
                 a->event && b->event
                     ? "Symbols are not compared: the two sample different events, or different "
                       "privilege levels."
                     : "Symbols are not compared: that takes a profile on both sides.");
    else if (!has_time(a) || !has_time(b))
        vec_push(&diff->notes, "Sampled figures are shares of each side's samples: the time that "
                               "those stand for is unknown.");
    vec_each (measure, &b->measures)
        if (compares_samples(diff) && strcmp(measure->name, WHOLE_IMAGE) == 0 &&
            measure->amount >= NOTABLE_IMAGE)
            warn_if_nameless(diff, measure->detail);
    if (a->is_scoped != b->is_scoped)
        vec_push(&diff->warnings,
                 "One side is of the whole machine, and the other of some threads. Give both a "
                 "scope with -p, or none with --system-wide.");
}

void diff_find(struct diff *diff, const struct diff_side *before, const struct diff_side *after,
               bool is_same_work)
{
    *diff = (struct diff){before, after};
    if (is_same_work)
        diff->common_ns = max64(before->end_ns - before->start_ns, after->end_ns - after->start_ns);
    describe_side(diff, before, 0);
    describe_side(diff, after, 1);
    find_changes(diff);
    note_what_is_left_out(diff);
}

void diff_free(struct diff *diff)
{
    vec_free(&diff->changes);
    vec_free(&diff->warnings);
    vec_free(&diff->notes);
    vec_free(&diff->sides[0]);
    vec_free(&diff->sides[1]);
}
