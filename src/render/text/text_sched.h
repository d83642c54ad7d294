/* The text forms that keep perf sched's layout, column for column, so that scripts written for it
 * still work. That is why they do not use the aligned tables of text.h. */
#pragma once

#include "render/page.h"
#include "report/timehist/timehist.h"

#define SCHED_TASK_WIDTH 30

/* "name[tid/pid]", or "name[tid]". Returns the width; with a NULL `out` it only measures. */
int sched_put_task(FILE *out, const struct identity *task);
void sched_put_rule(FILE *out, int width);
/* In a series, a line that says which interval the page is about. */
void sched_put_stamp(const struct page *page);

void render_text_timehist_row(const struct page *page, const struct timehist_options *options,
                              const struct timehist_row *row);
/* What follows the rows. */
void render_text_timehist(const struct page *page, const struct timehist_options *options);
void render_text_timehist_summary(const struct page *page, const struct timehist_options *options);
void render_text_latency(const struct page *page);
