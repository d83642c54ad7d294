#include "event/merge.h"

#include <string.h>

#include "base/util.h"

#define NO_KEY UINT64_MAX
/* The CPU's own prefetcher follows only a few dozen lanes. */
#define PREFETCH_AHEAD 3

static struct merge_lane *make_room(struct merge *merge, size_t index)
{
    struct merge_lane *lane = vec_at(&merge->lanes, index);
    event_list *events = &lane->events;
    if (lane->taken && lane->taken * 2 >= events->count) {
        events->count -= lane->taken;
        memmove(events->items, events->items + lane->taken, events->count * sizeof(struct event));
        lane->taken = 0;
    }
    vec_reserve(events, events->count + 1);
    return lane;
}

/* The lane, with room for one more event. */
static inline struct merge_lane *open_lane(struct merge *merge, size_t index)
{
    struct merge_lane *lane = index < merge->lanes.count ? &merge->lanes.items[index] : NULL;
    return lane && lane->events.count < lane->events.capacity ? lane : make_room(merge, index);
}

void merge_add(struct merge *merge, size_t lane, const struct event *event)
{
    struct merge_lane *to = open_lane(merge, lane);
    size_t at = to->events.count++;
    for (; at > to->taken && to->events.items[at - 1].time_ns > event->time_ns; at--)
        to->events.items[at] = to->events.items[at - 1];
    to->events.items[at] = *event;
}

struct event *merge_extend(struct merge *merge, size_t lane, int64_t time_ns)
{
    struct merge_lane *to = open_lane(merge, lane);
    size_t at = to->events.count++;
    struct event *added = &to->events.items[at];
    for (; at > to->taken && to->events.items[at - 1].time_ns > time_ns; at--)
        to->events.items[at - 1].time_ns = time_ns;
    return added;
}

/* Returns the time of the first event of all. */
static int64_t list_due(struct merge *merge, int64_t limit_ns)
{
    int64_t first_ns = limit_ns;
    merge->due.count = 0;
    vec_each (lane, &merge->lanes) {
        const struct event *events = lane->events.items;
        if (lane->taken < lane->events.count && events[lane->taken].time_ns < limit_ns) {
            vec_push(&merge->due,
                     (struct merge_due){events + lane->taken, events + lane->events.count, lane});
            first_ns = min64(first_ns, events[lane->taken].time_ns);
        }
    }
    return first_ns;
}

/* A key is the time since `base_ns`, and under it the lane's place among those that are due. One
 * number decides a match without a branch, which among many lanes is a toss-up each time. */
struct keys {
    int64_t base_ns;
    uint64_t span_ns;
    unsigned place_bits;
};

static inline uint64_t key_of(struct keys keys, const struct event *event, size_t place)
{
    uint64_t since_ns = (uint64_t)event->time_ns - (uint64_t)keys.base_ns;
    return since_ns < keys.span_ns ? since_ns << keys.place_bits | place : NO_KEY;
}

static inline uint64_t winner(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Takes events from `base_ns` on, as far as keys reach: for a million lanes, that is hours. */
static void play(struct merge *merge, int64_t base_ns, int64_t limit_ns, event_list *out,
                 size_t most)
{
    size_t count = merge->due.count;
    struct merge_due *due = merge->due.items;
    unsigned bits = 64 - (unsigned)__builtin_clzll(count);
    const struct keys keys = {base_ns,
                              winner((uint64_t)limit_ns - (uint64_t)base_ns, NO_KEY >> bits), bits};
    vec_reserve(&merge->tree, 2 * count);
    uint64_t *tree = merge->tree.items;
    for (size_t node = 2 * count - 1; node; node--)
        tree[node] = node >= count ? key_of(keys, due[node - count].next, node - count)
                                   : winner(tree[2 * node], tree[2 * node + 1]);

    size_t left = 0;
    vec_each (lane, &merge->due)
        left += (size_t)(lane->end - lane->next);
    vec_reserve(out, out->count + left < most ? out->count + left : most);
    struct event *to = out->items + out->count;
    size_t room = most - out->count;
    for (uint64_t key = tree[1]; key != NO_KEY && room; room--) {
        size_t place = (size_t)(key & ((UINT64_C(1) << bits) - 1));
        const struct event *event = due[place].next, *end = due[place].end;
        key = event + 1 < end ? key_of(keys, event + 1, place) : NO_KEY;
        if (end - event > PREFETCH_AHEAD)
            __builtin_prefetch(event + PREFETCH_AHEAD);
        *to++ = *event;
        due[place].next = event + 1;
        for (size_t node = count + place; node > 1; node /= 2) {
            tree[node] = key;
            key = winner(key, tree[node ^ 1]);
        }
    }
    out->count = (size_t)(to - out->items);
    vec_each (rest, &merge->due)
        rest->lane->taken = (size_t)(rest->next - rest->lane->events.items);
}

bool merge_take(struct merge *merge, int64_t limit_ns, event_list *out, size_t most)
{
    for (;;) {
        int64_t base_ns = list_due(merge, limit_ns);
        if (!merge->due.count || out->count >= most)
            return !merge->due.count;
        play(merge, base_ns, limit_ns, out, most);
    }
}

void merge_free(struct merge *merge)
{
    vec_each (lane, &merge->lanes)
        vec_free(&lane->events);
    vec_free(&merge->lanes);
    vec_free(&merge->due);
    vec_free(&merge->tree);
}
