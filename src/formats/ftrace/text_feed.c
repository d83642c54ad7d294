#include "formats/ftrace/text_feed.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "tracepoint/scan.h"

#define PRESCAN_BYTES ((size_t)256 * 1024)
#define FEWEST_STEPS_BACK 16

/* `perf script -F pid` prints the process where the thread would stand, and in a pid namespace the
 * owners have other ids than the fields. */
static void check_owner(struct text_feed *feed, const struct ftrace_line *line)
{
    const struct tracepoint *point = &line->point;
    feed->wrong_owners |= line->has_subsystem && point->kind == TRACEPOINT_SWITCH &&
                          point->owner.tid >= 0 && point->owner.tid != point->prev.tid;
}

/* An entry means nothing in a trace without exits, nor a line's owner in one without switches. A
 * profile's first event is its default, so one that measures time is put first. Differences start
 * at 0 and go down as often as up. */
bool text_feed_prescan(struct text_feed *feed, const struct input *input, struct error *error)
{
    struct translator *translator = &feed->translator;
    size_t size = (size_t)min64((int64_t)input_left(input), PRESCAN_BYTES);
    AUTO_FREE char *copy = memcpy(memory_zeroed(size + 1, 1), input_data(input), size);
    bool enters[IRQ_SOFT + 1] = {0};
    bool exits[IRQ_SOFT + 1] = {0};
    int64_t events = 0, steps_back = 0, first_ns = 0, last_ns = 0;
    bool has_rounds = strstr(copy, "\nPERF_RECORD_FINISHED_ROUND");
    translator->lacks_switches = true;
    for (char *rest = copy; rest;) {
        struct ftrace_line line;
        struct tracepoint *point = &line.point;
        char *text = strsep(&rest, "\r\n");
        if (text_is_plain_frame(between(text, strchr(text, '\0'))) ||
            !ftrace_parse_line(text, &line) || line.role == LINE_ASIDE)
            continue;
        first_ns = events++ ? first_ns : point->time_ns;
        steps_back += point->time_ns < last_ns;
        last_ns = point->time_ns;
        enters[point->class] |= point->kind == TRACEPOINT_IRQ_ENTRY;
        exits[point->class] |= point->kind == TRACEPOINT_IRQ_EXIT;
        translator->lacks_switches &= point->kind != TRACEPOINT_SWITCH;
        if (line.role == LINE_KERNEL_STACK || line.role == LINE_USER_STACK)
            feed->intake->backlog.has_late_stacks = feed->intake->wants_stacks;
        if (line.role == LINE_SAMPLE && text_profile_follows_time(line.event))
            text_profile_event(translator->source, &line);
        if (ftrace_parse_fields(line.fields, point))
            check_owner(feed, &line);
    }
    for (size_t class = 0; class < COUNT_OF(exits); class ++)
        translator->lacks_exits[class] = enters[class] && !exits[class];
    bool has_deltas = first_ns ? steps_back >= FEWEST_STEPS_BACK && 3 * steps_back > events
                               : 5 * steps_back >= events;
    return !steps_back || !(has_deltas || has_rounds) ||
           error_set(error,
                     "%s: its times are out of order, as those of `perf script %s` are; print it "
                     "without that",
                     input->name, has_rounds ? "--show-round-events" : "--deltatime");
}

/* On `cpu`, or if that is -1 on any. */
static void feed_loss(struct text_feed *feed, int32_t cpu, int64_t count)
{
    struct translator *translator = &feed->translator;
    struct tracepoint loss = {translator->time_ns, count, cpu, .kind = TRACEPOINT_LOSS};
    if (!translator->in_window || (cpu >= 0 && !translator->lacks_switches)) {
        translator_feed(translator, &loss);
        return;
    }
    vec_push(&translator->events, (struct event){.time_ns = translator->time_ns,
                                                 .kind = EVENT_GAP,
                                                 .flags = GAP_UNPLACED,
                                                 .value = count});
    loss.number = 0;
    for (loss.cpu = 0; (size_t)loss.cpu < translator->cpus.count; loss.cpu++)
        if (translator->cpus.items[loss.cpu].witnessed)
            translator_feed(translator, &loss);
}

static void note_damage(struct text_feed *feed, const struct text_entry *entry,
                        enum text_fault fault, int64_t lines)
{
    struct source *source = feed->translator.source;
    text_intake_note_fault(feed->intake, entry->number, fault);
    source->info.damaged_parts += lines;
    source_warn(source, "%s: line %" PRId64 " counts as a lost event, since it %s",
                feed->intake->lines.input->name, entry->number, text_fault_words(fault));
}

/* Where a line does not tell who was running, the CPU's last switch does. */
static void mend_owner(const struct text_feed *feed, struct tracepoint *point)
{
    const struct translator *translator = &feed->translator;
    if (point->owner.tid >= 0 && !feed->wrong_owners)
        return;
    bool known =
        (size_t)point->cpu < translator->cpus.count && translator->cpus.items[point->cpu].witnessed;
    point->owner =
        (struct named_task){.tid = known ? translator->cpus.items[point->cpu].running : -1};
    point->pid = 0;
}

/* `trace-cmd report -R` prints an unsigned long in hexadecimal, as the state is in some kernels. */
static void respell_state(struct text_feed *feed, struct text *state)
{
    if (state->length <= 2 || !after_prefix(state->start, "0x"))
        return;
    snprintf(feed->state, sizeof(feed->state), "%llu", strtoull(state->start, NULL, 16));
    *state = (struct text){feed->state, strlen(feed->state)};
}

static void feed_tracepoint(struct text_feed *feed, struct text_entry *entry)
{
    struct ftrace_line *line = &entry->line;
    struct tracepoint *point = &line->point;
    bool readable =
        ftrace_parse_fields(line->fields, point) ||
        (ftrace_respell_numbers((char *)line->fields) && ftrace_parse_fields(line->fields, point));
    if (!readable) {
        text_intake_note_hidden(feed->intake, entry->text);
        point->kind = TRACEPOINT_LOSS;
        point->number = 1;
    } else if (entry->frames.count) {
        feed->translator.source->info.sees |= SEES_STACKS;
        point->stack = point->prev.tid ? text_stack_of_switch(&feed->stacks, &entry->frames) : NULL;
    }
    check_owner(feed, line);
    mend_owner(feed, point);
    respell_state(feed, &point->state);
    if (!translator_feed(&feed->translator, point) || !readable)
        note_damage(feed, entry, strpbrk(line->fields, "=:") ? FAULT_CHANGED : FAULT_NO_FIELDS, 1);
}

static void feed_sample(struct text_feed *feed, const struct text_entry *entry)
{
    struct source *source = feed->translator.source;
    const struct stack *stack = NULL;
    int event = text_profile_event(source, &entry->line);
    if (feed->wants_marks && feed->intake->wants_stacks)
        stack = text_stack_of_sample(&feed->stacks, entry->line.fields, &entry->frames);
    if (stack && event >= 0)
        source->sampled[event].traits |= (feed->stacks.has_chain ? TRAIT_STACKS : 0) |
                                         (feed->stacks.frames.items[0].line ? TRAIT_LINES : 0);
    translator_advance(&feed->translator, entry->line.point.time_ns);
    text_profile_feed(&feed->translator, &entry->line, stack, feed->wants_marks);
}

/* Beside tracepoints, only a sample opens the window: perf's other records start well before. */
static void feed_record(struct text_feed *feed, const struct ftrace_line *line)
{
    struct translator *translator = &feed->translator;
    if (!translator->source->info.sampled_count)
        return;
    if (translator->in_window || translator->lacks_switches)
        translator_advance(translator, line->point.time_ns);
    text_profile_feed(translator, line, NULL, feed->wants_marks);
}

static bool feed_event(struct text_feed *feed, struct text_entry *entry, bool has_ended,
                       struct error *error)
{
    const struct ftrace_line *line = &entry->line;
    const char *name = feed->intake->lines.input->name;
    struct text_backlog *backlog = &feed->intake->backlog;
    enum time_verdict verdict = text_backlog_judge(backlog, entry, has_ended);
    if (verdict == TIME_GOES_BACK)
        return error_set(
            error, "%s: time goes back by %s on line %" PRId64 "; give one trace, in time order",
            name, units_duration(backlog->check.newest_ns - line->point.time_ns).text,
            entry->number);
    if (verdict == TIME_CONTRADICTED) {
        time_check_warn(feed->translator.source, name, "on line", entry->number);
        text_intake_note_hidden(feed->intake, entry->text);
        feed_loss(feed, line->point.cpu, 1);
    } else if (line->role == LINE_SAMPLE) {
        feed_sample(feed, entry);
    } else if (line->role == LINE_MARK) {
        feed_record(feed, line);
    } else if (line->point.kind == TRACEPOINT_LOSS) {
        feed_record(feed, line);
        if (feed->translator.in_window)
            translator_advance(&feed->translator, line->point.time_ns);
        feed_loss(feed, line->point.cpu, line->point.number);
    } else if (line->point.cpu >= 0) {
        feed_tracepoint(feed, entry);
    }
    return true;
}

bool text_feed_due(struct text_feed *feed, bool has_ended, struct error *error)
{
    struct text_backlog *backlog = &feed->intake->backlog;
    size_t due = has_ended ? backlog->entries.count : text_backlog_count_due(backlog);
    for (size_t i = 0; i < due; i++) {
        struct text_entry *entry = &backlog->entries.items[i];
        const struct tracepoint *point = &entry->line.point;
        if (entry->kind == ENTRY_EVENT) {
            if (!feed_event(feed, entry, has_ended, error))
                return false;
        } else if (entry->kind == ENTRY_DAMAGE) {
            note_damage(feed, entry, entry->fault, point->number);
            feed_loss(feed, -1, point->number);
        } else if (entry->kind == ENTRY_LOSS || !feed->translator.overrun) {
            /* The header's overrun already stands for each CPU's late start. */
            feed_loss(feed, point->cpu, point->number);
        }
    }
    text_backlog_drop(backlog, due);
    return true;
}

void text_feed_free(struct text_feed *feed)
{
    translator_free(&feed->translator);
    text_stacks_free(&feed->stacks);
}
