/* A timeline's entries as columns of varints, from which all that the entries before predict is
 * left out. web/decode.js reads them. */
#pragma once

#include "page/timeline.h"

enum html_column {
    HTML_FLAGS, /* a byte for each entry, which says what the other columns have of it */
    HTML_STATES,
    HTML_THREADS,
    HTML_CPUS,
    HTML_LOW_TIMES, /* the low byte of a time is noise, and would spoil the others' compression */
    HTML_HIGH_TIMES,
    HTML_AMOUNTS,
    HTML_COLUMNS
};

/* Writes a part for each. False if memory is short. */
bool html_columns_put(FILE *out, const struct timeline *timeline);
/* The numbers that the columns are written in, by name, as JSON for web/constants.js. */
void html_columns_put_constants(FILE *out);
