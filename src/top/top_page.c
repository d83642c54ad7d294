/* Puts top's screen together: a title, the parts of one page, and a last line for the keys. */
#include "base/memory.h"
#include "render/escape.h"
#include "top/top_view.h"

/* The CPUs may take this part of the screen. */
#define CPUS_SHARE 0.38

static void say_time(char **text, const struct top_interval *interval_data)
{
    int64_t from_ns = interval_data->start_ns - interval_data->window_ns;
    int64_t to_ns = interval_data->end_ns - interval_data->window_ns;
    int digits = from_ns % MS || to_ns - from_ns < MS ? 6 : 3;
    struct phrase time =
        units_date("%T", ZONE_LOCAL, interval_data->end_ns, interval_data->realtime_offset_ns);
    if (interval_data->path || !*time.text)
        memory_append(text, "+%.*f to +%.*f s", digits, ratio(from_ns, SECOND), digits,
                      ratio(to_ns, SECOND));
    else
        memory_append(text, "%s, the last %s", time.text, units_duration(to_ns - from_ns).text);
}

static void draw_title(const struct top_view *view, struct canvas *canvas)
{
    const struct top_interval *interval_data = view->interval_data;
    const char *state = view->is_seeking  ? " READING "
                        : view->is_at_end ? " END "
                        : view->is_paused ? " PAUSED "
                                          : "";
    AUTO_FREE char *text = memory_printf(" - ");
    if (interval_data) {
        say_time(&text, interval_data);
        memory_append(&text, ", %s switches", units_count(interval_data->all.row.switches).text);
        if (interval_data->scope)
            memory_append(&text, ", for %s", interval_data->scope);
        if (interval_data->path)
            memory_append(&text, ", in %s",
                          strcmp(interval_data->path, "-") == 0 ? "standard input"
                                                                : interval_data->path);
    } else {
        memory_append(&text, "%s",
                      view->is_file ? "reading the first interval" : "starting to trace");
    }
    canvas_put(canvas, STYLE_STRONG, "cpuwhy top");
    canvas_put_field(canvas, STYLE_PLAIN, text,
                     canvas->width - canvas->x - (*state ? (int)strlen(state) + 1 : 0));
    canvas->x++;
    canvas_put(canvas, STYLE_HEADING, state);
    canvas_end_line(canvas);
}

/* Only what changes the meaning of a figure; a `-` speaks for itself. */
static void draw_caveat(const struct top_interval *interval_data, struct canvas *canvas)
{
    const char *caveat =
        interval_data->per_task
            ? "Only these threads' switches are seen; the rest of each CPU is unknown."
        : interval_data->sees & SEES_WAKEUPS
            ? NULL
            : "No wake-ups are seen: a sleep lasts until the thread runs.";
    if (caveat) {
        canvas_put(canvas, STYLE_FAINT, caveat);
        canvas_end_line(canvas);
    }
}

static void say_rows(char **text, const struct top_view *view)
{
    static const char *const nouns[][2] = {[BY_THREAD] = {"thread", "threads"},
                                           [BY_PROCESS] = {"process", "processes"},
                                           [BY_PARENT] = {"parent", "parents"},
                                           [BY_CGROUP] = {"cgroup", "cgroups"}};
    const struct top_query *query = &view->query;
    size_t count = view->rows.count;
    bool is_cut = count < view->total.rows;
    memory_append(text, "%s", is_cut ? "The first " : "");
    if (!is_cut || count > 1)
        memory_append(text, "%s ", units_count((int64_t)count).text);
    memory_append(text, "%s%s", query->hides_idle ? "active " : "", nouns[query->by][count != 1]);
}

static void draw_summary(const struct top_view *view, struct canvas *canvas)
{
    const struct top_query *query = &view->query;
    bool is_ungrouped = query->by == BY_CGROUP && !(view->interval_data->sees & SEES_CGROUPS);
    AUTO_FREE char *text = NULL;
    if (is_ungrouped)
        memory_append(&text, "No cgroups are seen");
    else
        say_rows(&text, view);
    if (query->within != BY_THREAD)
        memory_append(&text, " of %s", view->group);
    if (*query->filter.typed)
        memory_append(&text, " with %s", query->filter.typed);
    if (!is_ungrouped)
        memory_append(&text, " by %s%s", query->sort->heading, query->reversed ? ", reversed" : "");

    int64_t interval_ns = view->interval_data->end_ns - view->interval_data->start_ns;
    memory_append(&text, "; on average %.2f threads on a CPU, %.2f queued",
                  ratio(view->total.on_cpu_ns, interval_ns),
                  ratio(view->total.queued_ns, interval_ns));
    canvas_put_field(canvas, STYLE_PLAIN, text, canvas->width);
    canvas_end_line(canvas);
}

static void draw_overview(struct top_view *view, struct canvas *canvas, int bottom)
{
    top_draw_cpus(view, canvas, (int)(CPUS_SHARE * canvas->height));
    draw_caveat(view->interval_data, canvas);
    top_draw_findings_line(view, canvas);
    draw_summary(view, canvas);
    top_draw_table(view, canvas, bottom);
}

/* Returns how many lines lie below the screen. */
static int draw_scrolled(struct top_view *view, struct canvas *canvas, int bottom)
{
    int top = canvas->y;
    if (view->page == PAGE_HELP) {
        top_draw_help(view, canvas);
    } else if (view->page == PAGE_FINDINGS) {
        top_draw_findings(view, canvas);
    } else if (view->page == PAGE_CPUS) {
        top += 1;
        top_draw_cpus(view, canvas, CANVAS_ENDLESS);
    } else {
        top += 2;
        top_draw_thread_detail(view, canvas);
    }
    int hidden = (int)max64(0, canvas->y - bottom);
    view->page_lines = (int)max64(1, bottom - top);
    view->scroll = (int)min64(view->scroll, hidden);
    canvas_scroll(canvas, top, view->scroll, bottom);
    return hidden - view->scroll;
}

static const char *pause_hint(const struct top_view *view)
{
    return !view->is_paused ? "pause" : view->is_file ? "play" : "go on";
}

static void draw_hint(struct canvas *canvas, const char *key, const char *meaning)
{
    int x = canvas->x ? canvas->x + 2 : 0;
    if (!meaning || x + (int)(strlen(key) + 1 + strlen(meaning)) > canvas->width)
        return;
    canvas->x = x;
    canvas_put(canvas, STYLE_STRONG, key);
    canvas_printf(canvas, STYLE_FAINT, " %s", meaning);
}

static void draw_hints(const struct top_view *view, struct canvas *canvas, int below)
{
    bool is_table = view->page == PAGE_TABLE;
    bool is_help = view->page == PAGE_HELP;
    const char *const hints[][2] = {
        {"h", is_help ? NULL : "help"},
        {"q", is_help ? NULL : "quit"},
        {"Esc", !is_table || view->query.within != BY_THREAD ? "back" : NULL},
        {"Enter", !is_table                     ? NULL
                  : view->query.by == BY_THREAD ? "details"
                                                : "open"},
        {"Left Right", view->is_file && !is_help ? "step" : NULL},
        {"e", is_table && view->interval_data &&
                      view->interval_data->findings.count + view->interval_data->limits.count
                  ? "explain"
                  : NULL},
        {"H", !is_table                     ? NULL
              : view->query.by == BY_THREAD ? "processes"
                                            : "threads"},
        {"p", is_help ? NULL : pause_hint(view)},
        {"1", is_table && view->maps_cpus ? "CPUs" : NULL},
        {"/", is_table ? "filter" : NULL},
        {"< >", is_table ? "sort" : NULL},
        {"g", is_table ? "group" : NULL},
        {"d", is_help ? NULL : "delay"},
    };
    if (below)
        canvas_printf(canvas, STYLE_HEADING, " %d more line%s below ", below, units_plural(below));
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        draw_hint(canvas, hints[i][0], hints[i][1]);
}

static void draw_prompt(const struct top_view *view, struct canvas *canvas)
{
    if (view->prompt == PROMPT_FILTER)
        canvas_put(canvas, STYLE_STRONG, "Filter, as in sql or QUEUE>5: ");
    else
        canvas_printf(canvas, STYLE_STRONG,
                      "Change the delay from %s to: ", units_duration(view->delay_ns).text);
    const char *end = view->typed;
    while (*end && canvas->x + escape_terminal_text(NULL, end) >= canvas->width)
        end++;
    canvas_put(canvas, STYLE_PLAIN, end);
    canvas_put(canvas, STYLE_HEADING, " ");
}

void top_view_draw(struct top_view *view, struct canvas *canvas)
{
    int bottom = canvas->height - 1;
    int below = 0;
    draw_title(view, canvas);
    if (view->page == PAGE_HELP || (view->interval_data && view->page != PAGE_TABLE))
        below = draw_scrolled(view, canvas, bottom);
    else if (view->interval_data)
        draw_overview(view, canvas, bottom);
    if (top_is_log(canvas))
        return;

    canvas_scroll(canvas, 0, 0, bottom);
    canvas->y = bottom;
    if (view->prompt != PROMPT_NONE)
        draw_prompt(view, canvas);
    else if (*view->message)
        canvas_put_field(canvas, STYLE_WARNING, view->message, canvas->width);
    else
        draw_hints(view, canvas, below);
    canvas_end_line(canvas);
}
