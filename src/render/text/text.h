/* The pieces that the text forms share: aligned tables, wrapped prose, and the lines that say what
 * was traced. */
#pragma once

#include "render/page.h"

#define TEXT_WIDTH 88
#define TEXT_MOST_COLUMNS 32

struct layout {
    const struct column *columns;
    int widths[TEXT_MOST_COLUMNS];
    const char *stamp; /* the time, in a column before the rest; or NULL */
};

struct layout text_measure(const struct table *table, const char *stamp);
void text_heading(FILE *out, const struct layout *layout);
/* A `label` takes the place of the first cell. */
void text_row(FILE *out, const struct layout *layout, const void *row, const char *label);
/* The rows and, under more than one, their total. */
void text_rows(FILE *out, const struct layout *layout, const struct table *table);

/* Measures it, and writes the heading and the rows. */
void text_table(FILE *out, const struct table *table);

/* Its first `most` rows, and how many more there are. */
void text_table_top(FILE *out, struct table table, size_t most);

/* Fills lines up to TEXT_WIDTH. A newline in `prose` starts a new one. */
void text_wrap(FILE *out, int indent, const char *prose);
/* The same after a label that has reached `column`, which is then the indent. */
void text_wrap_from(FILE *out, int column, const char *prose);

/* A sentence on how the program ended, which the caller frees; NULL if none has. */
char *text_program_end(const struct source_info *info);
/* "10.00 s of cpuwhy.trace, for pid 4412." and, if a program was run, how it ended. */
void text_preamble(const struct page *page);
/* Says which of `sights` the source lacks, and what follows from that. */
void text_unseen(const struct page *page, unsigned capabilities);
/* The same as a text that the caller frees; NULL if it lacks none. */
char *text_say_unseen(const struct source_info *info, unsigned capabilities);
/* Both of those on the first page, and in a series the page's time. */
void text_open_page(const struct page *page, unsigned capabilities);
/* "+1.000": the start of the page's interval, in seconds from the window's. */
void text_stamp(const struct page *page, char stamp[32]);
void text_notes(FILE *out, const struct table *notes);
