/* What changed between two traces, or two parts of one. docs/profile.md has the rules. */
#pragma once

#include "report/profile/diff_side.h"

struct change {
    const char *kind, *name, *detail, *unit;
    double before, after, change, margin;
    enum measure_kind order;
};

typedef VEC(struct change) change_list;

enum { DIFF_CHANGES, DIFF_WARNINGS, DIFF_NOTES };

struct diff {
    struct report report;
    struct report *digester;
    const struct diff_side *before;
    struct diff_side after;
    change_list changes;
    VEC(const char *) warnings, notes;
    facts sides[2];
    bool has_compared;
};

extern const struct column diff_columns[];

/* The changes alone, the largest first. The caller frees the list. */
change_list diff_diff_sides(const struct diff_side *before, const struct diff_side *after);

/* A `struct diff` that compares its own trace with `before`, which must outlive it. */
struct report *diff_report_create(const struct analysis_context *context, const char *event,
                                  const struct diff_side *before);
