/* Which rows top shows: those with some text in their name, or as in top, [!]FIELD=VALUE with any
 * of =, < and >. */
#pragma once

#include "report/threads.h"

#define TOP_TYPED_BYTES 128

/* A zeroed one takes every row. */
struct top_filter {
    char typed[TOP_TYPED_BYTES];
    size_t value_at;
    const struct column *column; /* NULL for plain text */
    char relation;
    bool negated;
    double number;
};

/* On failure the filter stays as it was. */
bool top_filter_parse(struct top_filter *filter, const char *typed, struct error *error);
bool top_filter_takes(const struct top_filter *filter, const struct thread_row *row,
                      enum group_kind by);
