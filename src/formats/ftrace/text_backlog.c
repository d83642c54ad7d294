#include "formats/ftrace/text_backlog.h"

#include "base/memory.h"

/* ftrace takes a stack within microseconds of its event. */
#define LATEST_STACK_NS (10 * MS)
#define MOST_ENTRIES_TO_STACK 2048
/* Enough for the neighbours of a time, whatever is between them. */
#define MOST_ENTRIES_TO_WITNESS ((size_t)4 * TIME_CHECK_MOST_AHEAD)

void text_backlog_init(struct text_backlog *backlog)
{
    *backlog = (struct text_backlog){.check = {MAX_DISORDER_NS, .is_whole = true}};
}

void text_backlog_free(struct text_backlog *backlog)
{
    text_backlog_drop(backlog, backlog->entries.count);
    vec_free(&backlog->entries);
    vec_free(&backlog->cpu_ns);
}

/* Either of the two may be the wrong one, so all from the first to the second are judged. */
static void doubt_since_last_on_cpu(struct text_backlog *backlog)
{
    struct text_entry *latest = &backlog->entries.items[backlog->entries.count - 1];
    for (struct text_entry *entry = latest; !entry->is_doubted; entry--) {
        entry->is_doubted = true;
        if (entry == backlog->entries.items || (entry < latest && entry->kind == ENTRY_EVENT &&
                                                entry->line.point.cpu == latest->line.point.cpu))
            break;
    }
}

void text_backlog_hold_event(struct text_backlog *backlog, const char *text, int64_t number)
{
    struct text_entry *entry = &backlog->entries.items[backlog->entries.count++];
    const struct tracepoint *point = &entry->line.point;
    entry->number = number;
    entry->text = text;
    entry->copy = NULL;
    entry->frames = (bytes){0};
    entry->kind = ENTRY_EVENT;
    entry->is_doubted = false;
    int64_t *cpu_ns = vec_at(&backlog->cpu_ns, point->cpu + 1);
    if (point->time_ns < *cpu_ns && point->cpu >= 0)
        doubt_since_last_on_cpu(backlog);
    *cpu_ns = point->time_ns;
}

void text_backlog_hold(struct text_backlog *backlog, const struct text_entry *entry)
{
    vec_push(&backlog->entries, *entry);
}

struct text_entry *text_backlog_find_switch(struct text_backlog *backlog)
{
    struct text_entry *entries = backlog->entries.items;
    const struct tracepoint *stack = &entries[backlog->entries.count - 1].line.point;
    for (size_t i = backlog->entries.count - 1; i-- > 0;) {
        const struct ftrace_line *line = &entries[i].line;
        if (entries[i].kind == ENTRY_DAMAGE)
            return NULL;
        if (line->point.cpu == stack->cpu && line->role != LINE_KERNEL_STACK)
            return line->point.kind == TRACEPOINT_SWITCH &&
                           line->point.owner.tid == stack->owner.tid
                       ? &entries[i]
                       : NULL;
    }
    return NULL;
}

size_t text_backlog_count_due(const struct text_backlog *backlog)
{
    const struct text_entry *entries = backlog->entries.items;
    size_t count = backlog->entries.count;
    size_t due = count;
    for (size_t wanted =
             time_check_wants(backlog->is_waiting ? &(struct time_check){0} : &backlog->check);
         due && wanted && count - due < MOST_ENTRIES_TO_WITNESS; due--)
        wanted -= entries[due - 1].kind == ENTRY_EVENT;
    if (!backlog->has_late_stacks || !due)
        return due;
    int64_t since_ns = entries[due].line.point.time_ns - LATEST_STACK_NS;
    while (due && count - due < MOST_ENTRIES_TO_STACK &&
           (entries[due - 1].kind != ENTRY_EVENT || entries[due - 1].line.point.time_ns > since_ns))
        due--;
    return due;
}

static enum time_verdict judge_by_neighbours(struct text_backlog *backlog,
                                             const struct text_entry *entry, bool has_ended)
{
    struct time_check *check = &backlog->check;
    const struct text_entry *end = backlog->entries.items + backlog->entries.count;
    const struct text_entry *next = entry + 1;
    int64_t time_ns = entry->line.point.time_ns;
    int64_t ahead_ns[TIME_CHECK_MOST_AHEAD];
    size_t count = 0;
    for (; next < end && count < time_check_wants(check); next++)
        if (next->kind == ENTRY_EVENT)
            ahead_ns[count++] = next->line.point.time_ns;
    check->slack_ns =
        entry->is_doubted && time_ns >= check->newest_ns - MAX_DISORDER_NS ? 0 : MAX_DISORDER_NS;
    enum time_verdict verdict =
        time_check_judge(check, time_ns, ahead_ns, count, has_ended && next == end);
    verdict = verdict == TIME_GOES_BACK && !check->slack_ns ? TIME_CONTRADICTED : verdict;
    check->slack_ns = MAX_DISORDER_NS;
    return verdict;
}

enum time_verdict text_backlog_judge(struct text_backlog *backlog, const struct text_entry *entry,
                                     bool has_ended)
{
    return !entry->is_doubted && time_check_passes(&backlog->check, entry->line.point.time_ns)
               ? TIME_BELIEVED
               : judge_by_neighbours(backlog, entry, has_ended);
}

void text_backlog_drop(struct text_backlog *backlog, size_t count)
{
    struct text_entry *entries = backlog->entries.items;
    if (!count)
        return;
    for (size_t i = 0; i < count; i++) {
        if (entries[i].copy || entries[i].frames.items) {
            free(entries[i].copy);
            vec_free(&entries[i].frames);
        }
    }
    backlog->entries.count -= count;
    memmove(entries, entries + count, backlog->entries.count * sizeof(*entries));
}

void text_backlog_copy_texts(struct text_backlog *backlog)
{
    vec_each (entry, &backlog->entries) {
        if (entry->kind == ENTRY_EVENT && !entry->copy) {
            entry->text = entry->copy = memory_printf("%s", entry->text);
            ftrace_parse_line(entry->text, &entry->line);
        }
    }
}
