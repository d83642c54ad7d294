/* Says why top's figure for a CPU or a thread differs from ours. */
#pragma once

#include "render/page.h"
#include "report/mismatch.h"

/* Both gather the rows' mismatches in the page's. They are for the rows that the text shows. */
void text_mismatch_note_cpus(const struct page *page, const struct table *cpus);
void text_mismatch_note_threads(const struct page *page, const struct table *threads);

/* Takes the next cause out of the notes, in words that the caller frees; NULL at the end. */
char *text_mismatch_take(struct mismatch_notes *notes);

/* A sentence for each cause, unless the page is in a series. That has them once, at its end. */
void text_mismatches(const struct page *page);
