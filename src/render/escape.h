/* Names are arbitrary bytes. These write them so that they stay text wherever they land. What is
 * not printable is never written as it is: a byte that is not UTF-8, a control or format character,
 * a separator of lines or paragraphs, and a code that is not assigned. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/* For a terminal: whatever is not a printable character becomes \xNN. Returns the width in
 * columns; with a NULL `out` it only measures. */
int escape_terminal(FILE *out, const char *text, size_t length);
int escape_terminal_text(FILE *out, const char *text);
/* How many bytes of text that is escaped already fit in `room` columns, and their width. */
size_t escape_fit(const char *escaped, size_t length, int room, int *width);

/* A JSON string, or null. A byte that is not UTF-8 becomes U+FFFD. */
void escape_json(FILE *out, const char *text);

/* A CSV field, escaped as for a terminal. An apostrophe goes before what a spreadsheet would take
 * for a formula. */
void escape_csv(FILE *out, const char *text);

/* A Prometheus label's value, without its quotes. A percent sign and whatever is not printable
 * become %NN, so that different names stay different. */
void escape_label(FILE *out, const char *text);
