/* What changed between two traces, or two parts of one. cpuwhy-diff(1) has the rules. */
#pragma once

#include "report/profile/diff_side.h"

struct change {
    const char *kind, *name, *detail, *unit;
    double before, after, change, margin;
    int64_t before_ns, after_ns;
    enum measure_kind order;
};

typedef VEC(struct change) change_list;

struct diff {
    const struct diff_side *before, *after;
    int64_t common_ns; /* what both sides' times are divided by; 0 for each one's window */
    change_list changes;
    VEC(const char *) warnings, notes;
    facts sides[2];
    bool has_compared;
};

extern const struct column diff_columns[];

/* The changes alone, the largest first. The caller frees the list. */
change_list diff_diff_sides(const struct diff_side *before, const struct diff_side *after);

/* Two sides that did the same work are compared by their times, and others by their rates. */
void diff_find(struct diff *diff, const struct diff_side *before, const struct diff_side *after,
               bool is_same_work);
void diff_free(struct diff *diff);
