#include "audit/evidence.h"

#include "base/memory.h"
#include "base/util.h"

/* At HZ=100. A throttle ends at the next tick. */
#define LONGEST_TICK_NS (10 * MS)

/* A throttle that has not ended. */
struct stop {
    int64_t since_ns;
    int32_t event, tid, cpu;
};

/* A damaged file can hold any number. */
static void add_up(int64_t *sum, uint64_t more)
{
    *sum += min64((int64_t)more, EVENT_MAX_TIME_NS - *sum);
}

static struct lane *lane_of(struct map *lanes, int32_t id)
{
    if (id < 0)
        return NULL;
    struct map_entry *entry = map_put(lanes, (uint64_t)id);
    if (!entry->pointer)
        entry->pointer = NEW(struct lane);
    return entry->pointer;
}

static void lane_leave(struct lane *lane, int64_t time_ns)
{
    lane->on_ns += lane->is_on ? time_ns - lane->since_ns : 0;
    lane->is_on = false;
}

/* Where a switch is missing, only the time between signs of life counts. That holds at the start
 * too: the file does not say when each event was enabled. */
static void lane_follow(struct lane *lane, const struct mark *mark, bool is_cpu)
{
    if (mark->kind == MARK_IN || mark->tid == 0)
        lane_leave(lane, lane->seen_ns);
    if (mark->tid == 0 || mark->time_ns < lane->seen_ns)
        return;
    lane->since_ns = lane->is_on ? lane->since_ns : mark->time_ns;
    lane->seen_ns = mark->time_ns;
    lane->is_on = true;
    if (mark->kind == MARK_OUT || (mark->kind == MARK_EXIT && !is_cpu))
        lane_leave(lane, mark->time_ns);
}

static int64_t *last_ns_of(struct evidence *evidence, int32_t event, int32_t tid)
{
    return &map_put(&evidence->last_ns, (uint64_t)event << 32 | (uint32_t)tid)->number;
}

static void restart_lanes(struct map *lanes, int64_t now_ns)
{
    map_each (entry, lanes) {
        struct lane *lane = entry->pointer;
        lane->on_ns = 0;
        lane->since_ns = lane->seen_ns = now_ns;
    }
}

/* System-wide, perf starts its dummy event, and so the switches, 50 ms or more before the rest. */
static void begin_sampling(struct evidence *evidence, int64_t now_ns)
{
    vec_each (layout, &evidence->header->layouts) {
        if (layout->is_dummy && evidence->by_cpu) {
            restart_lanes(&evidence->threads, now_ns);
            restart_lanes(&evidence->cpus, now_ns);
        }
    }
}

static void take_sample(struct evidence *evidence, const struct mark *mark)
{
    const struct perf_layout *layout = &evidence->header->layouts.items[mark->event];
    struct event_evidence *event = vec_at(&evidence->events, mark->event);
    double period = (double)mark->value;
    if (evidence->samples++ == 0)
        begin_sampling(evidence, mark->time_ns);
    event->received++;
    event->idle += mark->tid == 0;
    event->weight += period;
    if (layout->has_frequency && period * (double)layout->interval > 2 * FASTEST_HZ)
        event->runaway_weight += period;
    *last_ns_of(evidence, mark->event, mark->tid) = mark->time_ns;
}

/* Unless it is known that its target ran until `now_ns`, a throttle counts for a tick at most. */
static void end_throttle(struct evidence *evidence, uint64_t stream, int64_t now_ns, bool is_known)
{
    AUTO_FREE struct stop *stop = map_get(&evidence->throttled, stream);
    if (!stop)
        return;
    map_remove(&evidence->throttled, stream);
    int64_t length_ns = max64(0, now_ns - stop->since_ns);
    add_up(&evidence->events.items[stop->event].throttled_ns,
           (uint64_t)(is_known ? length_ns : min64(length_ns, LONGEST_TICK_NS)));
    *last_ns_of(evidence, stop->event, stop->tid) = now_ns;
}

/* The idle task's throttles cost no sample that was due. */
static void begin_throttle(struct evidence *evidence, const struct mark *mark)
{
    evidence->throttles++;
    if (mark->event < 0)
        return;
    end_throttle(evidence, mark->value, mark->time_ns, false);
    struct event_evidence *event = vec_at(&evidence->events, mark->event);
    event->throttles++;
    if (mark->tid == 0)
        return;
    int64_t pace_ns = mark->time_ns - *last_ns_of(evidence, mark->event, mark->tid);
    if (pace_ns > 0 && pace_ns < LONGEST_TICK_NS) {
        event->paces++;
        event->pace_ns += pace_ns;
    }
    struct stop *stop = NEW(struct stop);
    *stop = (struct stop){mark->time_ns, mark->event, mark->tid, mark->cpu};
    map_put(&evidence->throttled, mark->value)->pointer = stop;
}

/* A thread's event is let go when it is next switched in, and a CPU's costs nothing while the CPU
 * idles. A NULL `mark` is the end of the file. */
static void end_throttles_at(struct evidence *evidence, const struct mark *mark)
{
    VEC(uint64_t) streams = {0};
    map_each (entry, &evidence->throttled) {
        const struct stop *stop = entry->pointer;
        if (!mark || (evidence->by_cpu ? stop->cpu == mark->cpu : stop->tid == mark->tid))
            vec_push(&streams, entry->key);
    }
    vec_each (stream, &streams)
        end_throttle(evidence, *stream, mark ? mark->time_ns : evidence->end_ns,
                     mark && evidence->switches);
    vec_free(&streams);
}

static void note_lane(struct evidence *evidence, struct lane *lane, const struct mark *mark)
{
    const struct lane *parent =
        mark->kind == MARK_THREAD ? map_get(&evidence->threads, mark->value) : NULL;
    if (mark->kind == MARK_SAMPLE && mark->tid)
        ++*vec_at(&lane->received, mark->event);
    else if (mark->comm || parent)
        lane->comm = mark->comm ? mark->comm : parent->comm;
}

static void take_sign_of_life(struct evidence *evidence, const struct mark *mark)
{
    struct lane *thread = mark->tid ? lane_of(&evidence->threads, mark->tid) : NULL;
    if (thread)
        note_lane(evidence, thread, mark);
    if (!mark->time_ns || mark->kind == MARK_THREAD)
        return;
    struct lane *cpu = lane_of(&evidence->cpus, mark->cpu);
    if (cpu && mark->kind == MARK_SAMPLE)
        note_lane(evidence, cpu, mark);
    if (thread)
        lane_follow(thread, mark, false);
    if (cpu)
        lane_follow(cpu, mark, true);
    bool leaves = evidence->by_cpu ? mark->kind == MARK_IN && mark->tid == 0
                                   : mark->kind == MARK_OUT || mark->kind == MARK_EXIT;
    if (leaves && evidence->throttled.count)
        end_throttles_at(evidence, mark);
}

void evidence_take(void *user, const struct mark *mark)
{
    struct evidence *evidence = user;
    if (mark->time_ns) {
        evidence->start_ns = evidence->start_ns ? evidence->start_ns : mark->time_ns;
        evidence->end_ns = max64(evidence->end_ns, mark->time_ns);
    }
    evidence->records += mark->time_ns || mark->kind == MARK_SAMPLE;
    switch (mark->kind) {
    case MARK_SAMPLE:
        take_sample(evidence, mark);
        take_sign_of_life(evidence, mark);
        break;
    case MARK_THROTTLE:
        begin_throttle(evidence, mark);
        break;
    case MARK_UNTHROTTLE:
        end_throttle(evidence, mark->value, mark->time_ns, evidence->switches > 0);
        break;
    case MARK_LOST:
        add_up(&evidence->lost, mark->value);
        break;
    case MARK_LOST_IN_ALL:
        add_up(&evidence->lost_in_all, mark->value);
        if (mark->event >= 0)
            add_up(&vec_at(&evidence->events, mark->event)->lost_in_all, mark->value);
        break;
    case MARK_DROPPED:
        if (mark->event >= 0)
            add_up(&vec_at(&evidence->events, mark->event)->dropped, mark->value);
        break;
    case MARK_IN:
    case MARK_OUT:
        evidence->switches += mark->time_ns && (!mark->value || mark->cpu >= 0);
        evidence->by_cpu |= mark->value == 1;
        take_sign_of_life(evidence, mark);
        break;

    case MARK_EXEC:
    case MARK_EXIT:
    case MARK_THREAD:
        take_sign_of_life(evidence, mark);
        break;
    case MARK_OTHER:
        break;
    }
}

/* Returns their time on a CPU. */
static int64_t close_lanes(struct map *lanes)
{
    int64_t sum_ns = 0;
    map_each (entry, lanes) {
        struct lane *lane = entry->pointer;
        lane_leave(lane, lane->seen_ns);
        add_up(&sum_ns, (uint64_t)lane->on_ns);
    }
    return sum_ns;
}

void evidence_finish(struct evidence *evidence)
{
    end_throttles_at(evidence, NULL);
    int64_t threads_ns = close_lanes(&evidence->threads), cpus_ns = close_lanes(&evidence->cpus);
    evidence->on_cpu_ns = evidence->by_cpu ? cpus_ns : threads_ns;
}

static void free_lanes(struct map *lanes)
{
    map_each (entry, lanes) {
        struct lane *lane = entry->pointer;
        vec_free(&lane->received);
        free(lane);
    }
    map_free(lanes);
}

void evidence_free(struct evidence *evidence)
{
    vec_free(&evidence->events);
    free_lanes(&evidence->threads);
    free_lanes(&evidence->cpus);
    map_free(&evidence->throttled);
    map_free(&evidence->last_ns);
}
