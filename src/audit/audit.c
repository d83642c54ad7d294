#include "audit/audit.h"

#include <linux/perf_event.h>

#include "audit/breakdown.h"
#include "audit/recorder.h"
#include "audit/wording.h"
#include "base/memory.h"

/* A shortfall counts when it is above both. */
#define TOLERATED_SHARE 0.10
#define TOLERATED_SAMPLES 10
/* A bound that is lower acquits nobody. */
#define LEAST_TELLING_BOUND 100

#define ROW struct audit_event

const struct column audit_columns[] = {
    COLUMN(name, "EVENT", COLUMN_TEXT, "the sampled event"),
    COLUMN(expected, "DUE", COLUMN_NUMBER, "samples due; the sum of the next six"),
    COLUMN(received, "RECEIVED", COLUMN_NUMBER, "samples in the file"),
    COLUMN(throttled, "THROTTLED", COLUMN_NUMBER, "due while the kernel had stopped the event"),
    COLUMN(lost, "LOST", COLUMN_NUMBER, "its share of a full ring's losses, and the hardware's"),
    COLUMN(excluded, NULL, COLUMN_NUMBER, "at an excluded privilege level; null if unknown"),
    COLUMN(multiplexed, NULL, COLUMN_NUMBER, "due while it had no counter; null if unknown"),
    COLUMN(unexplained, "UNEXPLAINED", COLUMN_NUMBER, "the rest; negative for a surplus"),
    COLUMN(idle, NULL, COLUMN_NUMBER, "the idle task's, among those due and those received"),
    COLUMN(throttle_records, NULL, COLUMN_NUMBER, "how often it was throttled"),
    COLUMN(throttled_ns, NULL, COLUMN_NUMBER, "for how long, on a CPU"),
    COLUMN(expected_least, NULL, COLUMN_NUMBER, "where the samples due are unknown: at least"),
    COLUMN(expected_most, NULL, COLUMN_NUMBER, "and at most"),
    COLUMN(frequency, NULL, COLUMN_NUMBER, "the samples a second that were asked for"),
    COLUMN(period, NULL, COLUMN_NUMBER, "or else the events for each sample"),
    COLUMN(verdict, "VERDICT", COLUMN_TEXT, "sound, biased or undetermined"),
    COLUMN(summary, NULL, COLUMN_TEXT, "why"),
    COLUMN(advice, NULL, COLUMN_TEXT, "what to do, or null"),
    COLUMN(command, NULL, COLUMN_TEXT, "the recording again, at a rate that would work; or null"),
    NESTED(threads, breakdown_thread_columns, "by thread, the largest shortfall first"),
    NESTED(cpus, breakdown_cpu_columns, "by CPU, where the samples have one"),
    {0},
};

const char *audit_verdict(enum soundness soundness)
{
    return soundness == SOUND ? "sound" : soundness == BIASED ? "biased" : "undetermined";
}

static bool is_clock(const struct perf_layout *layout)
{
    return layout->type == PERF_TYPE_SOFTWARE && layout->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* The high half of a hardware event's config names a PMU. */
static bool is_cycles(const struct perf_layout *layout)
{
    uint32_t config = (uint32_t)layout->config;
    return layout->type == PERF_TYPE_HARDWARE &&
           (config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_REF_CPU_CYCLES);
}

static bool is_sampled(const struct perf_layout *layout)
{
    return layout->interval && !layout->is_tracepoint && !layout->is_dummy;
}

static bool is_short(int64_t got, int64_t due)
{
    return due - got > TOLERATED_SAMPLES && (double)(due - got) > TOLERATED_SHARE * (double)due;
}

static const char *name_of(struct audit *audit, size_t index)
{
    const struct perf_header *header = audit->evidence.header;
    const struct perf_layout *layout = &header->layouts.items[index];
    if (header->names.count == header->layouts.count)
        return header->names.items[index];
    if (is_clock(layout))
        return layout->config == PERF_COUNT_SW_CPU_CLOCK ? "cpu-clock" : "task-clock";
    if (is_cycles(layout))
        return (uint32_t)layout->config == PERF_COUNT_HW_CPU_CYCLES ? "cycles" : "ref-cycles";
    AUTO_FREE char *name =
        memory_printf("type=%u,config=%#llx", layout->type, (unsigned long long)layout->config);
    return strpool_add_text(&audit->profile.source.strings, name);
}

/* Only time and cycles pass steadily enough for a rate to be owed. Otherwise 0. */
static double steady_hz(const struct perf_layout *layout)
{
    if (layout->has_frequency)
        return is_clock(layout) || is_cycles(layout) ? (double)layout->interval : 0;
    return is_clock(layout) ? (double)SECOND / (double)layout->interval : 0;
}

static void count_throttled(const struct event_evidence *seen, struct audit_event *event)
{
    const struct perf_layout *layout = event->layout;
    event->hz = layout->has_frequency ? (double)layout->interval : steady_hz(layout);
    if (event->hz == 0)
        event->hz = ratio(seen->paces, seen->pace_ns) * (double)SECOND;
    event->throttle_records = seen->throttles;
    event->throttled_ns = seen->throttled_ns;
    event->throttled = seen->throttled_ns && event->hz == 0
                           ? NO_VALUE
                           : samples_in((double)seen->throttled_ns, event->hz);
}

/* A ring's losses are of every kind of record. Samples are at least as large a part of them as of
 * the survivors, and more where they were too big to fit. `missing` is NO_VALUE if unknown. */
static int64_t count_lost(const struct evidence *evidence, const struct event_evidence *seen,
                          int64_t missing)
{
    double all = (double)max64(evidence->lost, evidence->lost_in_all);
    int64_t most = seen->lost_in_all;
    if (!most)
        most = samples_rounded((all - (double)evidence->lost_in_all) *
                               (evidence->samples ? ratio(seen->received, evidence->samples) : 1));
    int64_t least = min64(most, samples_rounded(all * ratio(seen->received, evidence->records)));
    return seen->dropped +
           (missing == NO_VALUE ? most : max64(least, min64(most, missing - seen->dropped)));
}

/* The idle task is owed nothing, so whatever it got was due. */
static void count_due(const struct audit *audit, const struct event_evidence *seen,
                      struct audit_event *event)
{
    const struct evidence *evidence = &audit->evidence;
    const struct perf_layout *layout = event->layout;
    double hz = steady_hz(layout);
    event->expected = event->unexplained = event->expected_least = event->expected_most = NO_VALUE;
    event->lost = count_lost(evidence, seen, NO_VALUE);
    if (hz > 0 && audit->on_cpu_ns != NO_VALUE) {
        event->expected = samples_in((double)audit->on_cpu_ns, hz) + seen->idle;
        int64_t missing = event->expected - event->received - event->throttled;
        event->lost = count_lost(evidence, seen, missing);
        event->unexplained = missing - event->lost;
    } else if (hz > 0 && evidence->end_ns && evidence->threads.count) {
        int64_t lanes =
            (int64_t)evidence->threads.count + (int64_t)evidence->cpus.count * !!seen->idle;
        if (evidence->header->cpu_count)
            lanes = min64(lanes, evidence->header->cpu_count);
        int64_t most =
            samples_in((double)(evidence->end_ns - evidence->start_ns) * (double)lanes, hz);
        event->expected_most = max64(most, event->received + event->throttled + event->lost);
    } else if (is_cycles(layout) && audit->on_cpu_ns != NO_VALUE) {
        double periods_ns = (double)audit->on_cpu_ns / (double)layout->interval;
        event->expected_least = samples_in(periods_ns, SLOWEST_HZ) + seen->idle;
        event->expected_most = samples_in(periods_ns, FASTEST_HZ) + seen->idle;
    }
}

static size_t count_hardware_events(const struct perf_header *header)
{
    size_t count = 0;
    vec_each (layout, &header->layouts)
        count += is_sampled(layout) && layout->type != PERF_TYPE_SOFTWARE;
    return count;
}

/* A shortfall convicts only if the file leaves no innocent reason open. */
static enum ground unless_excused(const struct audit *audit, const struct audit_event *event,
                                  enum ground ground)
{
    const struct source_info *info = &audit->profile.source.info;
    bool by_switches = !audit->is_time_given && audit->evidence.switches;
    if (info->truncated || info->damaged_parts)
        return GROUND_INCOMPLETE_FILE;
    if (by_switches && event->excluded == NO_VALUE)
        return GROUND_EXCLUDED;
    if (event->multiplexed == NO_VALUE && count_hardware_events(audit->evidence.header) > 1)
        return GROUND_SHARED;
    return by_switches && recorder_narrows(audit->evidence.header) ? GROUND_NARROWED : ground;
}

static enum ground find_ground(const struct audit *audit, const struct event_evidence *seen,
                               const struct audit_event *event)
{
    /* The idle task's samples would hide what the others lack. */
    int64_t got = event->received - seen->idle;
    if (is_short(got, got + or_zero(event->throttled) + event->lost))
        return GROUND_GAPS;
    if (is_cycles(event->layout) && seen->runaway_weight > TOLERATED_SHARE * seen->weight)
        return GROUND_RUNAWAY;
    if (event->layout->overwrites && !audit->is_time_given)
        return GROUND_OVERWRITTEN;
    if (event->expected != NO_VALUE)
        return is_short(got, event->expected - seen->idle)
                   ? unless_excused(audit, event, GROUND_SHORT)
                   : GROUND_COMPLETE;
    if (event->expected_least != NO_VALUE)
        return is_short(got, event->expected_least - seen->idle)
                   ? unless_excused(audit, event, GROUND_BELOW_RANGE)
                   : GROUND_IN_RANGE;
    if (event->expected_most >= LEAST_TELLING_BOUND && !seen->idle &&
        !is_short(got, event->expected_most))
        return GROUND_NEAR_BOUND;
    return is_cycles(event->layout) || is_clock(event->layout) ? GROUND_NO_TIME : GROUND_NO_RATE;
}

static void add_event(struct audit *audit, size_t index)
{
    const struct perf_layout *layout = &audit->evidence.header->layouts.items[index];
    const struct event_evidence *seen = vec_at(&audit->evidence.events, index);
    int64_t interval = (int64_t)(layout->interval & INT64_MAX);
    struct audit_event event = {
        .name = name_of(audit, index),
        .received = seen->received,
        .idle = seen->idle,
        .frequency = layout->has_frequency ? interval : NO_VALUE,
        .period = layout->has_frequency ? NO_VALUE : interval,
        .excluded = layout->excludes_kernel || layout->excludes_user ? NO_VALUE : 0,
        .multiplexed = layout->type == PERF_TYPE_SOFTWARE ? 0 : NO_VALUE,
        .layout = layout,
    };
    count_throttled(seen, &event);
    count_due(audit, seen, &event);
    double hz = audit->evidence.switches ? steady_hz(layout) : 0;
    event.threads = breakdown_by_thread(&audit->evidence, index, hz);
    event.cpus = breakdown_by_cpu(&audit->evidence, index, hz);
    event.ground = find_ground(audit, seen, &event);
    enum soundness soundness = event.ground <= GROUND_NEAR_BOUND ? SOUND
                               : event.ground <= GROUND_RUNAWAY  ? BIASED
                                                                 : UNDETERMINED;
    event.verdict = audit_verdict(soundness);
    audit->soundness = soundness > audit->soundness ? soundness : audit->soundness;
    wording_add(audit, &event);
    vec_push(&audit->events, event);
}

bool audit_file(struct audit *audit, const char *path, int64_t cpu_time_ns, struct error *error)
{
    struct evidence *evidence = &audit->evidence;
    if (!perf_profile_open(&audit->profile, path, error))
        return false;
    evidence->header = &audit->profile.stream.header;
    bool done = perf_profile_read(&audit->profile, evidence_take, evidence, error);
    evidence_finish(evidence);

    audit->is_time_given = cpu_time_ns != 0;
    audit->on_cpu_ns = cpu_time_ns          ? cpu_time_ns
                       : evidence->switches ? evidence->on_cpu_ns
                                            : NO_VALUE;
    for (size_t i = 0; done && i < evidence->header->layouts.count; i++)
        if (is_sampled(&evidence->header->layouts.items[i]))
            add_event(audit, i);
    if (done && !audit->events.count)
        done = error_set(error,
                         "%s has no sampled event, so it is no profile; `cpuwhy info` says what "
                         "its tracepoints lost",
                         audit->profile.stream.input.name);
    if (!done)
        audit_free(audit);
    return done;
}

void audit_free(struct audit *audit)
{
    vec_each (event, &audit->events) {
        breakdown_free(&event->threads);
        breakdown_free(&event->cpus);
    }
    vec_free(&audit->events);
    evidence_free(&audit->evidence);
    perf_profile_close(&audit->profile);
}
