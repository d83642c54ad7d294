#include "analysis/profile/lanes.h"

#include "base/memory.h"

#define FIRST_STEP_NS (125 * MS)
#define MOST_TIMES 16
/* Beyond so many, a thread that ends with less time than this has no lane of its own. */
#define MANY_THREADS 10000
#define BRIEF_NS (100 * MS)

static struct lane *lane_of(struct map *lanes, int32_t id)
{
    struct map_entry *entry = map_put(lanes, (uint64_t)id);
    if (!entry->pointer)
        entry->pointer = NEW(struct lane);
    return entry->pointer;
}

static void double_step(struct lanes *lanes)
{
    for (size_t i = 1; i < lanes->times.count; i++) {
        struct lane *from = &lanes->times.items[i];
        for (size_t figure = 0; figure < from->figures.count; figure++)
            *vec_at(&lanes->times.items[i / 2].figures, figure) += from->figures.items[figure];
        vec_free(&from->figures);
    }
    lanes->times.count = (lanes->times.count + 1) / 2;
    lanes->step_ns *= 2;
}

static void add_over_time(struct lanes *lanes, const struct stretch *stretch, size_t figure,
                          double amount)
{
    int64_t from_ns = max64(0, stretch->start_ns - lanes->start_ns);
    int64_t length_ns = max64(1, stretch->end_ns - lanes->start_ns - from_ns);
    int64_t to_ns = from_ns + length_ns;
    lanes->step_ns = max64(lanes->step_ns, FIRST_STEP_NS);
    while ((to_ns - 1) / MOST_TIMES >= lanes->step_ns)
        double_step(lanes);
    for (int64_t index = from_ns / lanes->step_ns; from_ns < to_ns; index++) {
        int64_t edge_ns = min64(to_ns, (index + 1) * lanes->step_ns);
        struct lane *lane = vec_at(&lanes->times, index);
        *vec_at(&lane->figures, figure) += amount * ratio(edge_ns - from_ns, length_ns);
        from_ns = edge_ns;
    }
}

void lanes_add(struct lanes *lanes, const struct stretch *stretch, size_t figure, double amount)
{
    if (stretch->tid > 0)
        *vec_at(&lane_of(&lanes->threads, stretch->tid)->figures, figure) += amount;
    if (stretch->cpu >= 0)
        *vec_at(&lane_of(&lanes->cpus, stretch->cpu)->figures, figure) += amount;
    if (stretch->is_repeat)
        return;
    *vec_at(&lanes->all.figures, figure) += amount;
    add_over_time(lanes, stretch, figure, amount);
}

void lanes_reset(struct lanes *lanes, size_t figure)
{
    *vec_at(&lanes->all.figures, figure) = 0;
    vec_each (lane, &lanes->times)
        *vec_at(&lane->figures, figure) = 0;
    map_each (entry, &lanes->threads)
        *vec_at(&((struct lane *)entry->pointer)->figures, figure) = 0;
    map_each (entry, &lanes->cpus)
        *vec_at(&((struct lane *)entry->pointer)->figures, figure) = 0;
}

static void destroy_lane(struct lane *lane)
{
    vec_free(&lane->figures);
    free(lane);
}

void lanes_name(struct lanes *lanes, int32_t tid, const char *comm, bool has_ended)
{
    struct lane *lane = map_get(&lanes->threads, (uint64_t)tid);
    if (!lane)
        return;
    lane->comm = comm;
    if (has_ended && lanes->threads.count > MANY_THREADS &&
        lane_figure(lane, FIGURE_LEDGER_NS) < BRIEF_NS) {
        destroy_lane(lane);
        map_remove(&lanes->threads, (uint64_t)tid);
    }
}

void lanes_free(struct lanes *lanes)
{
    map_each (entry, &lanes->threads)
        destroy_lane(entry->pointer);
    map_each (entry, &lanes->cpus)
        destroy_lane(entry->pointer);
    vec_each (lane, &lanes->times)
        vec_free(&lane->figures);
    map_free(&lanes->threads);
    map_free(&lanes->cpus);
    vec_free(&lanes->times);
    vec_free(&lanes->all.figures);
}
