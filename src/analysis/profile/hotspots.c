#include "analysis/profile/hotspots.h"

#include <math.h>

#include "analysis/known_functions.h"
#include "analysis/waits/wait_classifier.h"
#include "event/event.h"

static void add_weight(struct samples *samples, uint64_t stack, int64_t weight)
{
    int64_t *sum = &map_put(&samples->weights, stack)->number;
    *sum = min64(EVENT_MAX_TIME_NS, *sum + weight);
    samples->weight += (double)weight;
}

void samples_add(struct samples *samples, const struct stack *stack, int64_t period)
{
    add_weight(samples, (uintptr_t)stack, max64(1, min64(period, EVENT_MAX_LOST)));
    samples->count++;
}

void samples_merge(struct samples *into, const struct samples *from)
{
    map_each (entry, &from->weights)
        add_weight(into, entry->key, entry->number);
    into->count += from->count;
}

void samples_take(struct samples *into, const struct samples *from, const struct map_entry *entry)
{
    add_weight(into, entry->key, entry->number);
    into->count += max64(1, llround((double)entry->number / from->weight * (double)from->count));
}

void samples_free(struct samples *samples)
{
    map_free(&samples->weights);
}

struct hotspot hotspot_of(const struct stack *stack, struct strpool *strings)
{
    const struct frame *leaf = stack_leaf(stack);
    struct function function = function_of(leaf, strings);
    struct hotspot spot = {function_name(&function)};
    const struct frame *own = stack_own_frame(stack);
    spot.caller = own && own != leaf ? own->symbol : NULL;
    return spot;
}

static double share_of(const struct samples *samples, double weight)
{
    return samples->weight > 0 ? weight / samples->weight : 0;
}

static int compare_spots(const void *left, const void *right)
{
    const struct hotspot *a = left, *b = right;
    return a->share != b->share ? compare_reals(b->share, a->share) : strcmp(a->symbol, b->symbol);
}

/* It sums whole weights, and divides last. A sum of shares would depend on the map's order. */
static struct hotspots rank(const struct samples *samples, struct strpool *strings,
                            struct hotspot (*spot_of)(const struct stack *stack,
                                                      struct strpool *strings))
{
    VEC(struct hotspot) spots = {0};
    struct map numbers = {0};
    struct hotspots hottest = {0};
    double system_weight = 0;
    map_each (entry, &samples->weights) {
        const struct stack *stack = samples_stack(entry);
        struct hotspot spot = spot_of(stack, strings);
        uint64_t key = map_pair((uintptr_t)spot.symbol, (uintptr_t)spot.caller);
        struct hotspot *sum = vec_at(&spots, map_index(&numbers, key, spots.count));
        int order = sum->stack
                        ? compare64(entry->number,
                                    map_find(&samples->weights, (uintptr_t)sum->stack)->number)
                        : 1;
        spot.stack =
            order > 0 || (order == 0 && stack_compare(stack, sum->stack) < 0) ? stack : sum->stack;
        spot.share = sum->share + (double)entry->number;
        *sum = spot;
        system_weight += stack->kernel_count ? (double)entry->number : 0;
    }
    hottest.system_share = share_of(samples, system_weight);
    vec_each (spot, &spots)
        spot->share = share_of(samples, spot->share);
    vec_sort(&spots, compare_spots);
    for (size_t i = 0; i < HOTSPOTS && i < spots.count; i++)
        hottest.spots[i] = spots.items[i];
    vec_free(&spots);
    map_free(&numbers);
    return hottest;
}

/* A run time spreads one job over many small functions, none of which the user can change. */
static struct hotspot users_spot_of(const struct stack *stack, struct strpool *strings)
{
    const char *function =
        known_is_run_times_work(stack) ? known_users_function(stack, NULL) : NULL;
    return function ? (struct hotspot){function} : hotspot_of(stack, strings);
}

struct hotspots hotspots_of(const struct samples *samples, struct strpool *strings)
{
    return rank(samples, strings, users_spot_of);
}

double samples_heap_share(const struct samples *samples)
{
    struct map meanings = {0};
    double weight = 0;
    map_each (entry, &samples->weights)
        if (known_is_allocating(samples_stack(entry)) ||
            known_sample(samples_stack(entry), &meanings) == MEANS_PAUSE)
            weight += (double)entry->number;
    map_free(&meanings);
    return share_of(samples, weight);
}

static struct hotspot caller_of(const struct stack *stack, struct strpool *strings)
{
    return (struct hotspot){known_users_function(stack, "")};
}

struct hotspots hotspots_of_callers(const struct samples *samples)
{
    return rank(samples, NULL, caller_of);
}
