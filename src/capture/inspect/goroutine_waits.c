#include "capture/inspect/goroutine_waits.h"

#include "symbol/runtimes/go/goroutines.h"

/* With a round in each 100 ms, every other one reads. */
#define LEAST_GAP_NS (150 * MS)
/* Where so many locks or channels are waited on at one place, each has one waiter. */
#define MOST_OBJECTS 64

struct census {
    struct inspection *inspection;
    int32_t pid;
    event_list events;
    struct map numbers; /* of those */
    struct map objects; /* a stack to how many it has */
};

static const struct stack *unwind(void *context, const struct snapshot *snapshot)
{
    const struct census *census = context;
    struct callchain chain = {0};
    /* Half a reading would mislead, so one that overruns is paid for by later ones. */
    inspection_may_go_on(census->inspection);
    symbols_unwind(census->inspection->symbols, census->pid, snapshot, &chain);
    return symbols_stack(census->inspection->symbols, census->pid, &chain);
}

static void hear(void *context, const struct goroutine_wait *wait, int64_t count, bool has_ended)
{
    struct census *census = context;
    uint8_t flags = (uint8_t)(wait->state | (wait->is_at_buffer ? GOROUTINES_AT_BUFFER : 0) |
                              (has_ended ? GOROUTINES_HAVE_GONE_ON : 0));
    uint64_t place = map_pair((uintptr_t)wait->stack, flags);
    uint64_t object = wait->object <= MARK_MOST_VALUE ? wait->object : 0;
    if (!map_find(&census->numbers, map_pair(place, object)) &&
        map_put(&census->objects, place)->number++ >= MOST_OBJECTS)
        object = 0;
    struct event *event =
        vec_at(&census->events,
               map_index(&census->numbers, map_pair(place, object), census->events.count));
    *event = (struct event){.kind = EVENT_GOROUTINES,
                            .flags = flags,
                            .current = (int32_t)min64(INT32_MAX, event->current + count),
                            .value = (int64_t)object,
                            .stack = wait->stack};
}

static void read_process(struct inspection *inspection, const struct thread_view *thread,
                         struct go_process *process, int64_t since_ns)
{
    struct census census = {inspection, thread->pid};
    vec_push(&census.events, (struct event){.kind = EVENT_GOROUTINES,
                                            .flags = GOROUTINES_READING,
                                            .value = inspection->now_ns - since_ns});
    if (goroutines_read(process, &(struct goroutine_listener){unwind, hear, &census})) {
        int64_t now_ns = units_now_ns();
        vec_each (event, &census.events) {
            event->time_ns = now_ns;
            inspection_tell(inspection, thread, *event);
        }
    }
    vec_free(&census.events);
    map_free(&census.numbers);
    map_free(&census.objects);
}

/* One that has had to wait for the budget goes before those that have just been read. */
void goroutine_waits_inspect(struct inspection *inspection, struct map *read_ns)
{
    struct map kept = {0};
    int64_t oldest_ns = inspection->now_ns;
    map_each (entry, read_ns)
        oldest_ns = min64(oldest_ns, entry->number);
    vec_each (thread, &inspection->threads) {
        if (!thread->in_scope ||
            (thread > inspection->threads.items && thread[-1].pid == thread->pid))
            continue;
        struct go_process *process =
            (struct go_process *)symbols_runtime(inspection->symbols, thread->pid, &go_runtime);
        if (!process)
            continue;
        const struct map_entry *last = map_find(read_ns, (uint64_t)thread->pid);
        int64_t since_ns = last ? last->number : inspection->now_ns - LEAST_GAP_NS;
        bool is_due = since_ns <= inspection->now_ns - LEAST_GAP_NS &&
                      (!last || since_ns <= oldest_ns + SECOND) && inspection_may_go_on(inspection);
        if (is_due)
            read_process(inspection, thread, process, since_ns);
        map_put(&kept, (uint64_t)thread->pid)->number = is_due ? inspection->now_ns : since_ns;
    }
    map_free(read_ns);
    *read_ns = kept;
}
