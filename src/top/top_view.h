/* What top shows, and how: keys change a view, and each part of the screen is drawn from it. */
#pragma once

#include "base/units.h"
#include "top/canvas.h"
#include "top/top_rows.h"

enum top_page { PAGE_TABLE, PAGE_THREAD_DETAIL, PAGE_FINDINGS, PAGE_CPUS, PAGE_HELP };
enum top_prompt { PROMPT_NONE, PROMPT_FILTER, PROMPT_DELAY };

/* Zero it, then set the first four members. */
struct top_view {
    struct top_query query;
    int64_t delay_ns;
    bool is_file;
    bool has_blocks; /* the terminal can show Unicode's block elements */

    const struct top_interval *interval_data; /* NULL until there is one */
    bool is_paused, is_at_end, is_seeking;
    bool awaits_stacks; /* an interval with stacks is on its way */

    enum top_page page;
    bool pools_cpus;
    int scroll; /* of any page but the table */
    /* Inside a group: its name, and the query that listed it. */
    char group[256];
    struct top_query outer;
    struct focus {
        int64_t tid, serial;
    } focus; /* the thread of the close-up */

    thread_rows rows;
    struct top_total total;
    size_t cursor, first; /* the chosen row, and the first on the screen */
    bool follows;         /* the cursor stays with `chosen` when the order changes */
    top_key chosen;

    enum top_prompt prompt;
    char typed[TOP_TYPED_BYTES];
    char message[1024]; /* until the next key */

    /* As last drawn. */
    int page_lines;
    bool maps_cpus; /* they were too many for a line each */
};

/* Call it when the interval or the query has changed. */
void top_view_select(struct top_view *view);
/* On an endless canvas it draws the page of a log. */
void top_view_draw(struct top_view *view, struct canvas *canvas);

/* The parts. All but the help need an interval. */
void top_draw_cpus(struct top_view *view, struct canvas *canvas, int most_lines);
void top_draw_table(struct top_view *view, struct canvas *canvas, int bottom);
/* The heading of the threads' table, and one row. */
void top_draw_thread(const struct thread_row *row, struct canvas *canvas);
void top_draw_thread_detail(const struct top_view *view, struct canvas *canvas);
void top_draw_findings_line(const struct top_view *view, struct canvas *canvas);
void top_draw_findings(const struct top_view *view, struct canvas *canvas);
void top_draw_help(const struct top_view *view, struct canvas *canvas);

/* A number or a share, in percent; `-` for null. */
struct phrase top_format(const struct column *column, const void *row);
/* `share` of `width` columns, filled. */
void top_draw_bar(const struct top_view *view, struct canvas *canvas, enum style style,
                  double share, int width);

static inline bool top_is_log(const struct canvas *canvas)
{
    return canvas->height == CANVAS_ENDLESS;
}

/* Live, /proc cannot follow a shorter one. */
#define TOP_SHORTEST_DELAY_NS (50 * MS)
