#include "capture/perf/perf_decode.h"

#include "base/memory.h"
#include "base/util.h"
#include "capture/deferred_event.h"
#include "capture/proc/task_snapshot.h"

/* A switch and its stack are two records, and the stack must come first in the merge. With a
 * longer lead it could come ahead of the thread's switch-out before, and be taken for that one's.
 */
#define STACK_LEAD_NS (2 * US)
/* The threads of a process have their stacks at the same place in a page. */
#define PAGE_BYTES 4096

/* The fields that every sample starts with. */
struct head {
    int32_t pid, tid; /* ours */
    uint64_t time;
};

static struct head take_head(struct cursor *body)
{
    struct head head = {(int32_t)cursor_fixed(body, 4)};
    head.tid = (int32_t)cursor_fixed(body, 4);
    head.time = cursor_fixed(body, 8);
    return head;
}

uint64_t perf_decode_place_mask(const struct stack_form *stacks)
{
    return stacks && stacks->register_mask ? perf_frames_registers(stack_form_arch()).place : 0;
}

/* `registers` has those of `mask`, and is empty for a kernel thread. The stack pointer is the lower
 * of the two that count. */
static int64_t place_of(const struct perf_decoder *decoder, struct head head,
                        struct cursor registers, uint64_t mask)
{
    uint64_t wanted = perf_decode_place_mask(decoder->stacks);
    uint64_t place = (uint32_t)(registers.left ? head.pid : head.tid);
    for (bool is_first = true; registers.left && mask; mask &= mask - 1) {
        uint64_t value = cursor_fixed(&registers, 8);
        if (mask & -mask & wanted) {
            place = map_pair(place, is_first ? value % PAGE_BYTES : value);
            is_first = false;
        }
    }
    return (int64_t)(map_pair(place, 0) >> (1 + PLAIN_PRIORITY_BITS));
}

static inline void add(struct perf_decoder *decoder, const struct event *event, int kind)
{
    pids_tag_event(&decoder->lane.feed->pids, perf_lane_add(&decoder->lane, event, kind));
}

static void add_switch(struct perf_decoder *decoder, struct event *event, struct head head,
                       const struct tracepoint *point, struct cursor rest)
{
    enum task_state state = TASK_SLEEPING;
    if (state_vote_is_open(decoder->vote))
        state_vote_add(decoder->vote, point);
    task_state_read(point, state_vote_is_shifted(decoder->vote), &state);
    /* No other record names a task that is outside our namespace. */
    if (head.tid == 0 && point->prev.tid)
        add(decoder,
            &(struct event){
                event->time_ns, 0, {point->prev.comm.start}, point->prev.tid, .cpu = event->cpu},
            EVENT_NAME);
    event->current = point->prev.tid;
    event->flags = (uint8_t)state;
    decoder->running = point->task.tid;
    decoder->switches += point->prev.tid != 0;

    uint64_t mask = perf_decode_place_mask(decoder->stacks);
    if (!mask || cursor_fixed(&rest, 8) == PERF_SAMPLE_REGS_ABI_NONE)
        rest.left = 0;
    int priority =
        point->prev.priority == NO_PRIORITY ? 0 : point->prev.priority + PLAIN_PRIORITY_BIAS;
    event->value =
        (decoder->stacks ? place_of(decoder, head, rest, mask) << PLAIN_PRIORITY_BITS : 0) |
        (uint8_t)priority;
    add(decoder, event, DEFERRED_PLAIN_SWITCH);
}

/* Each interrupt says which task it landed on, which shows up a switch that we were not told of. */
static void add_irq(struct perf_decoder *decoder, struct event *event,
                    const struct tracepoint *point)
{
    event->tid = point->owner.tid;
    if (event->tid != decoder->running)
        add(decoder, event, EVENT_RUNNING);
    decoder->running = event->tid;
    event->tid = 0;
    event->flags = (uint8_t)point->class;
    event->value = point->number;
    event->name = point->class == IRQ_SOFT
                      ? event_softirq_name(point->number)
                      : strpool_add(decoder->lane.feed->strings,
                                    point->task.comm.start ? point->task.comm.start : "",
                                    point->task.comm.length);
    add(decoder, event, EVENT_IRQ_ENTRY);
}

static void add_wake(struct perf_decoder *decoder, struct event *event,
                     const struct tracepoint *point)
{
    event->current = point->owner.tid;
    event->flags = (uint8_t)point->context;
    event->value = point->kind == TRACEPOINT_WAKING ? 0 : point->number + 1;
    /* Woken on the CPU where it runs, it never went to sleep. */
    if (event->tid != event->current)
        add(decoder, event,
            point->kind == TRACEPOINT_WAKING   ? EVENT_WAKING
            : point->kind == TRACEPOINT_WAKEUP ? EVENT_WAKEUP
                                               : EVENT_WAKEUP_NEW);
}

static void add_timer(struct perf_decoder *decoder, struct event *event,
                      const struct tracepoint *point)
{
    struct tracepoint *copy = NEW(struct tracepoint);
    *copy = *point;
    copy->time_ns = event->time_ns;
    copy->cpu = event->cpu;
    event->tid = point->owner.tid;
    deferred_wrap(event, copy);
    add(decoder, event, DEFERRED_TIMER_POINT);
}

static void take_sample(struct perf_decoder *decoder, struct cursor body)
{
    struct feed *feed = decoder->lane.feed;
    struct head head = take_head(&body);
    struct event event = perf_lane_event(&decoder->lane, head.time);
    struct cursor raw;
    struct tracepoint point;
    cursor_take_array(&body, cursor_fixed(&body, 4), 1, &raw);
    if (!tracing_data_decode(decoder->tracing, NULL, raw.at, raw.left, &point))
        return;
    if (head.tid > 0) /* an old kernel gives 0 for a task of ours that has been reaped, too */
        pids_learn(&feed->pids, point.owner.tid, head.tid);
    event.tid = point.task.tid;
    switch (point.kind) {
    case TRACEPOINT_SWITCH:
        add_switch(decoder, &event, head, &point, body);
        break;
    case TRACEPOINT_WAKING:
    case TRACEPOINT_WAKEUP:
    case TRACEPOINT_WAKEUP_NEW:
        add_wake(decoder, &event, &point);
        break;
    case TRACEPOINT_MIGRATE:
    case TRACEPOINT_EXEC:
        event.value = point.number;
        add(decoder, &event, point.kind == TRACEPOINT_EXEC ? EVENT_EXEC : EVENT_MIGRATE);
        break;
    case TRACEPOINT_IRQ_ENTRY:
        add_irq(decoder, &event, &point);
        break;
    case TRACEPOINT_IRQ_EXIT:
        add(decoder,
            &(struct event){event.time_ns, .cpu = event.cpu, .flags = (uint8_t)point.class},
            EVENT_IRQ_EXIT);
        break;
    case TRACEPOINT_TIMER_START:
    case TRACEPOINT_TIMER_ENTRY:
    case TRACEPOINT_TIMER_EXIT:
        add_timer(decoder, &event, &point);
        break;
    case TRACEPOINT_REGROUP: /* in a pid namespace, a reader cannot tell which task it is */
        if (!decoder->lane.regroup_id)
            task_snapshot_cgroups(feed, event.cpu, event.time_ns,
                                  pids_find(&feed->pids, pids_tag(&feed->pids, event.tid)));
        break;
    default:
        break;
    }
}

void perf_decode(void *context, const struct perf_event_header *record)
{
    struct perf_decoder *decoder = context;
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(decoder, perf_record_body(record));
    else if (record->type != PERF_RECORD_SWITCH_CPU_WIDE)
        perf_lane_take(&decoder->lane, record);
    else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT) /* it follows its tracepoint */
        pids_learn(&decoder->lane.feed->pids, decoder->running,
                   (int32_t)((const struct perf_ids *)record)->other);
}

void perf_decode_stack(void *context, const struct perf_event_header *record)
{
    struct perf_decoder *decoder = context;
    struct feed *feed = decoder->lane.feed;
    struct cursor body = perf_record_body(record);
    struct head head = take_head(&body);
    if (record->type != PERF_RECORD_SAMPLE || head.tid <= 0)
        return;
    struct sample *sample = stack_form_copy(decoder->stacks, body, (struct cursor){0});
    sample->pid = head.pid;
    struct event event = {
        .time_ns = feed_perf_time(feed, head.time - STACK_LEAD_NS),
        .value = place_of(decoder, head, sample->frames.registers, sample->frames.register_mask),
        .tid = head.tid,
        .current = (int32_t)decoder->stack_period - 1,
        .kind = DEFERRED_STACK,
    };
    deferred_wrap(&event, sample);
    merge_append(&feed->merge, feed_lane(decoder->lane.cpu, RING_OF_STACKS), &event);
}
