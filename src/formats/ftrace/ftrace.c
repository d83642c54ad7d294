/* Moves lines through the intake and the feed, makes batches, and says why a text is of no use. */
#include "formats/ftrace/ftrace.h"

#include <inttypes.h>

#include "base/memory.h"
#include "formats/ftrace/text_feed.h"

#define BATCH_EVENTS 8192
/* A profile's event is chosen after the first batch, and a text names each only at a sample. */
#define FIRST_PROFILE_EVENTS ((size_t)1 << 18)
/* So many lines are read between two feeds. They still fit the processor's nearest cache. */
#define ROUND_ENTRIES 64

struct ftrace {
    struct source source;
    struct input input;
    struct text_intake intake;
    struct text_feed feed;
    enum wanted_events wanted;
    size_t full; /* the size of the backlog at which it is next fed on */
};

/* At the first event, which is left to be read again. */
static bool begin_trace(struct ftrace *ftrace, struct error *error)
{
    text_lines_put_back(&ftrace->intake.lines);
    ftrace->intake.lines.in_trace = true;
    return input_top_up(&ftrace->input, error) &&
           text_feed_prescan(&ftrace->feed, &ftrace->input, error);
}

static bool has_ended(const struct ftrace *ftrace)
{
    return ftrace->input.ended && !input_left(&ftrace->input);
}

/* Stops early rather than wait on a pipe with events in hand. */
static bool take_lines(struct ftrace *ftrace, struct error *error)
{
    struct text_intake *intake = &ftrace->intake;
    const event_list *events = &ftrace->feed.translator.events;
    bool seeks_events = ftrace->wanted == WANTS_PROFILE_FIRST && !ftrace->feed.translator.in_window;
    for (bool may_wait = false;;) {
        enum line_status status = text_lines_next(&intake->lines, may_wait, error);
        may_wait = status == LINE_NONE || (may_wait && status == LINE_IN_THE_WAY);
        enum intake_status taken =
            status == LINE_READ ? text_intake_take(intake, error) : INTAKE_TAKEN;
        if (status == LINE_FAILED || taken == INTAKE_FAILED ||
            (taken == INTAKE_FIRST_EVENT && !begin_trace(ftrace, error)))
            return false;
        if (status == LINE_READ && intake->backlog.entries.count < ftrace->full)
            continue;
        intake->backlog.is_waiting = may_wait;
        if (!text_feed_due(&ftrace->feed, has_ended(ftrace), error))
            return false;
        ftrace->full = 2 * intake->backlog.entries.count + ROUND_ENTRIES;
        if (status == LINE_IN_THE_WAY) {
            text_backlog_copy_texts(&intake->backlog);
            intake->lines.in_use = false;
        }
        if (has_ended(ftrace) || (status == LINE_NONE && events->count && !seeks_events) ||
            events->count >= (seeks_events ? FIRST_PROFILE_EVENTS : BATCH_EVENTS))
            return true;
    }
}

static bool refuse(const struct ftrace *ftrace, struct error *error)
{
    const struct text_intake *intake = &ftrace->intake;
    const char *name = ftrace->input.name;
    bool has_events = ftrace->feed.translator.in_window;
    if (intake->is_json && !has_events)
        return text_lines_refuse_json(&intake->lines, error);
    if (intake->fault >= (has_events ? FAULT_NO_TIME : FAULT_BARE_FRAME))
        return error_set(error, "%s: line %" PRId64 " %s", name, intake->fault_line,
                         text_fault_words(intake->fault));
    if (!has_events && intake->lines.page != PAGE_NONE)
        return error_set(error,
                         "%s is a web page with no ftrace text in a trace-data block; run systrace "
                         "with the category sched",
                         name);
    if (!has_events)
        return error_set(error,
                         "%s has no trace events: it is not a cpuwhy recording, perf.data, "
                         "trace.dat or ftrace text; make a recording with `cpuwhy record`",
                         name);
    return ftrace->wanted == WANTS_PROFILE_FIRST ? source_lacks_profile(name, error)
                                                 : source_lacks_switches(name, error);
}

static bool finish(struct ftrace *ftrace, struct error *error)
{
    struct text_intake *intake = &ftrace->intake;
    struct translator *translator = &ftrace->feed.translator;
    ftrace->source.info.truncated |= ftrace->input.is_cut || intake->lines.page == PAGE_TEXT;
    if (ftrace->source.info.truncated)
        source_warn(&ftrace->source, "%s is cut off in line %" PRId64 "; this is what it holds",
                    ftrace->input.name, intake->lines.number);
    bool profile_will_do = ftrace->source.info.sampled_count && ftrace->wanted >= WANTS_EITHER;
    bool nothing_will_do = ftrace->wanted == WANTS_ANYTHING && intake->fault < FAULT_NO_TIME;
    if (!translator->in_window || !(translator->switches || profile_will_do || nothing_will_do))
        return refuse(ftrace, error);
    if (ftrace->wanted != WANTS_PROFILE_FIRST)
        translator_finish(translator, ftrace->input.name);
    return true;
}

static bool ftrace_read(struct source *source, struct batch *batch, struct error *error)
{
    struct ftrace *ftrace = (struct ftrace *)source;
    struct translator *translator = &ftrace->feed.translator;
    translator->events.count = 0;
    if (!take_lines(ftrace, error))
        return false;
    bool last = has_ended(ftrace);
    if (last && !finish(ftrace, error))
        return false;
    *batch = (struct batch){translator->events.items, translator->events.count, translator->time_ns,
                            last};
    return true;
}

static void ftrace_destroy(struct source *source)
{
    struct ftrace *ftrace = (struct ftrace *)source;
    input_close(&ftrace->input);
    text_backlog_free(&ftrace->intake.backlog);
    text_feed_free(&ftrace->feed);
}

struct source *ftrace_create(const struct input *input, const struct symbol_options *symbols,
                             enum wanted_events wanted)
{
    struct ftrace *ftrace = NEW(struct ftrace);
    struct source *source = &ftrace->source;
    source_init(source, "ftrace");
    source->info.backend = "ftrace";
    source->read = ftrace_read;
    source->destroy = ftrace_destroy;
    ftrace->input = *input;
    ftrace->wanted = wanted;
    ftrace->intake = (struct text_intake){source, {&ftrace->input}, symbols != NULL};
    text_backlog_init(&ftrace->intake.backlog);
    ftrace->feed.intake = &ftrace->intake;
    ftrace->feed.stacks =
        (struct text_stacks){&source->strings, symbols ? *symbols : (struct symbol_options){0}};
    ftrace->feed.wants_marks = wanted != WANTS_SWITCHES;
    ftrace->feed.translator.source = source;
    return source;
}
