#include "formats/ftrace/text_profile.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "tracepoint/scan.h"

/* `cycles`, `cpu_core/cycles/`, or `cycles/freq=99/`, with any modifiers. */
static bool is_called(const char *name, const char *event)
{
    const char *term = strchr(name, '/');
    const char *rest = after_prefix(name, event);
    rest = rest || !term ? rest : after_prefix(term + 1, event);
    return rest && strchr(":/,", *rest);
}

static enum sampled_kind kind_of(const char *name)
{
    static const struct {
        const char *name;
        enum sampled_kind kind;
    } known[] = {
        {"cpu-clock", SAMPLED_CLOCK},
        {"task-clock", SAMPLED_CLOCK},
        {"cycles", SAMPLED_CYCLES},
        {"cpu-cycles", SAMPLED_CYCLES},
        {"ref-cycles", SAMPLED_CYCLES},
        {"page-faults", SAMPLED_SOFTWARE},
        {"faults", SAMPLED_SOFTWARE},
        {"minor-faults", SAMPLED_SOFTWARE},
        {"major-faults", SAMPLED_SOFTWARE},
        {"context-switches", SAMPLED_SOFTWARE},
        {"cs", SAMPLED_SOFTWARE},
        {"cpu-migrations", SAMPLED_SOFTWARE},
        {"migrations", SAMPLED_SOFTWARE},
        {"alignment-faults", SAMPLED_SOFTWARE},
        {"emulation-faults", SAMPLED_SOFTWARE},
        {"cgroup-switches", SAMPLED_SOFTWARE},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (is_called(name, known[i].name))
            return known[i].kind;
    return SAMPLED_HARDWARE;
}

bool text_profile_follows_time(struct text name)
{
    AUTO_FREE char *copy = memory_printf("%.*s", (int)name.length, name.start);
    return sampled_follows_time(&(struct sampled_event){.kind = kind_of(copy)});
}

static int64_t number_after(const char *text, const char *key)
{
    int64_t number = 0;
    const char *at = find_after(text, key);
    return at && units_parse_integer(at, MARK_MOST_VALUE, &number) ? number : 0;
}

/* To name one privilege level is to leave out the others. */
static unsigned levels_of(const char *name)
{
    const char *modifiers = strchr(name, '\0');
    while (modifiers > name && !strchr(":/", modifiers[-1]))
        modifiers--;
    if (modifiers == name || !strpbrk(modifiers, "ukh"))
        return 0;
    return (strchr(modifiers, 'u') ? 0 : TRAIT_NO_USER) |
           (strchr(modifiers, 'k') ? 0 : TRAIT_NO_KERNEL);
}

static int find_event(const struct source_info *info, struct text name)
{
    for (size_t i = 0; i < info->sampled_count; i++)
        if (text_is(name, info->sampled[i].name))
            return (int)i;
    return -1;
}

/* Where perf records the switches of whole CPUs, it starts those first. */
static struct sampled_event event_called(struct source *source, struct text name)
{
    const char *text = strpool_add(&source->strings, name.start, name.length);
    return (struct sampled_event){text, .kind = kind_of(text),
                                  .traits = levels_of(text) | TRAIT_STARTED_LATE};
}

void text_profile_read_header(struct source *source, const char *text)
{
    const char *name = expect(text, "# event : name = ");
    const char *rest = name ? strstr(name, ", ") : NULL;
    if (!rest || strstr(rest, ", type = 2") || expect(name, "dummy") ||
        expect(name, "offcpu-time") || find_event(&source->info, between(name, rest)) >= 0)
        return;
    struct sampled_event event = event_called(source, between(name, rest));
    event.interval = number_after(rest, "sample_freq } = ");
    event.traits |= (number_after(rest, ", freq = ") ? TRAIT_FREQUENCY : 0) |
                    (number_after(rest, ", exclude_user = ") ? TRAIT_NO_USER : 0) |
                    (number_after(rest, ", exclude_kernel = ") ? TRAIT_NO_KERNEL : 0) |
                    (number_after(rest, ", write_backward = ") ? TRAIT_OVERWRITTEN : 0);
    source_add_sampled(source, &event);
}

/* A clock's period never varies. Another event's may, so one sample says nothing of its rate. */
int text_profile_event(struct source *source, const struct ftrace_line *sample)
{
    int index = find_event(&source->info, sample->event);
    if (index >= 0)
        return index;
    struct sampled_event event = event_called(source, sample->event);
    event.interval = number_after(event.name, "freq=");
    if (event.interval)
        event.traits |= TRAIT_FREQUENCY;
    else if (event.kind == SAMPLED_CLOCK && sample->period)
        event.interval = sample->period;
    else
        event.interval = number_after(event.name, "period=");
    return source_add_sampled(source, &event);
}

/* perf calls a thread whose name it never learnt by a colon and its id. Where there are switches,
 * their names are the better ones. */
static void tell_thread(struct translator *translator, const struct tracepoint *point,
                        struct event event)
{
    struct told *told = task_cache_get(&translator->tasks, point->owner.tid);
    struct text comm = point->owner.comm;
    bool has_name = comm.length && !(comm.start[0] == ':' && is_digit(comm.start[1])) &&
                    (!told->name || (!translator->switches && !text_is(comm, told->name)));
    bool has_pid = point->pid > 0 && told->pid != point->pid;
    if (!has_name && !has_pid)
        return;
    if (has_name)
        event.name = told->name =
            strpool_add(&translator->source->strings, comm.start, comm.length);
    if (has_pid) {
        event.value = told->pid = point->pid;
        translator->source->info.sees |= SEES_PIDS;
    }
    event.kind = EVENT_NAME;
    vec_push(&translator->events, event);
}

void text_profile_feed(struct translator *translator, const struct ftrace_line *line,
                       const struct stack *stack, bool with_mark)
{
    const struct tracepoint *point = &line->point;
    bool is_sample = line->role == LINE_SAMPLE;
    struct event event = {.time_ns = max64(point->time_ns, translator->time_ns),
                          .tid = (int32_t)max64(0, point->owner.tid),
                          .cpu = (uint16_t)max64(0, point->cpu)};
    if (event.tid)
        tell_thread(translator, point, event);
    event.kind = EVENT_MARK;
    event.stack = stack;
    event.current = is_sample ? text_profile_event(translator->source, line) + 1 : 0;
    event.value = is_sample ? line->period : point->number;
    event.flags = is_sample ? MARK_SAMPLE : line->role == LINE_MARK ? line->mark : MARK_LOST;
    event.flags |= (point->owner.tid < 0 ? MARK_NO_TID : 0) | (point->cpu < 0 ? MARK_NO_CPU : 0);
    if (with_mark)
        vec_push(&translator->events, event);
}
