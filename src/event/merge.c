#include "event/merge.h"

#include <string.h>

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

void merge_append(struct merge *merge, size_t lane, const struct event *event)
{
    struct merge_lane *to = open_lane(merge, lane);
    size_t at = to->events.count++;
    to->events.items[at] = *event;
    for (; at > to->taken && to->events.items[at - 1].time_ns > event->time_ns; at--)
        to->events.items[at - 1].time_ns = event->time_ns;
}

/* INT64_MAX if the lane is empty. */
static int64_t first_time_ns(const struct merge_lane *lane)
{
    return lane->taken < lane->events.count ? lane->events.items[lane->taken].time_ns : INT64_MAX;
}

static bool goes_first(struct merge_head a, struct merge_head b)
{
    return a.time_ns < b.time_ns || (a.time_ns == b.time_ns && a.lane < b.lane);
}

/* Puts `head` at `at`, or below it. */
static inline void sift_down(struct merge_head *heap, size_t count, size_t at,
                             struct merge_head head)
{
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && goes_first(heap[child + 1], heap[child]))
            child++;
        if (goes_first(head, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = head;
}

bool merge_take(struct merge *merge, int64_t limit_ns, event_list *out, size_t most)
{
    merge->heap.count = 0;
    vec_each (lane, &merge->lanes)
        if (first_time_ns(lane) < limit_ns)
            vec_push(&merge->heap, (struct merge_head){first_time_ns(lane), lane});
    struct merge_head *heap = merge->heap.items;
    size_t count = merge->heap.count;
    for (size_t i = count / 2; i-- > 0;)
        sift_down(heap, count, i, heap[i]);

    while (count && out->count < most) {
        struct merge_lane *lane = heap[0].lane;
        vec_push(out, lane->events.items[lane->taken++]);
        struct merge_head head = {first_time_ns(lane), lane};
        if (head.time_ns >= limit_ns)
            head = heap[--count];
        sift_down(heap, count, 0, head);
    }
    return count == 0;
}

void merge_free(struct merge *merge)
{
    vec_each (lane, &merge->lanes)
        vec_free(&lane->events);
    vec_free(&merge->lanes);
    vec_free(&merge->heap);
}
