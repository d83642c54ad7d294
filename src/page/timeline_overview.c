#include "page/timeline_overview.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/util.h"

#define LEAST_STEP_NS (125 * US)
#define MOST_STEPS 4096
/* Longer steps cannot merge the sums of different threads, so they are not tried without end. */
#define LEAST_STEPS 128
#define MOST_SUMS 500000
#define LEAST_MERGED_BYTES 65536

static int compare_sums(const void *left, const void *right)
{
    const struct timeline_entry *a = left, *b = right;
    if (a->thread != b->thread)
        return compare64(a->thread, b->thread);
    return a->cpu != b->cpu ? compare64(a->cpu, b->cpu) : compare64(a->state, b->state);
}

/* The last waker of those that are alike stands for all. */
static void merge(struct timeline_overview *overview, struct timeline_step *step, bool sorts)
{
    VEC(struct timeline_entry) sums = {0};
    struct map numbers = {0};
    struct timeline_entry entry;
    if (!sorts && step->packed.data.count == step->merged_bytes)
        return;
    for (struct timeline_position at = {0}; timeline_unpack(&step->packed, &at, &entry);) {
        uint64_t key = map_pair((uint64_t)entry.time_ns << 32 | entry.state,
                                (uint64_t)entry.thread << 32 | (uint32_t)entry.cpu);
        size_t index = map_index(&numbers, key, sums.count);
        struct timeline_entry *sum = vec_at(&sums, index);
        entry.amount += sum->amount;
        *sum = entry;
    }
    if (sorts)
        vec_sort(&sums, compare_sums);
    bytes *data = &step->packed.data;
    data->count = 0;
    step->packed.time_ns = 0;
    vec_each (sum, &sums)
        timeline_pack(&step->packed, sum);
    /* With room for the few that come late, which would otherwise double it. */
    data->capacity = data->count + data->count / 16;
    data->items = memory_resize(data->items, data->capacity, 1);
    overview->sums += sums.count - step->sums;
    *step = (struct timeline_step){step->packed, data->count, sums.count};
    vec_free(&sums);
    map_free(&numbers);
}

/* Little comes for a step once the one after the next has begun. */
static struct timeline_step *step_at(struct timeline_overview *overview, size_t number)
{
    while (number >= overview->steps.count) {
        if (overview->steps.count >= 2)
            merge(overview, &overview->steps.items[overview->steps.count - 2], false);
        vec_push(&overview->steps, (struct timeline_step){0});
    }
    return &overview->steps.items[number];
}

/* `first` and `last` are in steps: where it starts, and its own time. */
static void add_sum(struct timeline_overview *overview, struct timeline_entry entry, int64_t first,
                    int64_t last, int64_t amount)
{
    struct timeline_step *step = step_at(overview, (size_t)first);
    entry.time_ns = last - first;
    entry.amount = amount;
    entry.is_joined = false;
    timeline_pack(&step->packed, &entry);
    if (step->packed.data.count > 4 * step->merged_bytes + LEAST_MERGED_BYTES)
        merge(overview, step, false);
}

static void spread(struct timeline_overview *overview, const struct timeline_entry *entry)
{
    int64_t step_ns = overview->step_ns;
    int64_t at_ns = timeline_entry_start_ns(entry);
    int64_t first = at_ns / step_ns;
    if (entry->is_point)
        add_sum(overview, *entry, first, first, entry->amount);
    while (at_ns < entry->time_ns) {
        int64_t left_ns = entry->time_ns - at_ns;
        int64_t last =
            first + (at_ns == first * step_ns && left_ns > step_ns ? left_ns / step_ns : 1);
        add_sum(overview, *entry, first, last, min64(left_ns, last * step_ns - at_ns));
        first = last;
        at_ns = last * step_ns;
    }
}

bool timeline_overview_next(const struct timeline_overview *overview,
                            struct timeline_position *position, struct timeline_entry *entry)
{
    for (; position->step < overview->steps.count;
         *position = (struct timeline_position){.step = position->step + 1}) {
        if (timeline_unpack(&overview->steps.items[position->step].packed, position, entry)) {
            entry->time_ns = (entry->time_ns + (int64_t)position->step) * overview->step_ns;
            return true;
        }
    }
    return false;
}

static void double_step(struct timeline_overview *overview)
{
    struct timeline_overview finer = *overview;
    struct timeline_entry sum;
    size_t freed = 0;
    *overview = (struct timeline_overview){max64(LEAST_STEP_NS, 2 * finer.step_ns), finer.end_ns};
    for (struct timeline_position at = {0}; timeline_overview_next(&finer, &at, &sum);) {
        spread(overview, &sum);
        for (; freed < at.step; freed++)
            vec_free(&finer.steps.items[freed].packed.data);
    }
    timeline_overview_free(&finer);
}

void timeline_overview_reach(struct timeline_overview *overview, int64_t end_ns)
{
    overview->end_ns = max64(overview->end_ns, end_ns);
    while (overview->step_ns <= overview->end_ns / MOST_STEPS ||
           (overview->sums > MOST_SUMS && overview->step_ns < overview->end_ns / LEAST_STEPS))
        double_step(overview);
}

void timeline_overview_add(struct timeline_overview *overview, const struct timeline_entry *entry)
{
    timeline_overview_reach(overview, entry->time_ns);
    spread(overview, entry);
}

/* Only now is the number of sums exact, and it may ask for longer steps. */
void timeline_overview_finish(struct timeline_overview *overview)
{
    for (int64_t step_ns = 0; step_ns != overview->step_ns;) {
        step_ns = overview->step_ns;
        vec_each (step, &overview->steps)
            merge(overview, step, true);
        timeline_overview_reach(overview, overview->end_ns);
    }
}

void timeline_overview_free(struct timeline_overview *overview)
{
    vec_each (step, &overview->steps)
        vec_free(&step->packed.data);
    vec_free(&overview->steps);
}
