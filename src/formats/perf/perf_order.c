#include "formats/perf/perf_order.h"

#include <linux/perf_event.h>

#include "base/memory.h"
#include "formats/perf/perf_features.h"

#define SLACK_NS MS
/* An event gets its time before its place in the ring, and an interrupt can come between. */
#define LONGEST_INTERRUPTION_NS (100 * MS)
#define WITH_INTERRUPTS_OFF \
    (1 << TRACEPOINT_SWITCH | 1 << TRACEPOINT_WAKING | 1 << TRACEPOINT_WAKEUP | \
     1 << TRACEPOINT_WAKEUP_NEW | 1 << TRACEPOINT_MIGRATE)
/* Two events this close are not both damaged. */
#define COMPANY_NS SECOND
#define EDGE_RECORDS 2
/* Between the clocks of two CPUs, and from taking a time to writing it. */
#define ROUND_SLACK_NS (20 * MS)

static bool is_timed(const struct waiting *waiting)
{
    return !waiting->deferred || waiting->deferred->has_time;
}

static bool is_tracepoint(const struct waiting *waiting)
{
    return !waiting->deferred || waiting->deferred->is_tracepoint;
}

static void hold_loss(struct perf_order *order, int64_t cpu, int64_t time_ns, int64_t count)
{
    struct waiting *loss = perf_backlog_vacancy(order->backlog);
    *loss = (struct waiting){.kind = TRACEPOINT_LOSS, .number = count};
    perf_backlog_hold(order->backlog, loss, max64(time_ns, order->released_ns), cpu);
    perf_backlog_close_run(order->backlog);
    order->backlog->fresh.count--;
}

/* It keeps its place in its run, as a record of no type. */
static void drop(struct perf_order *order, struct waiting *waiting)
{
    const struct input *input = &order->stream->part.input;
    free(waiting->deferred);
    waiting->deferred = NEW(struct deferred);
    time_check_warn(order->stream->header.source, input->name, "before byte",
                    (int64_t)input->offset);
}

static void condemn(struct perf_order *order, struct perf_cpu_order *cpu, struct waiting *waiting,
                    int64_t believed_ns)
{
    drop(order, waiting);
    if (believed_ns)
        hold_loss(order, cpu - order->cpus.items, believed_ns, 1);
    else
        order->unplaced++;
}

/* Those that have their witnesses, or cannot wait for them. */
static void judge_suspects(struct perf_order *order, struct perf_cpu_order *cpu, int64_t limit_ns)
{
    struct perf_suspect *suspects = cpu->suspects.items;
    size_t count = cpu->suspects.count, due = count, judged = 0;
    while (due && suspects[due - 1].time_ns >= limit_ns)
        due--;
    cpu->check.slack_ns = SLACK_NS;
    for (; judged < due || count - judged > time_check_wants(&cpu->check); judged++) {
        const struct perf_suspect *suspect = &suspects[judged];
        if (time_check_passes(&cpu->check, suspect->time_ns))
            continue;
        int64_t ahead_ns[TIME_CHECK_MOST_AHEAD];
        size_t ahead = 0;
        for (; ahead < time_check_wants(&cpu->check) && judged + 1 + ahead < count; ahead++)
            ahead_ns[ahead] = suspect[1 + ahead].time_ns;
        enum time_verdict verdict =
            time_check_judge(&cpu->check, suspect->time_ns, ahead_ns, ahead, false);
        if (verdict == TIME_BELIEVED || !is_timed(suspect->waiting))
            continue;
        condemn(order, cpu, suspect->waiting, cpu->check.newest_ns);
        if (verdict == TIME_GOES_BACK)
            cpu->check = (struct time_check){SLACK_NS};
    }
    if (judged)
        memmove(suspects, suspects + judged, (cpu->suspects.count -= judged) * sizeof(*suspects));
    cpu->carried = cpu->suspects.count;
}

/* Other records may come from elsewhere than the CPU's ring, and the hardware's samples late. */
static void take_tracepoint(struct perf_order *order, int64_t number, struct waiting *waiting)
{
    struct perf_cpu_order *cpu = vec_at(&order->cpus, number);
    int64_t back_ns = cpu->last_ns - waiting->time_ns;
    cpu->last_ns = waiting->time_ns;
    cpu->is_seen = true;
    if (!order->stream->header.has_unordered_cpus &&
        (back_ns <= 0 || back_ns > LONGEST_INTERRUPTION_NS ||
         WITH_INTERRUPTS_OFF >> waiting->kind & 1))
        vec_push(&cpu->suspects, (struct perf_suspect){waiting, waiting->time_ns});
}

static void take_time(struct perf_order *order, int64_t cpu, struct waiting *waiting)
{
    int64_t *recent_ns = order->recent_ns;
    int64_t median_ns = max64(min64(recent_ns[0], recent_ns[1]),
                              min64(max64(recent_ns[0], recent_ns[1]), waiting->time_ns));
    if (recent_ns[0]) {
        order->oldest_ns = order->oldest_ns ? min64(order->oldest_ns, median_ns) : median_ns;
        order->newest_ns = max64(order->newest_ns, median_ns);
        order->reached_ns = max64(order->reached_ns, min64(median_ns, waiting->time_ns));
    }
    recent_ns[0] = recent_ns[1];
    recent_ns[1] = waiting->time_ns;
}

/* The first few and the last few of those that are `wanted`. */
static inline void take_edges(struct perf_order *order, const struct perf_run *run,
                              bool (*wanted)(const struct waiting *),
                              void (*take)(struct perf_order *, int64_t, struct waiting *))
{
    struct waiting *next = run->first, *tail = run->end;
    for (int taken = 0; taken < EDGE_RECORDS && next < run->end; next++) {
        taken += wanted(next);
        if (wanted(next))
            take(order, perf_run_cpu(run), next);
    }
    for (int found = 0; found < EDGE_RECORDS && tail > next;)
        found += wanted(--tail);
    for (; tail < run->end; tail++)
        if (wanted(tail))
            take(order, perf_run_cpu(run), tail);
}

/* The time of the one before the suspect at `index`, or 0. */
static int64_t time_before(const struct perf_cpu_order *cpu, size_t index)
{
    return index ? cpu->suspects.items[index - 1].time_ns : cpu->check.newest_ns;
}

static void condemn_at(struct perf_order *order, struct perf_cpu_order *cpu, size_t index)
{
    struct perf_suspect *suspect = &cpu->suspects.items[index];
    condemn(order, cpu, suspect->waiting, time_before(cpu, index));
    memmove(suspect, suspect + 1, (--cpu->suspects.count - index) * sizeof(*suspect));
    cpu->carried -= index < cpu->carried;
}

/* On a quiet CPU a time can be far off and still in order. But perf empties the rings from the
 * lowest CPU up, so all that one had in a round is older than what those above it have in the next.
 * Only an event that breaks this alone is blamed, and only on the word of two. */
static void check_against_rounds(struct perf_order *order)
{
    int64_t soonest_ns = EVENT_MAX_TIME_NS, latest_ns = 0;
    for (size_t i = order->cpus.count; i-- > 0;) {
        struct perf_cpu_order *cpu = &order->cpus.items[i];
        size_t carried = cpu->carried;
        if (cpu->suspects.count >= carried + 2)
            soonest_ns = min64(soonest_ns,
                               max64(time_before(cpu, carried + 1), time_before(cpu, carried + 2)));
        if (carried && time_before(cpu, carried) > soonest_ns + ROUND_SLACK_NS &&
            time_before(cpu, carried - 1) <= soonest_ns)
            condemn_at(order, cpu, carried - 1);
    }
    vec_each (cpu, &order->cpus) {
        size_t carried = cpu->carried;
        if (carried)
            latest_ns =
                max64(latest_ns, min64(time_before(cpu, carried), time_before(cpu, carried - 1)));
        if (cpu->suspects.count >= carried + 2 &&
            time_before(cpu, carried + 1) < latest_ns - ROUND_SLACK_NS &&
            time_before(cpu, carried + 2) >= latest_ns)
            condemn_at(order, cpu, carried);
    }
}

void perf_order_take_round(struct perf_order *order)
{
    perf_backlog_close_run(order->backlog);
    order->reached_ns = 0;
    vec_each (run, &order->backlog->fresh) {
        order->count += run->end - run->first;
        take_edges(order, run, is_timed, take_time);
        take_edges(order, run, is_tracepoint, take_tracepoint);
    }
    order->backlog->fresh.count = 0;
    /* With -z, the end of a ring may be written only in the next round. */
    const struct perf_stream *stream = order->stream;
    if (stream->header.ring_cpus.count && !stream->part.zstd && !stream->others.count)
        check_against_rounds(order);
}

static int compare_suspects(const void *left, const void *right)
{
    return compare64(((const struct perf_suspect *)left)->time_ns,
                     ((const struct perf_suspect *)right)->time_ns);
}

/* An event at an end of the trace has no neighbour beyond it. `sign` is -1 for the start, whose
 * times are negated, so that later means further out. */
static void drop_strays(struct perf_order *order, int sign)
{
    const struct perf_header *header = &order->stream->header;
    int64_t edge_ns = sign > 0 ? order->newest_ns : -order->oldest_ns;
    int64_t told_ns = sign > 0 ? header->last_sample_ns : -header->first_sample_ns;
    /* A profile of a program that sleeps has no pace. */
    int64_t count = order->cpus.count ? order->count : 2;
    /* perf itself runs at both ends, and it takes more than one event to show that. */
    bool has_recorder = perf_features_traces_all(header) &&
                        (sign < 0 || !(order->stream->is_cut || order->stream->is_unflushed));
    VEC(struct perf_suspect) outer = {0};
    vec_each (run, &order->backlog->heap) {
        struct waiting *waiting = sign > 0 ? run->end - 1 : run->first;
        for (; waiting >= run->first && waiting < run->end && sign * waiting->time_ns > edge_ns;
             waiting -= sign)
            if (is_timed(waiting))
                vec_push(&outer, (struct perf_suspect){waiting, sign * waiting->time_ns});
    }
    vec_sort(&outer, compare_suspects);
    vec_each (suspect, &outer) {
        const struct deferred *deferred = suspect->waiting->deferred;
        bool is_sample = deferred ? deferred->record.type == PERF_RECORD_SAMPLE
                                  : suspect->waiting->kind != TRACEPOINT_LOSS;
        int64_t gap_ns = suspect->time_ns - edge_ns;
        int64_t next_ns = suspect + 1 < outer.items + outer.count
                              ? suspect[1].time_ns - suspect->time_ns
                              : INT64_MAX;
        bool is_past_told = told_ns && !header->has_unordered_cpus && edge_ns <= told_ns &&
                            suspect->time_ns - told_ns > SLACK_NS;
        bool lacks_recorder = has_recorder && min64(gap_ns, next_ns) > ROUND_SLACK_NS;
        if ((is_sample && (is_past_told || lacks_recorder)) ||
            (next_ns > COMPANY_NS &&
             time_is_stray(gap_ns, order->newest_ns - order->oldest_ns, count))) {
            drop(order, suspect->waiting);
            order->unplaced++;
        } else {
            edge_ns = suspect->time_ns;
        }
    }
    vec_free(&outer);
}

void perf_order_settle(struct perf_order *order, int64_t limit_ns)
{
    vec_each (cpu, &order->cpus)
        judge_suspects(order, cpu, limit_ns);
    if (order->oldest_ns && !order->has_started && limit_ns)
        drop_strays(order, -1);
    if (order->newest_ns && limit_ns == INT64_MAX)
        drop_strays(order, 1);
    order->has_started |= limit_ns > 0;
}

void perf_order_end_early(struct perf_order *order)
{
    map_each (entry, &order->stream->header.ring_cpus)
        (void)vec_at(&order->cpus, entry->key);
    vec_each (cpu, &order->cpus)
        cpu->last_ns = 0;
    int64_t first_ns = INT64_MAX;
    vec_each (run, &order->backlog->heap) {
        int64_t last_ns = 0;
        for (const struct waiting *waiting = run->first; waiting < run->end; waiting++) {
            if (is_tracepoint(waiting)) {
                last_ns = waiting->time_ns;
                first_ns = min64(first_ns, waiting->time_ns);
            }
        }
        struct perf_cpu_order *cpu = vec_at(&order->cpus, perf_run_cpu(run));
        if (cpu)
            cpu->last_ns = max64(cpu->last_ns, last_ns);
    }
    /* A loss that came before the first event would not be in the window. */
    int64_t soonest_ns = first_ns == INT64_MAX ? 0 : first_ns + 1;
    vec_each (cpu, &order->cpus) {
        int64_t number = cpu - order->cpus.items;
        if (cpu->last_ns || cpu->is_seen ||
            map_find(&order->stream->header.ring_cpus, (uint64_t)number))
            hold_loss(order, number, cpu->last_ns ? cpu->last_ns : soonest_ns, 0);
    }
}

void perf_order_free(struct perf_order *order)
{
    vec_each (cpu, &order->cpus)
        vec_free(&cpu->suspects);
    vec_free(&order->cpus);
}
