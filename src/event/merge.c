#include "event/merge.h"

#include <string.h>

/* The lane, with room for one more event. */
static struct merge_lane *open_lane(struct merge *merge, size_t index)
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

void merge_add(struct merge *merge, size_t lane, const struct event *event)
{
    struct merge_lane *to = open_lane(merge, lane);
    size_t at = to->events.count++;
    for (; at > to->taken && to->events.items[at - 1].time_ns > event->time_ns; at--)
        to->events.items[at] = to->events.items[at - 1];
    to->events.items[at] = *event;
}

void merge_append(struct merge *merge, size_t lane, const struct event *event)
{
    struct merge_lane *to = open_lane(merge, lane);
    size_t at = to->events.count++;
    to->events.items[at] = *event;
    for (; at > to->taken && to->events.items[at - 1].time_ns > event->time_ns; at--)
        to->events.items[at - 1].time_ns = event->time_ns;
}

static const struct event *head(const struct merge *merge, uint32_t lane)
{
    return &merge->lanes.items[lane].events.items[merge->lanes.items[lane].taken];
}

static bool is_due(const struct merge *merge, uint32_t lane, int64_t limit_ns)
{
    const struct merge_lane *from = &merge->lanes.items[lane];
    return from->taken < from->events.count && head(merge, lane)->time_ns < limit_ns;
}

static bool goes_first(const struct merge *merge, uint32_t a, uint32_t b)
{
    int64_t a_ns = head(merge, a)->time_ns;
    int64_t b_ns = head(merge, b)->time_ns;
    return a_ns < b_ns || (a_ns == b_ns && a < b);
}

static void sift_down(struct merge *merge, size_t at)
{
    uint32_t *heap = merge->heap.items;
    for (size_t child = 2 * at + 1; child < merge->heap.count; at = child, child = 2 * at + 1) {
        if (child + 1 < merge->heap.count && goes_first(merge, heap[child + 1], heap[child]))
            child++;
        if (goes_first(merge, heap[at], heap[child]))
            return;
        uint32_t lane = heap[at];
        heap[at] = heap[child];
        heap[child] = lane;
    }
}

bool merge_take(struct merge *merge, int64_t limit_ns, event_list *out, size_t most)
{
    merge->heap.count = 0;
    for (uint32_t lane = 0; lane < merge->lanes.count; lane++)
        if (is_due(merge, lane, limit_ns))
            vec_push(&merge->heap, lane);
    for (size_t i = merge->heap.count / 2; i-- > 0;)
        sift_down(merge, i);

    while (merge->heap.count && out->count < most) {
        uint32_t lane = merge->heap.items[0];
        vec_push(out, *head(merge, lane));
        merge->lanes.items[lane].taken++;
        if (!is_due(merge, lane, limit_ns))
            merge->heap.items[0] = merge->heap.items[--merge->heap.count];
        sift_down(merge, 0);
    }
    return merge->heap.count == 0;
}

void merge_free(struct merge *merge)
{
    vec_each (lane, &merge->lanes)
        vec_free(&lane->events);
    vec_free(&merge->lanes);
    vec_free(&merge->heap);
}
