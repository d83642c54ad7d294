#include "page/timeline_sums.h"

#include "base/map.h"
#include "base/util.h"

#define FEWEST_SLOTS 64
#define SLOTS_FOR_SUM 4

/* That of the entry's sum, or else a free one. */
static inline uint32_t *slot_of(const struct timeline_sums *sums,
                                const struct timeline_entry *entry)
{
    uint64_t key = map_pair((uint64_t)entry->time_ns << 32 | entry->state,
                            (uint64_t)entry->thread << 16 ^ (uint64_t)entry->cpu);
    size_t index = map_home(&(struct map){.capacity = sums->slots.count}, key);
    for (; sums->slots.items[index]; index = (index + 1) & (sums->slots.count - 1)) {
        const struct timeline_entry *sum = &sums->list.items[sums->slots.items[index] - 1];
        if (sum->thread == entry->thread && sum->state == entry->state && sum->cpu == entry->cpu &&
            sum->time_ns == entry->time_ns)
            break;
    }
    return &sums->slots.items[index];
}

static void free_slots(struct timeline_sums *sums, size_t count)
{
    sums->slots.count = 0;
    if (count)
        *vec_at(&sums->slots, count - 1) = 0;
}

void timeline_sums_add(struct timeline_sums *sums, const struct timeline_entry *entry)
{
    if (SLOTS_FOR_SUM * sums->list.count >= sums->slots.count) {
        free_slots(sums, sums->slots.count ? 2 * sums->slots.count : FEWEST_SLOTS);
        for (uint32_t i = 0; i < sums->list.count; i++)
            *slot_of(sums, &sums->list.items[i]) = i + 1;
    }
    uint32_t *slot = slot_of(sums, entry);
    if (*slot) {
        sums->list.items[*slot - 1].amount += entry->amount;
        sums->list.items[*slot - 1].waker = entry->waker;
    } else {
        vec_push(&sums->list, *entry);
        *slot = (uint32_t)sums->list.count;
    }
}

static int compare_sums(const void *left, const void *right)
{
    const struct timeline_entry *a = left, *b = right;
    if (a->thread != b->thread)
        return compare64(a->thread, b->thread);
    return a->cpu != b->cpu ? compare64(a->cpu, b->cpu) : compare64(a->state, b->state);
}

void timeline_sums_sort(struct timeline_sums *sums)
{
    vec_sort(&sums->list, compare_sums);
}

void timeline_sums_clear(struct timeline_sums *sums)
{
    sums->list.count = 0;
    free_slots(sums, sums->slots.count);
}

void timeline_sums_free(struct timeline_sums *sums)
{
    vec_free(&sums->list);
    vec_free(&sums->slots);
}
