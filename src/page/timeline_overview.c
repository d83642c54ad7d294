#include "page/timeline_overview.h"

#include "base/util.h"

#define LEAST_STEP_NS (125 * US)
#define MOST_STEPS 4096
/* Longer steps cannot merge the sums of different threads, so they are not tried without end. */
#define LEAST_STEPS 128
#define MOST_SUMS 500000
#define LEAST_MERGED_BYTES 65536
/* Every step may have this much in memory. */
#define LATE_CHUNK_BYTES 128
#define CHUNK_BYTES (16 << 10)

static void unpack_step(struct timeline_overview *overview, size_t number,
                        struct timeline_sums *sums)
{
    const struct timeline_step *step = vec_at(&overview->steps, number);
    struct timeline_entry entry;
    for (struct timeline_position at = {0};
         timeline_unpack(&overview->store, &step->packed, &at, &entry);)
        timeline_sums_add(sums, &entry);
}

/* They take the place of what it had. */
static void pack_step(struct timeline_overview *overview, size_t number, struct timeline_sums *sums)
{
    struct timeline_step *step = &overview->steps.items[number];
    overview->sums += sums->list.count - step->sums;
    vec_free(&step->packed.list.unsaved);
    *step = (struct timeline_step){.sums = sums->list.count};
    vec_each (sum, &sums->list)
        step->merged_bytes += timeline_pack(&overview->store, &step->packed, sum, CHUNK_BYTES);
    paged_list_save(&overview->store, &step->packed.list);
    vec_free(&step->packed.list.unsaved);
    timeline_sums_clear(sums);
}

static void close_step(struct timeline_overview *overview, struct timeline_open_step *open)
{
    if (open->is_open)
        pack_step(overview, open->number, &open->sums);
    open->is_open = false;
}

void timeline_overview_close_steps(struct timeline_overview *overview)
{
    for (size_t i = 0; i < COUNT_OF(overview->open); i++)
        close_step(overview, &overview->open[i]);
}

/* Little comes for a step once the one after the next has begun. */
static void advance(struct timeline_overview *overview, int64_t time_ns)
{
    size_t number = (size_t)(time_ns / overview->step_ns);
    struct timeline_open_step *open = &overview->open[number % COUNT_OF(overview->open)];
    if (open->is_open && open->number >= number)
        return;
    close_step(overview, open);
    open->is_open = true;
    open->number = number;
    unpack_step(overview, number, &open->sums);
}

static void add_late(struct timeline_overview *overview, size_t number,
                     const struct timeline_entry *entry)
{
    struct timeline_step *step = vec_at(&overview->steps, number);
    step->late_bytes += timeline_pack(&overview->store, &step->packed, entry, LATE_CHUNK_BYTES);
    if (step->late_bytes <= 3 * step->merged_bytes + LEAST_MERGED_BYTES)
        return;
    struct timeline_sums sums = {0};
    unpack_step(overview, number, &sums);
    pack_step(overview, number, &sums);
    timeline_sums_free(&sums);
}

/* `first` and `last` are in steps: where it starts, and its own time. */
static void add_sum(struct timeline_overview *overview, struct timeline_entry entry, int64_t first,
                    int64_t last, int64_t amount)
{
    size_t number = (size_t)first;
    struct timeline_open_step *open = &overview->open[number % COUNT_OF(overview->open)];
    entry.time_ns = last - first;
    entry.amount = amount;
    entry.is_joined = false;
    if (open->is_open && open->number == number)
        timeline_sums_add(&open->sums, &entry);
    else
        add_late(overview, number, &entry);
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

bool timeline_overview_next(struct timeline_overview *overview, struct timeline_position *position,
                            struct timeline_entry *entry)
{
    for (; position->step < overview->steps.count; position->step++) {
        if (timeline_unpack(&overview->store, &overview->steps.items[position->step].packed,
                            position, entry)) {
            entry->time_ns = (entry->time_ns + (int64_t)position->step) * overview->step_ns;
            return true;
        }
    }
    return false;
}

static void double_step(struct timeline_overview *overview)
{
    timeline_overview_close_steps(overview);
    struct timeline_overview finer = *overview;
    struct timeline_entry sum;
    *overview = TIMELINE_OVERVIEW;
    overview->step_ns = max64(LEAST_STEP_NS, 2 * finer.step_ns);
    overview->end_ns = finer.end_ns;
    for (size_t i = 0; i < COUNT_OF(finer.open); i++)
        timeline_sums_free(&finer.open[i].sums);
    for (struct timeline_position at = {0}; timeline_overview_next(&finer, &at, &sum);) {
        advance(overview, (int64_t)at.step * finer.step_ns);
        spread(overview, &sum);
    }
    timeline_overview_close_steps(overview);
    timeline_overview_free(&finer);
}

static bool may_double(const struct timeline_overview *overview)
{
    return overview->step_ns < overview->end_ns / LEAST_STEPS;
}

void timeline_overview_reach(struct timeline_overview *overview, int64_t end_ns)
{
    overview->end_ns = max64(overview->end_ns, end_ns);
    while (overview->step_ns <= overview->end_ns / MOST_STEPS ||
           (overview->sums > MOST_SUMS && may_double(overview)))
        double_step(overview);
}

void timeline_overview_add(struct timeline_overview *overview, const struct timeline_entry *entry)
{
    timeline_overview_reach(overview, entry->time_ns);
    advance(overview, entry->time_ns);
    spread(overview, entry);
}

/* Unless it sorts, only those that have late entries. */
static void merge_steps(struct timeline_overview *overview, bool sorts)
{
    struct timeline_sums *sums = &overview->open[0].sums;
    timeline_overview_close_steps(overview);
    for (size_t number = 0; number < overview->steps.count; number++) {
        if (!sorts && !overview->steps.items[number].late_bytes)
            continue;
        unpack_step(overview, number, sums);
        if (sorts)
            timeline_sums_sort(sums);
        pack_step(overview, number, sums);
    }
}

/* Only now can the number of sums be made exact, and it may ask for longer steps. */
void timeline_overview_finish(struct timeline_overview *overview)
{
    for (int64_t step_ns = 0; step_ns != overview->step_ns && may_double(overview);) {
        step_ns = overview->step_ns;
        merge_steps(overview, false);
        timeline_overview_reach(overview, overview->end_ns);
    }
    merge_steps(overview, true);
}

void timeline_overview_free(struct timeline_overview *overview)
{
    vec_each (step, &overview->steps)
        vec_free(&step->packed.list.unsaved);
    vec_free(&overview->steps);
    for (size_t i = 0; i < COUNT_OF(overview->open); i++)
        timeline_sums_free(&overview->open[i].sums);
    paged_free(&overview->store);
}
