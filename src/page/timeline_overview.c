#include "page/timeline_overview.h"

#include "base/util.h"

#define LEAST_STEP_NS (125 * US)
#define MOST_STEPS 4096
/* Longer steps cannot merge the sums of different threads, so they are not tried without end. */
#define LEAST_STEPS 128
#define MOST_SUMS 500000

static void add_sum(struct timeline_overview *overview, const struct timeline_entry *entry,
                    int64_t time_ns, int64_t amount)
{
    uint64_t key = map_pair(map_pair((uint64_t)time_ns, entry->state),
                            (uint64_t)entry->thread << 32 | (uint32_t)entry->cpu);
    size_t index = map_index(&overview->numbers, key, overview->sums.count);
    struct timeline_entry *sum = vec_at(&overview->sums, index);
    *sum = (struct timeline_entry){.time_ns = time_ns,
                                   .amount = sum->amount + amount,
                                   .state = entry->state,
                                   .thread = entry->thread,
                                   .waker = entry->waker, /* the last stands for all */
                                   .cpu = entry->cpu,
                                   .is_point = entry->is_point};
}

static void spread(struct timeline_overview *overview, const struct timeline_entry *entry)
{
    int64_t step_ns = overview->step_ns;
    int64_t at_ns = timeline_entry_start_ns(entry);
    if (entry->is_point)
        add_sum(overview, entry, at_ns - at_ns % step_ns, entry->amount);
    while (at_ns < entry->time_ns) {
        int64_t left_ns = entry->time_ns - at_ns;
        int64_t edge_ns = at_ns - at_ns % step_ns + step_ns;
        if (at_ns % step_ns == 0 && left_ns > step_ns)
            edge_ns = entry->time_ns - left_ns % step_ns;
        add_sum(overview, entry, edge_ns, min64(left_ns, edge_ns - at_ns));
        at_ns = edge_ns;
    }
}

static void double_step(struct timeline_overview *overview)
{
    struct timeline_overview finer = *overview;
    map_free(&finer.numbers);
    *overview = (struct timeline_overview){max64(LEAST_STEP_NS, 2 * finer.step_ns), finer.end_ns};
    vec_each (sum, &finer.sums)
        spread(overview, sum);
    vec_free(&finer.sums);
}

void timeline_overview_reach(struct timeline_overview *overview, int64_t end_ns)
{
    overview->end_ns = max64(overview->end_ns, end_ns);
    while (overview->step_ns <= overview->end_ns / MOST_STEPS ||
           (overview->sums.count > MOST_SUMS && overview->step_ns < overview->end_ns / LEAST_STEPS))
        double_step(overview);
}

void timeline_overview_add(struct timeline_overview *overview, const struct timeline_entry *entry)
{
    timeline_overview_reach(overview, entry->time_ns);
    spread(overview, entry);
}

static int compare_sums(const void *left, const void *right, void *step_ns)
{
    const struct timeline_entry *a = left;
    const struct timeline_entry *b = right;
    int64_t first_step = timeline_entry_start_ns(a) / *(int64_t *)step_ns;
    int64_t second_step = timeline_entry_start_ns(b) / *(int64_t *)step_ns;
    if (first_step != second_step)
        return compare64(first_step, second_step);
    if (a->thread != b->thread)
        return compare64(a->thread, b->thread);
    return a->cpu != b->cpu ? compare64(a->cpu, b->cpu) : compare64(a->state, b->state);
}

void timeline_overview_finish(struct timeline_overview *overview)
{
    map_free(&overview->numbers);
    if (overview->sums.count)
        qsort_r(overview->sums.items, overview->sums.count, sizeof(*overview->sums.items),
                compare_sums, &overview->step_ns);
}

void timeline_overview_free(struct timeline_overview *overview)
{
    vec_free(&overview->sums);
    map_free(&overview->numbers);
}
