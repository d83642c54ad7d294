/* The text of `stalls`: the longest stall of each cause as a timeline, then the periodic threads.
 */
#include "diagnosis/wording/wording.h"
#include "render/text/text.h"
#include "report/stalls.h"

#define INDENT 3
#define PARTS_SHOWN 6
#define OTHERS_SHOWN 3
#define PERIODIC_SHOWN 10
/* Of a stall. Smaller parts are summed. */
#define LEAST_SHARE 0.005

static bool is_shown(const struct stall *stall, const struct stall_part *part)
{
    size_t larger = 0;
    vec_each (other, &stall->parts)
        larger += other->ns > part->ns || (other->ns == part->ns && other < part);
    return larger < PARTS_SHOWN && ratio(part->ns, stall->ns) >= LEAST_SHARE;
}

static void put_line(FILE *out, const char *offset, int64_t ns, const char *text)
{
    int width = fprintf(out, "%*s%10s %9s  ", INDENT, "", offset, units_duration(ns).text);
    text_wrap_from(out, width, text);
}

static void put_parts(FILE *out, const struct stall *stall)
{
    int64_t rest_ns = 0, rest = 0;
    vec_each (part, &stall->parts) {
        if (!is_shown(stall, part)) {
            rest_ns += part->ns;
            rest++;
            continue;
        }
        AUTO_FREE char *text = NULL;
        AUTO_FREE char *offset =
            memory_printf("+%s", units_duration(part->start_ns - stall->start_ns).text);
        say_part(&text, stall, part);
        put_line(out, offset, part->ns, text);
    }
    AUTO_FREE char *text =
        memory_printf("in %s smaller part%s", units_count(rest).text, units_plural(rest));
    if (rest)
        put_line(out, "", rest_ns, text);
}

static void say_when(char **text, const struct page *page, const struct stall *stall)
{
    memory_append(text, " at %s", phrase_moment(page->period, stall->start_ns).text);
}

static void put_others(const struct page *page, const struct stall_group *group)
{
    int64_t count = (int64_t)group->stalls.count;
    AUTO_FREE char *text = memory_printf("%s stalls have this cause, %s in all. The next longest",
                                         units_count(count).text, units_duration(group->ns).text);
    for (size_t i = 1; i < group->stalls.count && i <= OTHERS_SHOWN; i++) {
        const struct stall *stall = group->stalls.items[i];
        memory_append(&text, "%s %s", i > 1 ? "," : ":", units_duration(stall->ns).text);
        if (stall->thread != group->stalls.items[0]->thread)
            memory_append(&text, " of %s", phrase_thread(&stall->thread->who).text);
        say_when(&text, page, stall);
    }
    memory_append(&text, ".");
    text_wrap(page->out, INDENT, text);
}

static void put_group(const struct page *page, const struct stall_group *group)
{
    const struct stall *stall = group->stalls.items[0];
    AUTO_FREE char *text = NULL;
    say_stall(&text, stall);
    say_when(&text, page, stall);
    memory_append(&text, ".");
    say_habit(&text, stall);
    fputc('\n', page->out);
    text_wrap_from(page->out, fprintf(page->out, "%zu. ", stall->group + 1), text);
    put_parts(page->out, stall);
    if (group->stalls.count > 1)
        put_others(page, group);
}

void render_text_stalls(const struct page *page, size_t most)
{
    FILE *out = page->out;
    const struct stall_list *list = stalls_list(page->report);
    const struct table *periodic = &page->report->tables[STALLS_PERIODIC];
    text_open_page(page, SEES_WAKEUPS | SEES_TIMERS | SEES_HARDIRQS | SEES_THROTTLING | SEES_SITES);
    for (size_t i = 0; i < list->groups.count && i < most; i++)
        put_group(page, &list->groups.items[i]);
    int64_t left_out = (int64_t)list->groups.count - (int64_t)most;
    if (left_out > 0)
        fprintf(out, "\nShorter stalls have %s more cause%s; raise --limit.\n",
                units_count(left_out).text, units_plural(left_out));
    if (list->floor_ns)
        fprintf(out, "\nThere were too many to keep. Those of up to %s are not all counted.\n",
                units_duration(list->floor_ns).text);
    if (!list->groups.count && list->over_ns)
        fprintf(out, "\nNo stall was longer than %s.\n", units_duration(list->over_ns).text);
    else if (!list->groups.count)
        fputs("\nNo wake-up or turn stands far outside its thread's habit; --over sets a "
              "threshold.\n",
              out);
    if (periodic->count) {
        fputs("\nThe periodic threads, with times in ms:\n", out);
        text_table_top(out, *periodic, PERIODIC_SHOWN);
    }
    text_notes(out, &page->report->tables[STALLS_NOTES]);
}
