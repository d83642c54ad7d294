/* top's CPUs: a line each, or where they are too many, a map with a mark each. */
#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "top/top_view.h"

#define LABEL_WIDTH 4
#define SHORTEST_TRAIL 4
#define BAR_WIDTH 20
#define MAP_LINES 4
#define MOST_NOTABLE 8
/* From this many points, /proc/stat's figure is marked as wrong. */
#define WRONG_POINTS 10

#define ROW struct cpu_row

/* A narrow screen does without the last. */
static const struct column columns[] = {
    SHARE(NULL, busy_ns, " BUSY", wall_ns, NULL),
    SHARE(NULL, procstat_busy_ns, "TOP-SAYS", procstat_total_ns, NULL),
    SHARE(NULL, task_ns, " TASK", wall_ns, NULL),
    SHARE(NULL, hardirq_ns, " HARD", wall_ns, NULL),
    SHARE(NULL, softirq_ns, " SOFT", wall_ns, NULL),
    SHARE(NULL, idle_ns, " IDLE", wall_ns, NULL),
    SHARE(NULL, unknown_ns, " UNKN", wall_ns, NULL),
    SHARE(NULL, steal_ns, "STEAL", wall_ns, NULL),
    {0},
};

static int truth_of(const struct top_cpu *cpu)
{
    return cpu->trail.truth[TOP_HISTORY - 1];
}

/* In points, beyond what unknown time and steal may account for. */
static double error_of(const struct top_cpu *cpu)
{
    const struct cpu_row *row = &cpu->row;
    if (row->procstat_busy_ns == NO_VALUE || row->procstat_total_ns <= 0)
        return 0;
    double excess =
        ratio(row->procstat_busy_ns, row->procstat_total_ns) - ratio(row->busy_ns, row->wall_ns);
    int64_t excused_ns = excess > 0 ? row->unknown_ns : or_zero(row->steal_ns);
    return 100 * (fabs(excess) - ratio(excused_ns, row->wall_ns));
}

static const char *mark_for(const struct top_view *view, int percent)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const tenths[] = {"_", "1", "2", "3", "4", "5", "6", "7", "8", "9", "#"};
    return percent < 0        ? " "
           : view->has_blocks ? blocks[(percent * 7 + 50) / 100]
                              : tenths[(percent + 5) / 10];
}

void top_draw_bar(const struct top_view *view, struct canvas *canvas, enum style style,
                  double share, int width)
{
    AUTO_FREE char *bar = NULL;
    int end = canvas->x + width;
    for (long i = lround(fmin(1, share) * width); i > 0; i--)
        memory_append(&bar, "%s", view->has_blocks ? "■" : "#");
    canvas_put(canvas, style, bar ? bar : "");
    canvas_pad(canvas, STYLE_PLAIN, end);
}

static void draw_trail(const struct top_view *view, struct canvas *canvas, enum style style,
                       const int16_t *percents, int64_t count, int width)
{
    char marks[TOP_HISTORY * sizeof("█")] = "";
    char *end = marks;
    for (int age = width - 1; age >= 0; age--)
        end = stpcpy(end, mark_for(view, age < count ? percents[TOP_HISTORY - 1 - age] : -1));
    canvas->x++;
    canvas_put(canvas, style, marks);
}

/* How wide a bar and each of two trails can be after column `x`; 0 for none. */
struct charts {
    int bar, trail;
};

static struct charts plan_charts(const struct canvas *canvas)
{
    int room = canvas->width - canvas->x;
    int bar = room >= 4 * BAR_WIDTH ? BAR_WIDTH : 0;
    int trail = (int)min64(TOP_HISTORY, (room - (bar ? bar + 3 : 0)) / 2 - 1);
    return top_is_log(canvas) || trail < SHORTEST_TRAIL ? (struct charts){0}
                                                        : (struct charts){bar, trail};
}

static bool fits(const struct canvas *canvas, const struct column *column)
{
    return canvas->x + 1 + (int)strlen(column->heading) <= canvas->width;
}

static void draw_heading(struct canvas *canvas)
{
    canvas_printf(canvas, STYLE_HEADING, "%*s", LABEL_WIDTH, "CPU");
    for (const struct column *column = columns; column->heading && fits(canvas, column); column++)
        canvas_printf(canvas, STYLE_HEADING, " %s", column->heading);
    struct charts charts = plan_charts(canvas);
    if (charts.bar)
        canvas_printf(canvas, STYLE_HEADING, "  %-*s ", charts.bar, "BUSY");
    bool is_wide = charts.trail >= (int)strlen("TOP-SAYS, LATELY");
    if (charts.trail)
        canvas_printf(canvas, STYLE_HEADING, " %*.*s %*.*s", charts.trail, charts.trail,
                      is_wide ? "BUSY, LATELY" : "BUSY", charts.trail, charts.trail,
                      is_wide ? "TOP-SAYS, LATELY" : "TOP-SAYS");
    canvas_pad(canvas, STYLE_HEADING, canvas->width);
    canvas_end_line(canvas);
}

static enum style style_of(const struct column *column, const struct top_cpu *cpu)
{
    if (column->offset == offsetof(ROW, procstat_busy_ns))
        return error_of(cpu) >= WRONG_POINTS ? STYLE_WARNING : STYLE_CLAIM;
    if (column->offset == offsetof(ROW, busy_ns))
        return STYLE_STRONG;
    return CELL(int64_t, &cpu->row, column->offset) > 0 ? STYLE_PLAIN : STYLE_FAINT;
}

static void draw_line(const struct top_view *view, struct canvas *canvas, const struct top_cpu *cpu)
{
    const struct cpu_row *row = &cpu->row;
    if (row->cpu == NO_VALUE)
        canvas_printf(canvas, STYLE_STRONG, "%*s", LABEL_WIDTH, "all");
    else
        canvas_printf(canvas, STYLE_PLAIN, "%*" PRId64, LABEL_WIDTH, row->cpu);
    for (const struct column *column = columns; column->heading && fits(canvas, column); column++)
        canvas_printf(canvas, style_of(column, cpu), " %*s", (int)strlen(column->heading),
                      top_format(column, row).text);
    struct charts charts = plan_charts(canvas);
    if (charts.bar) {
        canvas_put(canvas, STYLE_FAINT, " [");
        top_draw_bar(view, canvas, STYLE_TRUTH, ratio(row->busy_ns, row->wall_ns), charts.bar);
        canvas_put(canvas, STYLE_FAINT, "]");
    }
    if (charts.trail) {
        draw_trail(view, canvas, STYLE_TRUTH, cpu->trail.truth, cpu->trail.count, charts.trail);
        draw_trail(view, canvas, STYLE_CLAIM, cpu->trail.claimed, cpu->trail.count, charts.trail);
    }
    canvas_end_line(canvas);
}

/* A mark stands for the busiest of `pooled` CPUs, and a line has a power of two of marks. */
static void draw_map(const struct top_view *view, struct canvas *canvas, int most_lines)
{
    const struct top_cpu *cpu = view->interval_data->cpus.items;
    const struct top_cpu *end = cpu + view->interval_data->cpus.count;
    int64_t limit = end[-1].row.cpu + 1;
    int64_t marks = 8;
    while (marks < limit && 2 * marks * 17 / 16 + 11 <= canvas->width)
        marks *= 2;
    int64_t pooled = (limit + marks * most_lines - 1) / (marks * most_lines);

    while (cpu < end) {
        int64_t first = cpu->row.cpu - cpu->row.cpu % (marks * pooled);
        canvas_printf(canvas, STYLE_PLAIN, "%*" PRId64 "-%-*" PRId64, LABEL_WIDTH, first,
                      LABEL_WIDTH, min64(limit, first + marks * pooled) - 1);
        for (int64_t mark = 0; mark < marks; mark++) {
            int64_t percent = -1;
            bool is_wrong = false;
            for (; cpu < end && cpu->row.cpu < first + (mark + 1) * pooled; cpu++) {
                percent = max64(percent, truth_of(cpu));
                is_wrong |= error_of(cpu) >= WRONG_POINTS;
            }
            canvas->x += mark % 16 == 0;
            canvas_put(canvas, is_wrong ? STYLE_WARNING : STYLE_TRUTH,
                       mark_for(view, (int)percent));
        }
        canvas_end_line(canvas);
    }
}

/* The one that /proc/stat is most wrong about, if any, and then the busiest, by their numbers. */
static void draw_notable(const struct top_view *view, struct canvas *canvas, int lines)
{
    const struct top_cpu *cpus = view->interval_data->cpus.items;
    size_t count = view->interval_data->cpus.count;
    AUTO_FREE bool *chosen = memory_zeroed(count, sizeof(bool));
    size_t worst = 0;
    for (size_t i = 0; i < count; i++)
        worst = error_of(&cpus[i]) > error_of(&cpus[worst]) ? i : worst;
    chosen[worst] = lines > 0 && error_of(&cpus[worst]) >= WRONG_POINTS;
    for (lines -= chosen[worst]; lines > 0; lines--) {
        size_t best = count;
        for (size_t i = 0; i < count; i++)
            if (!chosen[i] && (best == count || cpus[i].row.busy_ns > cpus[best].row.busy_ns))
                best = i;
        if (best < count)
            chosen[best] = true;
    }
    for (size_t i = 0; i < count; i++)
        if (chosen[i])
            draw_line(view, canvas, &cpus[i]);
}

void top_draw_cpus(struct top_view *view, struct canvas *canvas, int most_lines)
{
    const struct top_interval *interval_data = view->interval_data;
    draw_heading(canvas);
    int bottom = canvas->y + most_lines;
    bool pools = view->pools_cpus && view->page != PAGE_CPUS;
    if (interval_data->cpus.count != 1 || pools)
        draw_line(view, canvas, &interval_data->all);
    if (pools || !interval_data->cpus.count)
        return;
    view->maps_cpus = (int64_t)interval_data->cpus.count > bottom - canvas->y;
    if (!view->maps_cpus) {
        vec_each (cpu, &interval_data->cpus)
            draw_line(view, canvas, cpu);
    } else if (canvas->y < bottom) {
        draw_map(view, canvas, (int)min64(MAP_LINES, bottom - canvas->y));
        draw_notable(view, canvas, (int)min64(MOST_NOTABLE, bottom - canvas->y));
    }
}
