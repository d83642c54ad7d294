#include "formats/perf/perf_profile.h"

#include <linux/perf_event.h>
#include <math.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/perf/perf_command.h"

/* On a PERF_RECORD_LOST_SAMPLES that counts what the user's own filter turned away. */
#define MISC_FILTERED (1U << 15)

struct known {
    const char *comm;
    int32_t pid;
    bool told;
};

static const char *name_of(const struct perf_header *header, const struct perf_layout *layout)
{
    enum sampled_kind kind = sampled_kind_of(layout->type, layout->config);
    if (header->names.count == header->layouts.count)
        return header->names.items[layout - header->layouts.items];
    if (kind == SAMPLED_CLOCK)
        return layout->config == PERF_COUNT_SW_CPU_CLOCK ? "cpu-clock" : "task-clock";
    if (kind == SAMPLED_CYCLES)
        return (uint32_t)layout->config == PERF_COUNT_HW_CPU_CYCLES ? "cycles" : "ref-cycles";
    if (kind == SAMPLED_SOFTWARE && layout->config == PERF_COUNT_SW_PAGE_FAULTS)
        return "page-faults";
    AUTO_FREE char *name =
        memory_printf("type=%u,config=%#llx", layout->type, (unsigned long long)layout->config);
    return strpool_add_text(&header->source->strings, name);
}

static unsigned traits_of(const struct perf_profile *profile, const struct perf_layout *layout)
{
    unsigned traits = layout->traits;
    vec_each (other, &profile->header->layouts)
        traits |= other->is_dummy ? TRAIT_STARTED_LATE : 0;
    return traits | (layout->is_member ? TRAIT_MEMBER : 0) |
           (perf_command_narrows(profile->header) ? TRAIT_NARROWED : 0) |
           (layout->sample_type & PERF_SAMPLE_CALLCHAIN ? TRAIT_STACKS : 0) |
           (profile->tasks->options.lines ? TRAIT_LINES : 0);
}

void perf_profile_describe(struct perf_profile *profile)
{
    struct perf_header *header = profile->header;
    for (; profile->described < header->layouts.count; profile->described++) {
        struct perf_layout *layout = &header->layouts.items[profile->described];
        /* One past the most is still offered, for the warning. */
        if (!(layout->is_sampled || layout->is_member) || profile->offered++ > SAMPLED_MOST)
            continue;
        struct sampled_event event = {
            name_of(header, layout), (int64_t)(layout->interval & MARK_MOST_VALUE),
            sampled_kind_of(layout->type, layout->config), traits_of(profile, layout)};
        perf_command_split(header, &event);
        /* Whatever it counts, its samples keep no pace and take no counter's turn. */
        event.kind = layout->is_member ? SAMPLED_SOFTWARE : event.kind;
        layout->number = source_add_sampled(header->source, &event) + 1;
    }
}

static struct known *known_of(struct perf_profile *profile, int32_t tid)
{
    struct map_entry *entry = map_put(&profile->threads, (uint32_t)tid);
    if (!entry->pointer)
        entry->pointer = NEW(struct known);
    return entry->pointer;
}

static void tell_thread(struct perf_profile *profile, const struct event *about, int32_t pid)
{
    struct known *known = about->tid > 0 ? known_of(profile, about->tid) : NULL;
    if (!known || (known->told && (pid <= 0 || known->pid == pid)))
        return;
    known->told = true;
    known->pid = pid > 0 ? pid : known->pid;
    profile->header->source->info.sees |= SEES_PIDS;
    vec_push(profile->events, (struct event){about->time_ns,
                                             known->pid,
                                             {known->comm},
                                             about->tid,
                                             .cpu = about->cpu,
                                             .kind = EVENT_NAME});
}

__attribute__((always_inline)) static inline struct event mark_at(const struct perf_sample *place,
                                                                  int64_t time_ns)
{
    bool has_cpu = place->cpu >= 0 && place->cpu < EVENT_MAX_CPUS;
    return (struct event){
        .time_ns = time_ns,
        .tid = (int32_t)max64(0, place->tid),
        .current = place->layout ? place->layout->number : 0,
        .cpu = has_cpu ? (uint16_t)place->cpu : 0,
        .kind = EVENT_MARK,
        .flags = (place->tid < 0 ? MARK_NO_TID : 0) | (has_cpu ? 0 : MARK_NO_CPU) |
                 (place->time_ns > 0 && place->time_ns <= EVENT_MAX_TIME_NS ? 0 : MARK_NO_TIME),
    };
}

/* It is copied by members, since a CPU stalls on reading in one piece what was just written in
 * several. */
__attribute__((always_inline)) static inline void
add(struct perf_profile *profile, struct event mark, enum mark_kind kind, uint64_t value)
{
    if (!profile->only_names)
        vec_push(profile->events,
                 (struct event){mark.time_ns,
                                value < MARK_MOST_VALUE ? (int64_t)value : MARK_MOST_VALUE,
                                {mark.name},
                                mark.tid,
                                mark.current,
                                mark.cpu,
                                EVENT_MARK,
                                (uint8_t)(mark.flags | kind)});
}

/* How far one of a counter's three totals has moved since the sample before. */
static uint64_t step_of(struct perf_profile *profile, uint64_t counter, enum mark_kind kind,
                        uint64_t total)
{
    int64_t *last = &map_put(&profile->counters, counter * MARK_KINDS + kind)->number;
    uint64_t step = total > (uint64_t)*last ? total - (uint64_t)*last : 0;
    *last = (int64_t)((uint64_t)*last + step);
    return step;
}

/* An inherited counter is read for each thread by itself. */
static uint64_t counter_of(const struct perf_sample *sample, const struct perf_counts *counts)
{
    return counts->id << 22 ^ (sample->layout->inherits ? (uint32_t)sample->tid : 0);
}

/* With perf's :S. In a group the leader, which is the one that samples, comes first. */
static void add_counts(struct perf_profile *profile, const struct perf_sample *sample,
                       struct event mark)
{
    const struct perf_layout *layout = sample->layout;
    struct perf_counts counts;
    if (!perf_sample_counts(sample, 0, &counts))
        return;
    uint64_t counter = counter_of(sample, &counts);
    bool is_clock = sampled_kind_of(layout->type, layout->config) == SAMPLED_CLOCK;
    double period = !(layout->traits & TRAIT_FREQUENCY) ? (double)layout->interval
                    : is_clock                          ? (double)SECOND / (double)layout->interval
                                                        : 0;
    double step = (double)step_of(profile, counter, MARK_COUNTED, counts.value);
    if (period >= 1)
        add(profile, mark, MARK_COUNTED, (uint64_t)fmin(step / period * MARK_PARTS, 1e18));
    if (counts.enabled_ns) {
        add(profile, mark, MARK_ENABLED,
            step_of(profile, counter, MARK_ENABLED, counts.enabled_ns));
        add(profile, mark, MARK_RUNNING,
            step_of(profile, counter, MARK_RUNNING, counts.running_ns));
    }
}

/* What each has counted since the leader's last sample goes to the place of this one. */
static void add_members(struct perf_profile *profile, const struct perf_sample *sample,
                        struct event mark)
{
    const struct perf_header *header = profile->header;
    struct perf_counts counts;
    for (uint64_t i = 1; perf_sample_counts(sample, i, &counts); i++) {
        const struct map_entry *entry = map_find(&header->layout_numbers, counts.id);
        const struct perf_layout *member = entry ? &header->layouts.items[entry->number] : NULL;
        if (!member || !member->is_member)
            continue;
        uint64_t step = step_of(profile, counter_of(sample, &counts), MARK_COUNTED, counts.value);
        mark.current = member->number;
        if (step && member->number)
            add(profile, mark, MARK_SAMPLE, step);
    }
}

static void add_off_cpu(struct perf_profile *profile, struct perf_sample *sample,
                        struct cursor body, int64_t time_ns)
{
    uint64_t ns = profile->wants_off_cpu ? perf_sample_take_off_cpu(sample, body) : 0;
    if (!ns || sample->tid <= 0)
        return;
    /* perf and its BPF program need not agree on which of the two ids comes first. */
    const struct known *other = map_get(&profile->threads, (uint32_t)sample->pid);
    int32_t tid = sample->tid;
    if (other && other->pid == tid) {
        sample->tid = sample->pid;
        sample->pid = tid;
    }
    struct event mark = {.time_ns = time_ns,
                         .tid = sample->tid,
                         .value = (int64_t)(ns < MARK_MOST_VALUE ? ns : MARK_MOST_VALUE),
                         .kind = EVENT_MARK,
                         .flags = MARK_OFF_CPU | MARK_NO_CPU | MARK_NO_TIME};
    tell_thread(profile, &mark, sample->pid);
    if (profile->tasks->symbols)
        mark.stack = perf_tasks_chain_stack(profile->tasks, sample);
    profile->header->source->info.sees |= SEES_STACKS;
    vec_push(profile->events, mark);
}

static bool apply_sample(struct perf_profile *profile, const struct perf_record *record,
                         int64_t time_ns)
{
    struct perf_sample sample;
    if (!perf_sample_parse(profile->header, record->body, &sample))
        return false;
    if (sample.layout->is_off_cpu) {
        add_off_cpu(profile, &sample, record->body, time_ns);
        return true;
    }
    struct event mark = mark_at(&sample, time_ns);
    tell_thread(profile, &mark, sample.pid);
    bool has_counts = sample.layout->sample_type & PERF_SAMPLE_READ;
    if (has_counts)
        add_counts(profile, &sample, mark);
    if (profile->tasks->symbols && !profile->only_names)
        mark.stack = perf_tasks_sample_stack(profile->tasks, record, &sample);
    add(profile, mark, MARK_SAMPLE, perf_sample_period(&sample, record->body));
    if (has_counts)
        add_members(profile, &sample, mark);
    return true;
}

static void apply_throttle(struct perf_profile *profile, enum mark_kind kind, struct cursor *body,
                           struct event mark)
{
    const struct perf_header *header = profile->header;
    cursor_take(body, 8); /* the time */
    const struct map_entry *entry = map_find(&header->layout_numbers, cursor_fixed(body, 8));
    if (entry || header->layouts.count == 1)
        mark.current = header->layouts.items[entry ? entry->number : 0].number;
    add(profile, mark, kind, cursor_fixed(body, 8) & MARK_MOST_VALUE);
}

static void apply_loss(struct perf_profile *profile, enum mark_kind kind, struct cursor *body,
                       struct event mark)
{
    uint64_t count = cursor_fixed(body, 8);
    add(profile, mark, kind, count < EVENT_MAX_LOST ? count : EVENT_MAX_LOST);
}

static void apply_task(struct perf_profile *profile, const struct perf_record *record,
                       struct cursor *body, struct event mark)
{
    bool is_comm = record->type == PERF_RECORD_COMM;
    int32_t pid = (int32_t)cursor_fixed(body, 4);
    cursor_take(body, is_comm ? 0 : 4); /* its parent's */
    int32_t tid = (int32_t)cursor_fixed(body, 4);
    if (tid <= 0 || body->failed)
        return;
    mark.tid = tid;
    mark.flags &= ~MARK_NO_TID;
    struct strpool *strings = &profile->header->source->strings;
    if (record->type != PERF_RECORD_EXIT) {
        const char *comm = is_comm ? strpool_add(strings, (const char *)body->at, body->left)
                                   : known_of(profile, (int32_t)cursor_fixed(body, 4))->comm;
        *known_of(profile, tid) = (struct known){comm, pid > 0 ? pid : 0};
    }
    if (profile->names_all)
        tell_thread(profile, &mark, pid);
    add(profile, mark,
        record->type == PERF_RECORD_EXIT                       ? MARK_EXIT
        : is_comm && record->misc & PERF_RECORD_MISC_COMM_EXEC ? MARK_EXEC
                                                               : MARK_OTHER,
        0);
}

bool perf_profile_spans(const struct perf_record *record, bool has_time)
{
    return has_time || record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_LOST ||
           record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_LOST_SAMPLES;
}

bool perf_profile_apply(struct perf_profile *profile, const struct perf_record *record,
                        int64_t time_ns)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return apply_sample(profile, record, time_ns);
    struct cursor body = record->body;
    struct perf_sample place = perf_sample_place(profile->header, record->type, body);
    struct event mark = mark_at(&place, time_ns);
    switch (record->type) {
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        apply_throttle(profile,
                       record->type == PERF_RECORD_THROTTLE ? MARK_THROTTLE : MARK_UNTHROTTLE,
                       &body, mark);
        break;
    case PERF_RECORD_LOST:
        cursor_take(&body, 8); /* the event's id */
        apply_loss(profile, MARK_LOST, &body, mark);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & MISC_FILTERED))
            apply_loss(profile, mark.flags & MARK_NO_TIME ? MARK_LOST_IN_ALL : MARK_DROPPED, &body,
                       mark);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        tell_thread(profile, &mark, place.pid);
        add(profile, mark, record->misc & PERF_RECORD_MISC_SWITCH_OUT ? MARK_OUT : MARK_IN,
            record->type == PERF_RECORD_SWITCH_CPU_WIDE);
        break;
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        apply_task(profile, record, &body, mark);
        break;
    default:
        if (!(mark.flags & MARK_NO_TIME))
            add(profile, mark, MARK_OTHER, 0);
        break;
    }
    return !body.failed;
}

void perf_profile_free(struct perf_profile *profile)
{
    map_each (entry, &profile->threads)
        free(entry->pointer);
    map_free(&profile->threads);
    map_free(&profile->counters);
}
