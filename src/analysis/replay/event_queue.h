/* Numbers by their times, the earliest first: a binary heap. A zeroed one is empty. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "base/vec.h"

struct due {
    double time;
    uint32_t number;
};

typedef VEC(struct due) event_queue;

static inline double event_queue_first(const event_queue *queue)
{
    return queue->count ? queue->items[0].time : INFINITY;
}

static inline void event_queue_add(event_queue *queue, double time, uint32_t number)
{
    vec_reserve(queue, queue->count + 1);
    size_t at = queue->count++;
    for (; at && queue->items[(at - 1) / 2].time > time; at = (at - 1) / 2)
        queue->items[at] = queue->items[(at - 1) / 2];
    queue->items[at] = (struct due){time, number};
}

/* It must not be empty. */
static inline uint32_t event_queue_take(event_queue *queue)
{
    struct due *items = queue->items;
    uint32_t number = items[0].number;
    size_t count = --queue->count, at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && items[child + 1].time < items[child].time;
        if (items[child].time >= items[count].time)
            break;
        items[at] = items[child];
    }
    items[at] = items[count];
    return number;
}
