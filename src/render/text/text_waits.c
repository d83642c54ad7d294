/* The text of `waits` and `idle`: a paragraph for each site or cause. */
#include <math.h>

#include "base/memory.h"
#include "base/units.h"
#include "render/escape.h"
#include "render/text/text_chain.h"
#include "report/idle.h"
#include "report/waits.h"

/* Smaller parts of a site's time are left to the JSON. */
#define LEAST_SHARE 0.05
#define MOST_STACKS 3
#define MOST_OBJECTS 3

static void put_title(FILE *out, size_t number, const struct site_row *site)
{
    fprintf(out, "\n%zu. %s: %.*f of %s thread%s of ", number, site->reason,
            site->threads < 1 ? 2 : 1, site->threads, units_count(site->waiters).text,
            units_plural(site->waiters));
    escape_terminal_text(out, site->comm ? site->comm : "a process");
    if (site->pid != NO_VALUE)
        fprintf(out, "[%d]", (int)site->pid);
    fputs(site->waiters == 1 ? " waits" : " wait", out);
    if (site->view.function || site->call) {
        fputs(" in ", out);
        escape_terminal_text(out, site->view.function ? site->view.function : site->call);
    }
    fputc('\n', out);

    text_label(out, "time");
    fputs(units_duration(site->blocked_ns).text, out);
    if (site->count)
        fprintf(out, "; %s wait%s ended", units_count(site->count).text, units_plural(site->count));
    else
        fputs("; no wait ended", out);
    if (site->per_second >= 2)
        fprintf(out, ", %s a second", units_count(llround(site->per_second)).text);
    if (site->p99_ns != NO_VALUE)
        fprintf(out, "; p99 %s", units_duration(site->p99_ns).text);
    fputc('\n', out);
}

static void put_objects(FILE *out, const struct site_row *site)
{
    const struct object_row *objects = site->objects.rows;
    size_t shown = 0;
    for (; shown < site->objects.count && shown < MOST_OBJECTS; shown++) {
        const struct object_row *object = &objects[shown];
        double share = ratio(object->blocked_ns, site->blocked_ns);
        if (shown && (share < LEAST_SHARE || !object->name))
            break;
        text_label(out, shown ? "" : "on");
        escape_terminal_text(out, object->name ? object->name : object->address);
        if (object->name && object->address)
            fprintf(out, " at %s", object->address);
        if (site->object_count > 1)
            fprintf(out, ", %s", units_percent(share).text);
        fputc('\n', out);
    }
    if (site->object_count > (int64_t)shown) {
        text_label(out, "");
        fprintf(out, "and %s more\n", units_count(site->object_count - (int64_t)shown).text);
    }
}

static void put_stacks(FILE *out, const struct site_row *site)
{
    const struct stack_row *stacks = site->stacks.rows;
    for (size_t i = 0; i < site->stacks.count && i < MOST_STACKS && stacks[i].view.labels.items;
         i++) {
        double share = ratio(stacks[i].blocked_ns, site->blocked_ns);
        if (i && share < LEAST_SHARE)
            break;
        if (site->stacks.count > 1) {
            text_label(out, "stack");
            fprintf(out, "%zu of %s, with %s of the time\n", i + 1,
                    units_count((int64_t)site->stacks.count).text, units_percent(share).text);
        }
        text_stack(out, &stacks[i].view);
    }
}

static void put_outcomes(FILE *out, const struct site_row *site)
{
    const struct outcome_row *outcomes = site->outcomes.rows;
    if (site->outcomes.count < 2 || outcomes[1].share < LEAST_SHARE)
        return;
    text_label(out, "ends in");
    for (size_t i = 0; i < site->outcomes.count && outcomes[i].share >= LEAST_SHARE; i++)
        fprintf(out, "%s%s %s", i ? ", " : "", outcomes[i].reason,
                units_percent(outcomes[i].share).text);
    fputc('\n', out);
}

static void put_goroutines(FILE *out, const struct goroutine_row *row)
{
    fprintf(out, "\n%s: %.1f goroutines of ", row->reason, row->goroutines);
    escape_terminal_text(out, row->comm ? row->comm : "a process");
    fprintf(out, "[%d] wait%s", (int)row->pid, row->view.function ? " in " : "");
    escape_terminal_text(out, row->view.function ? row->view.function : "");
    fputc('\n', out);
    text_label(out, "time");
    fprintf(out, "about %s, sampled in %s reading%s; ", units_duration(row->blocked_ns).text,
            units_count(row->readings).text, units_plural(row->readings));
    if (row->ended)
        fprintf(out, "%s or more waits ended\n", units_count(row->ended).text);
    else
        fputs("no wait ended\n", out);
    text_stack(out, &row->view);
}

/* Those that are held up say more than any thread of a Go program. The others follow in brief. */
static void put_all_goroutines(const struct page *page, bool held_up)
{
    const struct table *table = &page->report->tables[WAITS_GOROUTINES];
    const char *heading = "\nOther goroutines, sampled, with the average number in each wait:\n";
    for (size_t i = 0; i < table->count; i++) {
        const struct goroutine_row *row = table_row(table, i);
        if (held_up && row->is_held_up)
            put_goroutines(page->out, row);
        if (held_up || row->is_held_up)
            continue;
        fprintf(page->out, "%s%8.1f  ", heading, row->goroutines);
        escape_terminal_text(page->out, row->comm ? row->comm : "");
        fprintf(page->out, "[%d]: %s%s", (int)row->pid, row->reason,
                row->view.function ? " in " : "");
        escape_terminal_text(page->out, row->view.function ? row->view.function : "");
        fputc('\n', page->out);
        heading = "";
    }
}

static void put_footer(const struct page *page, bool by_reason)
{
    const struct table *sites = &page->report->tables[WAITS_SITES];
    int64_t more = page->report->facts.items[0].number - (int64_t)sites->count;
    int64_t blocked_ns = 0;
    int64_t inferred_ns = 0;
    int64_t no_stack_ns = 0;
    for (size_t i = 0; i < sites->count; i++) {
        const struct site_row *site = table_row(sites, i);
        blocked_ns += site->blocked_ns;
        inferred_ns += site->inferred_ns;
        no_stack_ns += site->no_stack_ns;
    }
    AUTO_FREE char *text = NULL;
    if (!sites->count)
        memory_append(&text, "No thread in the scope was blocked%s. ",
                      by_reason ? " for such a reason" : "");
    if (more)
        memory_append(&text, "--limit shows the other %s site%s. ", units_count(more).text,
                      units_plural(more));
    if (inferred_ns)
        memory_append(&text,
                      "Of the time shown, %s has a stack inferred from samples at its site. ",
                      units_percent(ratio(inferred_ns, blocked_ns)).text);
    if (ratio(no_stack_ns, blocked_ns) >= 0.001 && page->report->context.info->sees & SEES_STACKS)
        memory_append(&text, "%s of the time shown has no stack.",
                      units_percent(ratio(no_stack_ns, blocked_ns)).text);
    if (text) {
        fputc('\n', page->out);
        text_wrap(page->out, 0, text);
    }
    text_notes(page->out, &page->report->tables[WAITS_NOTES]);
}

void render_text_waits(const struct page *page, bool by_reason)
{
    const struct table *sites = &page->report->tables[WAITS_SITES];
    text_open_page(page, SEES_WAKEUPS | SEES_SITES | SEES_STACKS);
    put_all_goroutines(page, true);
    for (size_t i = 0; i < sites->count; i++) {
        const struct site_row *site = table_row(sites, i);
        put_title(page->out, i + 1, site);
        put_objects(page->out, site);
        text_chain(page->out, &site->chain);
        put_outcomes(page->out, site);
        put_stacks(page->out, site);
    }
    put_all_goroutines(page, false);
    put_footer(page, by_reason);
}

static void put_cause(FILE *out, const struct cause_row *row)
{
    static const char *const meanings[CAUSES] = {
        [CAUSE_QUOTA] = "a thread had work, and had used up a quota or a real-time limit",
        [CAUSE_ELSEWHERE] = "a thread was waiting for another CPU",
        [CAUSE_LOCK] = "a thread was waiting for a lock",
        [CAUSE_IO] = "a thread was waiting for I/O",
        [CAUSE_MEMORY] = "a thread was waiting for memory",
        [CAUSE_WAKE_LATENCY] =
            "a thread had only just become runnable, or waited for this very CPU",
        [CAUSE_NO_WORK] = "no thread in the scope wanted the CPU",
    };
    fprintf(out, "\n%s: %s, %s of the idle time\n", row->cause, units_duration(row->idle_ns).text,
            units_percent(row->share).text);
    text_label(out, "why");
    fprintf(out, "%s\n", meanings[row->code]);
    if (row->code == CAUSE_ELSEWHERE) {
        text_label(out, "");
        if (row->forbidden_ns == NO_VALUE)
            fputs("this trace does not tell whether affinity forbade the move\n", out);
        else if (row->forbidden_ns)
            fprintf(out, "its affinity forbade the move %s of the time\n",
                    units_percent(ratio(row->forbidden_ns, row->idle_ns)).text);
        else
            fputs("its affinity allowed the move\n", out);
    }
    text_chain(out, &row->chain);
}

void render_text_idle(const struct page *page)
{
    const struct table *causes = &page->report->tables[0];
    int64_t idle_ns = 0;
    for (size_t i = 0; i < causes->count; i++)
        idle_ns += ((const struct cause_row *)table_row(causes, i))->idle_ns;
    text_open_page(page, SEES_WAKEUPS | SEES_SITES | SEES_THROTTLING);
    if (idle_ns)
        fprintf(page->out, "Idle for %s in all: %.2f CPUs on average.\n",
                units_duration(idle_ns).text,
                ratio(idle_ns, page->period->end_ns - page->period->start_ns));
    else if (!page->report->context.info->per_task)
        fputs("No CPU was seen idle.\n", page->out);
    for (size_t i = 0; i < causes->count; i++)
        put_cause(page->out, table_row(causes, i));
}
