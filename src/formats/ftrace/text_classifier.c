#include "formats/ftrace/text_classifier.h"

#include "base/units.h"
#include "base/util.h"
#include "event/event.h"
#include "tracepoint/scan.h"

#define PRINT_SWITCHES "print with `perf script -F +cpu,+time,+event,+trace`"
#define PRINT_SAMPLES "print with `perf script -F +tid,+time,+event`"

bool text_parse_loss(const char *text, struct tracepoint *loss)
{
    *loss = (struct tracepoint){.kind = TRACEPOINT_LOSS};
    text = skip_spaces(text);
    const char *at = expect(text, "CPU:");
    if (!at) /* after the name of an instance */
        at = text < skip_word(text) ? expect(skip_word(text) - 1, ": CPU:") : NULL;
    at = expect(parse_id(at, &loss->cpu), " [");
    if (!at || !strstr(at, "EVENTS"))
        return false;
    units_parse_integer(expect(at, "LOST ") ? at + 5 : at, EVENT_MAX_LOST, &loss->number);
    return true;
}

bool text_parse_late_start(const char *text, struct tracepoint *loss)
{
    *loss = (struct tracepoint){.kind = TRACEPOINT_LOSS};
    return expect(parse_id(expect(skip_spaces(text), "##### CPU "), &loss->cpu), " buffer started");
}

bool text_parse_overrun(const char *text, int64_t *count)
{
    int64_t kept = 0;
    int64_t written = 0;
    const char *at = find_after(text, "# entries-in-buffer/entries-written: ");
    if (!at)
        at = find_after(find_after(text, "# latency: "), " us, #");
    at = expect(at ? units_parse_integer(at, EVENT_MAX_LOST, &kept) : NULL, "/");
    if (!at || !units_parse_integer(at, EVENT_MAX_LOST, &written))
        return false;
    *count = max64(0, written - kept);
    return true;
}

/* function_graph's `1) sh-12 => ls-13`. */
static bool is_graph_switch(const char *text)
{
    return is_digit(*text) && expect(skip_digits(text), ") ") && strstr(text, " => ");
}

bool text_is_decoration(const char *text)
{
    text = skip_spaces(text);
    return *text == '#' ||
           (expect(text, "----------------------------------------") && !text[strspn(text, "-")]) ||
           is_graph_switch(text) || expect(text, "PERF_RECORD_FINISHED_");
}

bool text_is_perf_extra(const char *text)
{
    static const char *const starts[] = {
        "|", "ABI:", "ilen:", "insn:", "IPC:", "BPF ", "[0/", "4/"};
    static const char *const branches[] = {"/P/", "/M/", "/-/"};
    const char *word = skip_spaces(text);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (after_prefix(word, starts[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(branches); i++)
        if (strstr(word, branches[i]))
            return true;
    /* A physical address, the sizes of pages, a dump of bytes, or a label in a disassembly. */
    return (skip_hex(word) - text == ADDRESS_COLUMNS && skip_hex(word) > word) ||
           (text[0] == ' ' && !word[strspn(word, "0123456789KMGN/A ")]) ||
           (word > text && skip_hex(word) - word == 4 && word[4] == ':') ||
           (text[0] == '\t' && strchr(word, ':'));
}

bool text_is_free(const struct ftrace_line *line)
{
    static const char *const names[] = {"tracing_mark_write", "print",   "bprint", "bputs",
                                        "bpf_trace_printk",   "console", "0"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_is(line->event, names[i]))
            return true;
    return false;
}

static bool ends_in_seconds(const char *start, const char *end)
{
    const char *decimals = back_over(start, end, '0', '9');
    return end - decimals >= FEWEST_DECIMALS && decimals - start >= 2 && decimals[-1] == '.' &&
           is_digit(decimals[-2]);
}

/* In any of the layouts. */
static bool ends_in_time(const char *start, const char *end)
{
    return ends_in_seconds(start, end) || (end - start > 3 && is_digit(end[-4]) &&
                                           (expect(end - 3, "us") || expect(end - 3, "ms)")));
}

/* A sentence may give a time too, but goes on with a plain word. */
static bool goes_on_like_event(const char *at)
{
    at = skip_spaces(at);
    const char *end = skip_word(at);
    while (is_letter(*at))
        at++;
    return !*end && at == end ? !is_letter(at[-1]) : end - at > 1 || *at == ':' || is_digit(*at);
}

const char *text_find_stamp(struct text text)
{
    const char *end = text.start + text.length;
    for (const char *at = text.start; (at = memchr(at, ':', (size_t)(end - at))); at++)
        if (!is_digit(at[1]) && ends_in_time(text.start, at) && goes_on_like_event(at + 1))
            return at + 1;
    return NULL;
}

static const char *find_graph_stamp(const char *text)
{
    for (const char *at = text; (at = strstr(at, " |")); at++)
        if (ends_in_seconds(text, at))
            return at + 2;
    return NULL;
}

static const char *find_any_stamp(const char *start, const char *end)
{
    const char *stamp = text_find_stamp(between(start, end));
    return stamp ? stamp : find_graph_stamp(start);
}

static bool has_switch_fields(const char *text)
{
    const char *fields = find_after(text, "sched_switch");
    return (fields && strstr(fields, "] ") && strstr(fields, " ==> ")) ||
           (strstr(text, " prev_pid=") && strstr(text, " next_pid="));
}

enum text_fault text_fault_of(struct text text)
{
    const char *start = text.start;
    const char *end = start + text.length;
    const char *stamp = find_any_stamp(start, end);
    if (!stamp)
        return has_switch_fields(start)                        ? FAULT_NO_TIME
               : is_digit(*start) && strstr(start, " type: ")  ? FAULT_RAW
               : strstr(start, "+0x") || expect(start, "\tff") ? FAULT_BARE_FRAME
                                                               : FAULT_NONE;
    if (find_any_stamp(stamp, end))
        return FAULT_SEVERAL;
    if (stamp[-1] == '|')
        return *skip_digits(skip_spaces(stamp)) == ')' ? FAULT_CHANGED : FAULT_NO_CPU;
    /* Past any period, there are fields or an address where the name would be. */
    const char *word = skip_spaces(stamp);
    const char *next = is_blank(*skip_digits(word)) ? skip_spaces(skip_digits(word)) : word;
    bool is_nameless = (*word && ends_word(*skip_hex(word)) && skip_word(next)[-1] != ':') ||
                       expect(next, "comm=") || expect(next, "prev_comm=") || expect(next, "vec=");
    return is_nameless ? FAULT_NO_NAME : FAULT_CHANGED;
}

const char *text_fault_words(enum text_fault fault)
{
    static const char *const words[] = {
        [FAULT_NONE] = "is not an event",
        [FAULT_BARE_FRAME] = "has a function, but no time and event before it; " PRINT_SAMPLES,
        [FAULT_RAW] = "has no names or fields; turn off ftrace's options raw and hex",
        [FAULT_NO_TIME] = "lacks its time; " PRINT_SWITCHES
                          ", or with ftrace's options context-info and funcgraph-abstime",
        [FAULT_NO_CPU] = "lacks its CPU; " PRINT_SWITCHES ", or with ftrace's option funcgraph-cpu",
        [FAULT_NO_NAME] = "lacks the name of its event; " PRINT_SWITCHES,
        [FAULT_NO_FIELDS] = "lacks its fields; " PRINT_SWITCHES,
        [FAULT_SEVERAL] = "holds several events, as when line ends are lost or escaped; give the "
                          "text with one event on each line",
        [FAULT_CHANGED] = "is not as perf and ftrace print an event, as when mail or an editor has "
                          "changed it; give the text as it was printed",
    };
    return words[fault];
}

bool text_starts_like_event(const char *text)
{
    const char *cpu = find_after(text, " [");
    if ((cpu && is_digit(*cpu)) || (text[0] == ' ' && strlen(text) <= COMM_COLUMNS + 1))
        return true;
    for (const char *at = text; *at && at - text <= COMM_COLUMNS; at++) {
        const char *rest = *at == '-' && is_digit(at[1]) ? skip_spaces(skip_digits(at + 1)) : NULL;
        if (rest && (!*rest || *rest == '(' || *rest == '[' || is_digit(*rest)))
            return true;
    }
    return false;
}
