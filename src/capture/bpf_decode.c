#include "capture/bpf_decode.h"

#include "capture/bpf_record.h"
#include "capture/proc.h"
#include "capture/roll_call.h"

#define VECTOR_NAME(name) #name,
static const char *const vector_names[] = {FOR_EACH_VECTOR(VECTOR_NAME)};

static void add(const struct bpf_decoder *decoder, struct event event, enum event_kind kind)
{
    event.kind = (uint8_t)kind;
    merge_append(&decoder->feed->merge, feed_lane(decoder->cpu), &event);
}

static const char *comm_of(const struct bpf_decoder *decoder, const struct task_record *task)
{
    return strpool_add(decoder->feed->strings, task->comm, sizeof(task->comm));
}

/* A dead thread has no entry in /proc, so its last record stands in for the last reading. It also
 * names a thread that lived only between a loss and the roll call after it. */
static void add_farewell(const struct bpf_decoder *decoder, struct event event,
                         const struct task_record *task)
{
    struct event name = {.time_ns = event.time_ns, .cpu = event.cpu, .tid = event.current};
    struct event counter = name;
    name.name = comm_of(decoder, task);
    name.value = task->pid;
    add(decoder, name, EVENT_NAME);
    counter.flags = COUNTER_THREAD_CPU;
    counter.value = (int64_t)task->value / proc_tick_ns() * proc_tick_ns();
    add(decoder, counter, EVENT_COUNTER);
}

static void add_fork(const struct bpf_decoder *decoder, struct event event,
                     const struct task_record *task)
{
    bool regrouped = event.flags;
    struct event pidns = {.time_ns = event.time_ns,
                          .cpu = event.cpu,
                          .tid = event.tid,
                          .value = (int64_t)task->value};
    event.flags = 0;
    event.name = comm_of(decoder, task);
    event.value = task->pid;
    add(decoder, event, EVENT_FORK);
    add(decoder, pidns, EVENT_PIDNS);
    if (regrouped)
        roll_call_cgroups(decoder->feed, feed_lane(decoder->cpu), event.time_ns, (int32_t)task->pid,
                          event.tid);
}

/* Each interrupt says which task it landed on, which shows up a switch that we were not told of. */
static void add_irq(struct bpf_decoder *decoder, struct event event, enum irq_class class,
                    const char *name)
{
    struct event entry = {.time_ns = event.time_ns, .cpu = event.cpu};
    if (event.tid != decoder->running) {
        struct event witness = entry;
        witness.tid = decoder->running = event.tid;
        add(decoder, witness, EVENT_RUNNING);
    }
    entry.flags = (uint8_t) class;
    entry.value = event.current;
    entry.name = name;
    add(decoder, entry, EVENT_IRQ_ENTRY);
}

void bpf_decode(void *context, const void *data)
{
    struct bpf_decoder *decoder = context;
    const struct record *record = data;
    struct event event = {
        .time_ns = (int64_t)record->time_ns,
        .cpu = decoder->cpu,
        .tid = (int32_t)(record->type_and_tid & RECORD_ID_MASK),
        .current = (int32_t)(record->detail_and_other & RECORD_ID_MASK),
        .flags = (uint8_t)(record->detail_and_other >> RECORD_ID_BITS),
    };
    enum record_type type = record->type_and_tid >> RECORD_ID_BITS;
    switch (type) {
    case RECORD_LAST_SWITCH:
        add_farewell(decoder, event, data);
        __attribute__((fallthrough));
    case RECORD_SWITCH:
        decoder->running = event.tid;
        add(decoder, event, EVENT_SWITCH);
        break;
    case RECORD_WAKING:
        add(decoder, event, EVENT_WAKING);
        break;
    case RECORD_WAKEUP_NEW:
        add(decoder, event, EVENT_WAKEUP_NEW);
        break;
    case RECORD_MIGRATE:
    case RECORD_EXEC:
        event.value = event.current;
        event.current = 0;
        add(decoder, event, type == RECORD_EXEC ? EVENT_EXEC : EVENT_MIGRATE);
        break;
    case RECORD_EXIT:
        add(decoder, event, EVENT_EXIT);
        break;
    case RECORD_FORK:
        add_fork(decoder, event, data);
        break;
    case RECORD_RENAME:
        event.name = comm_of(decoder, data);
        event.value = ((const struct task_record *)data)->pid;
        add(decoder, event, EVENT_NAME);
        break;
    case RECORD_REGROUP:
        roll_call_cgroups(decoder->feed, feed_lane(decoder->cpu), event.time_ns, event.current,
                          event.flags ? 0 : event.tid);
        break;
    case RECORD_DEVICE_IRQ: {
        const struct irq_record *irq = data;
        add_irq(decoder, event, IRQ_DEVICE,
                strpool_add(decoder->feed->strings, irq->name, sizeof(irq->name)));
        break;
    }
    case RECORD_VECTOR:
        add_irq(decoder, event, IRQ_VECTOR, vector_names[event.flags]);
        break;
    case RECORD_SOFTIRQ:
        add_irq(decoder, event, IRQ_SOFT, event_softirq_name(event.current));
        break;
    case RECORD_IRQ_EXIT:
        add(decoder, event, EVENT_IRQ_EXIT);
        break;
    case RECORD_RESUME:
        decoder->running = event.tid;
        add(decoder, (struct event){.time_ns = event.time_ns, .cpu = event.cpu}, EVENT_RESUME);
        add(decoder, event, EVENT_RUNNING);
        break;
    }
}
