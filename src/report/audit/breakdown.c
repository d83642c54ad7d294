#include "report/audit/breakdown.h"

#define ROW struct audit_part
#define ID(key_, heading_, help_) \
    { \
        .key = (key_), .heading = (heading_), .offset = offsetof(ROW, id), .help = (help_) \
    }
#define FIGURES \
    COLUMN(on_cpu_ns, "ON-CPU-MS", COLUMN_MS, "its time on a CPU"), \
        COLUMN(expected, "DUE", COLUMN_NUMBER, "samples due in that time"), \
        COLUMN(received, "RECEIVED", COLUMN_NUMBER, "samples that came"), \
        COLUMN(throttled, "THROTTLED", COLUMN_NUMBER, "its part of the event's"), \
        COLUMN(lost, "LOST", COLUMN_NUMBER, "the same; null where a loss cannot be placed"), \
        COLUMN(excluded, NULL, COLUMN_NUMBER, "the same"), \
        COLUMN(unexplained, "UNEXPLAINED", COLUMN_NUMBER, "the rest, multiplexing included")

const struct column breakdown_thread_columns[] = {
    ID("tid", "TID", "the thread"),
    COLUMN(comm, "COMM", COLUMN_TEXT, "its last name"),
    FIGURES,
    {0},
};

const struct column breakdown_cpu_columns[] = {ID("cpu", "CPU", "the CPU"), FIGURES, {0}};

const struct column breakdown_interval_columns[] = {
    ID("start_ns", NULL, "its start; it ends where the next starts"),
    {.heading = "FROM-MS",
     .type = COLUMN_MS,
     .offset = offsetof(ROW, offset_ns),
     .help = "since the first"},
    FIGURES,
    {0},
};

typedef VEC(struct audit_part) part_list;

static int by_shortfall(const void *a, const void *b)
{
    const struct audit_part *left = a, *right = b;
    int order = compare64(or_zero(right->expected) - right->received,
                          or_zero(left->expected) - left->received);
    return order ? order : compare64(left->id, right->id);
}

/* The lane's part of `whole`, by one of its figures. */
static int64_t share_out(const struct audit *audit, const struct lane *lane, size_t figure,
                         int64_t whole)
{
    double all = lane_figure(&audit->evidence.lanes.all, figure);
    if (whole == 0 || whole == NO_VALUE)
        return whole;
    return all > 0 ? samples_rounded((double)whole * lane_figure(lane, figure) / all) : NO_VALUE;
}

/* -1 if unknown. */
static double due_in(const struct audit *audit, const struct audit_event *event,
                     const struct lane *lane)
{
    double hz = sampled_steady_hz(event->sampled);
    size_t figure = audit->evidence.is_ours ? FIGURE_DUE : audit->time_figure;
    double all = lane_figure(&audit->evidence.lanes.all, figure);
    if (!audit->has_lane_time || event->expected == NO_VALUE ||
        !sampled_follows_time(event->sampled))
        return -1;
    if (hz > 0 && !audit->evidence.is_ours)
        return lane_figure(lane, figure) / (double)SECOND * hz;
    if (audit->evidence.is_ours && !event->is_counted)
        return lane_figure(lane, figure);
    return all > 0 ? (double)(event->expected - event->idle) * lane_figure(lane, figure) / all : 0;
}

static struct audit_part part_of(const struct audit *audit, const struct audit_event *event,
                                 const struct lane *lane, bool has_losses)
{
    double on_cpu_ns = lane_figure(lane, audit->time_figure), due = due_in(audit, event, lane);
    struct audit_part part = {
        .comm = lane->comm,
        .on_cpu_ns = audit->has_lane_time ? time_rounded(on_cpu_ns) : NO_VALUE,
        .expected = due < 0 ? NO_VALUE : samples_rounded(due),
        .rounded_off = due < 0 || due > MOST_SAMPLES ? 0 : due - (double)samples_rounded(due),
        .received = samples_rounded(lane_figure(lane, figure_of(FIGURE_RECEIVED, event->index))),
        .throttled =
            share_out(audit, lane, figure_of(FIGURE_THROTTLED_NS, event->index), event->throttled),
        .lost = has_losses || !event->lost ? share_out(audit, lane, FIGURE_LOSS, event->lost)
                                           : NO_VALUE,
        .excluded = share_out(audit, lane, FIGURE_EXCLUDED, event->excluded),
        .unexplained = NO_VALUE,
    };
    if (part.expected != NO_VALUE && part.lost != NO_VALUE)
        part.unexplained = part.expected - part.received - or_zero(part.throttled) - part.lost -
                           or_zero(part.excluded);
    return part;
}

static part_list by_id(const struct audit *audit, const struct audit_event *event,
                       const struct map *lanes, bool has_losses)
{
    part_list parts = {0};
    map_each (entry, lanes) {
        struct audit_part part = part_of(audit, event, entry->pointer, has_losses);
        part.id = (int64_t)entry->key;
        if (part.received || part.on_cpu_ns > 0)
            vec_push(&parts, part);
    }
    vec_sort(&parts, by_shortfall);
    return parts;
}

void breakdown_add(const struct audit *audit, struct audit_event *event)
{
    const struct lanes *lanes = &audit->evidence.lanes;
    /* A record of a loss names whoever ran when it ended. */
    part_list threads = by_id(audit, event, &lanes->threads, audit->evidence.is_ours);
    part_list cpus = by_id(audit, event, &lanes->cpus, true), intervals = {0};
    for (size_t i = 0; audit->evidence.end_ns && i < lanes->times.count; i++) {
        struct audit_part part = part_of(audit, event, &lanes->times.items[i], true);
        part.offset_ns = (int64_t)i * lanes->step_ns;
        part.id = lanes->start_ns + part.offset_ns;
        vec_push(&intervals, part);
    }
    event->threads = TABLE("threads", breakdown_thread_columns, &threads);
    event->cpus = TABLE("cpus", breakdown_cpu_columns, &cpus);
    event->intervals = TABLE("intervals", breakdown_interval_columns, &intervals);
}

void breakdown_free(struct audit_event *event)
{
    free((void *)event->threads.rows);
    free((void *)event->cpus.rows);
    free((void *)event->intervals.rows);
}
