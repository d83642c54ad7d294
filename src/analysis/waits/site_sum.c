#include "analysis/waits/site_sum.h"

#define MOST_OBJECTS 4096

static void add_object(struct site_sum *sum, struct wait_object object)
{
    uint64_t key = object.address ? (uint64_t)object.address : (uintptr_t)object.name;
    if (!key || (sum->objects.count == MOST_OBJECTS && !map_find(&sum->object_numbers, key)))
        return;
    size_t index = map_index(&sum->object_numbers, key, sum->objects.count);
    struct wait_object *total = vec_at(&sum->objects, index);
    object.ns += total->ns;
    *total = object;
}

void site_sum_add(struct site_sum *sum, const struct span *span)
{
    int64_t length_ns = span->end_ns - span->start_ns;
    sum->blocked_ns += length_ns;
    sum->open_ns += span->open ? length_ns : 0;
    sum->count += span->waker != NULL;
    if (span->wait_ns)
        histogram_add(&sum->lengths, span->wait_ns);
    stack_sum_add(&sum->stacks, span->wait, length_ns);
    add_object(sum, (struct wait_object){span->wait->object, span->wait->address, length_ns});
}

void site_sum_merge(struct site_sum *into, const struct site_sum *from)
{
    into->blocked_ns += from->blocked_ns;
    into->open_ns += from->open_ns;
    into->count += from->count;
    histogram_merge(&into->lengths, &from->lengths);
    stack_sum_merge(&into->stacks, &from->stacks);
    vec_each (object, &from->objects)
        add_object(into, *object);
}

const struct wait_object *site_sum_largest_object(const struct site_sum *sum)
{
    const struct wait_object *largest = sum->objects.items;
    vec_each (object, &sum->objects)
        if (object->ns > largest->ns)
            largest = object;
    return largest;
}

void site_sum_destroy(struct site_sum *sum)
{
    if (!sum)
        return;
    histogram_free(&sum->lengths);
    stack_sum_free(&sum->stacks);
    vec_free(&sum->objects);
    map_free(&sum->object_numbers);
    free(sum);
}
