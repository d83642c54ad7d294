#include "capture/bpf/bpf_decode.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/backend.h"
#include "capture/proc/proc.h"

#define VECTOR_NAME(name) #name,
static const char *const vector_names[] = {FOR_EACH_VECTOR(VECTOR_NAME)};

__attribute__((always_inline)) static inline void add(const struct bpf_decoder *decoder,
                                                      struct event event, int kind)
{
    struct feed *feed = decoder->feed;
    event.kind = (uint8_t)kind;
    pids_tag_event(&feed->pids,
                   merge_append(&feed->merge, feed_lane(decoder->cpu, RING_OF_EVENTS), &event));
}

/* Our id for the host's, to look in /proc with. */
static int32_t local_id(const struct feed *feed, int64_t host_id)
{
    return pids_find(&feed->pids, pids_tag(&feed->pids, host_id));
}

static inline struct event event_of(const struct feed *feed, const struct record *record,
                                    uint16_t cpu)
{
    return (struct event){
        .time_ns = feed_bpf_time(feed, record->time_ns),
        .cpu = cpu,
        .tid = (int32_t)(record->type_and_tid & RECORD_ID_MASK),
        .current = (int32_t)(record->detail_and_other & RECORD_ID_MASK),
        .flags = (uint8_t)(record->detail_and_other >> RECORD_ID_BITS),
    };
}

static const char *comm_of(const struct bpf_decoder *decoder, const struct task_record *task)
{
    return strpool_add(decoder->feed->strings, task->comm, sizeof(task->comm));
}

static void add_name(const struct bpf_decoder *decoder, struct event event,
                     const struct task_record *task)
{
    event.name = comm_of(decoder, task);
    event.value = task->pid;
    add(decoder, event, EVENT_NAME);
}

/* A dead thread has no entry in /proc, so its last record stands in for the last reading. It also
 * names a thread that lived only between a loss and the task snapshot after it. */
static void add_farewell(const struct bpf_decoder *decoder, struct event event,
                         const struct task_record *task)
{
    struct event name = {.time_ns = event.time_ns, .cpu = event.cpu, .tid = event.current};
    struct event counter = name;
    add_name(decoder, name, task);
    counter.flags = COUNTER_THREAD_CPU;
    counter.value = (int64_t)task->value / proc_tick_ns() * proc_tick_ns();
    add(decoder, counter, EVENT_COUNTER);
    if (task->is_last)
        add(decoder, (struct event){.time_ns = event.time_ns, .tid = (int32_t)task->pid},
            DEFERRED_PROCESS_EXIT);
}

static const char *path_of(struct feed *feed, const struct file_record *file)
{
    char path[sizeof("...") + sizeof(file->names)];
    char *end = path + sizeof(path), *start = end;
    if (!file->length)
        return NULL;
    for (const char *name = file->names; name < file->names + file->length; name++) {
        size_t length = strlen(name);
        start = memcpy(start - length, name, length); // NOLINT(*-not-null-terminated-result)
        *--start = '/';
        name += length;
    }
    for (int dots = 0; file->is_cut && dots < 3; dots++)
        *--start = '.';
    return strpool_add(feed->strings, start, (size_t)(end - start));
}

static void drop_extras(struct bpf_decoder *decoder)
{
    decoder->file.length = 0;
    decoder->stack.count = 0;
}

static size_t stack_record_bytes(const struct stack_record *stack)
{
    return offsetof(struct stack_record, frames) +
           (size_t)(stack->kernel_count + stack->user_count) * sizeof(*stack->frames);
}

static void keep_extra(struct bpf_decoder *decoder, enum record_type type, int32_t tid,
                       const void *data)
{
    if (tid != decoder->extras_tid)
        drop_extras(decoder);
    decoder->extras_tid = tid;
    if (type == RECORD_FILE) {
        decoder->file = *(const struct file_record *)data;
    } else if (type == RECORD_STACK) {
        const struct stack_record *stack = data;
        decoder->stack.count = 0;
        vec_reserve(&decoder->stack,
                    stack_record_bytes(stack) + (size_t)stack->pages * STACK_PAGE_BYTES);
        bytes_put(&decoder->stack, stack, stack_record_bytes(stack));
    } else if (decoder->stack.count) {
        bytes_put(&decoder->stack, ((const struct stack_page_record *)data)->data,
                  STACK_PAGE_BYTES);
    }
}

/* `current` is the thread that the site and the extras are about. */
__attribute__((always_inline)) static inline void add_with_extras(struct bpf_decoder *decoder,
                                                                  struct event event, int kind,
                                                                  int32_t current,
                                                                  const struct site *site)
{
    struct departure *departure = feed_new_departure(decoder->feed);
    *departure = (struct departure){.site = *site};
    if (current == decoder->extras_tid) {
        departure->file = path_of(decoder->feed, &decoder->file);
        departure->stack = decoder->stack;
        decoder->stack = (bytes){0};
    }
    drop_extras(decoder);
    deferred_wrap(&event, departure);
    if (departure->stack.count && kind == DEFERRED_DEPARTURE)
        decoder->last_stack = (struct stacked_departure){departure, event.time_ns, current};
    add(decoder, event, kind);
}

/* It follows its departure by some microseconds, in which that seldom leaves the merge. */
static void add_chain(struct bpf_decoder *decoder, int32_t tid, const struct frame_chain *chain)
{
    struct departure *departure = decoder->last_stack.departure;
    if (departure && tid == decoder->last_stack.tid &&
        decoder->last_stack.time_ns >= decoder->feed->floor_ns) {
        departure->chain_at = departure->stack.count;
        bytes_put(&departure->stack, chain, CHAIN_BYTES(chain->count));
    }
    decoder->last_stack.departure = NULL;
}

static void add_timer(struct bpf_decoder *decoder, struct event event,
                      const struct timer_record *record)
{
    struct event waking = event;
    waking.flags = WAKER_UNSTATED;
    add(decoder, waking, EVENT_WAKING);
    if (!event_set_timer(&event, feed_bpf_time(decoder->feed, (uint64_t)record->due_ns),
                         record->slack_ns))
        drop_extras(decoder);
    else if (decoder->stack.count)
        add_with_extras(decoder, event, DEFERRED_TIMER, waking.current,
                        &(struct site){.pid = (uint32_t)record->waker_pid});
    else
        add(decoder, event, EVENT_TIMER);
}

static void put_kernel_stack(const struct sleeper_record *record, bytes *out)
{
    struct stack_record stack = {.kernel_count = (uint8_t)record->kernel_count};
    memcpy(stack.frames, record->frames, sizeof(record->frames));
    bytes_put(out, &stack, stack_record_bytes(&stack));
}

void bpf_decode_registers(const struct feed *feed, const struct sleeper_record *record,
                          const struct map *wanted)
{
    int32_t tid = local_id(feed, record->departure.head.type_and_tid & RECORD_ID_MASK);
    struct user_registers *registers = map_get(wanted, (uint64_t)tid);
    if (!registers)
        return;
    *registers = (struct user_registers){.pc = record->registers[0],
                                         .stack_start = record->stack_start,
                                         .stack_size = record->pages * STACK_PAGE_BYTES,
                                         .thread_pointer = record->thread_pointer};
    memcpy(registers->values, record->registers + 1, sizeof(registers->values));
}

static struct event join_word_of(struct event about, uint32_t pid, uint64_t word)
{
    about.kind = DEFERRED_JOIN_WORD;
    about.current = (int32_t)pid;
    about.value = (int64_t)word;
    return about;
}

/* It goes ahead of all the answers, since one that joins the thread may have come before. */
static void add_sleepers_join_word(struct feed *feed, const struct sleeper_record *record,
                                   int32_t tid)
{
    struct event event = join_word_of((struct event){units_now_ns(), .tid = tid},
                                      record->departure.site.pid, record->join_word);
    pids_tag_event(&feed->pids, &event);
    feed_add(feed, event);
}

void bpf_decode_sleeper(struct feed *feed, const struct sleeper_record *record, event_list *out)
{
    struct event event = event_of(feed, &record->departure.head, 0);
    event.kind = DEFERRED_SLEEPER;
    pids_learn(&feed->pids, event.tid, (int32_t)record->local_tid);
    if (record->join_word)
        add_sleepers_join_word(feed, record, event.tid);
    struct departure *departure = NEW(struct departure);
    departure->site = record->departure.site;
    departure->file = path_of(feed, &record->file);
    departure->thread_pointer = record->thread_pointer;
    if (record->kernel_count)
        put_kernel_stack(record, &departure->stack);
    deferred_wrap(&event, departure);
    pids_tag_event(&feed->pids, &event);
    vec_push(out, event);
    if (event.flags == TASK_RUNNABLE && record->throttled_ns + record->is_throttled)
        vec_push(out, (struct event){.kind = DEFERRED_QUOTA,
                                     .tid = event.tid,
                                     .flags = record->is_throttled ? QUOTA_OPEN_HELD : QUOTA_OPEN,
                                     .value = (int64_t)record->throttled_ns});
}

void bpf_decoder_free(struct bpf_decoder *decoder)
{
    vec_free(&decoder->stack);
}

static void add_fork(const struct bpf_decoder *decoder, struct event event,
                     const struct task_record *task)
{
    struct event pidns = {.time_ns = event.time_ns,
                          .cpu = event.cpu,
                          .tid = event.tid,
                          .value = (int64_t)task->value};
    pids_learn(&decoder->feed->pids, event.tid, (int32_t)task->local_tid);
    event.flags = 0;
    event.name = comm_of(decoder, task);
    event.value = task->pid;
    add(decoder, event, EVENT_FORK);
    add(decoder, pidns, EVENT_PIDNS);
    if (task->join_word)
        add(decoder, join_word_of(pidns, task->pid, task->join_word), DEFERRED_JOIN_WORD);
}

/* It lies ahead, and so cannot go in a CPU's lane. */
static void add_period(struct feed *feed, struct event event, const struct value_record *timer)
{
    event.kind = DEFERRED_PERIOD;
    event.time_ns = max64(event.time_ns, feed_bpf_time(feed, timer->value));
    pids_tag_event(&feed->pids, &event);
    feed_add_to_tasks(feed, event);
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

static void add_device_irq(struct bpf_decoder *decoder, struct event event,
                           const struct irq_record *irq)
{
    add_irq(decoder, event, IRQ_DEVICE,
            strpool_add(decoder->feed->strings, irq->name, sizeof(irq->name)));
}

static void add_resume(struct bpf_decoder *decoder, struct event event)
{
    drop_extras(decoder);
    decoder->running = event.tid;
    add(decoder, (struct event){.time_ns = event.time_ns, .cpu = event.cpu}, EVENT_RESUME);
    add(decoder, event, EVENT_RUNNING);
}

__attribute__((noinline)) static void decode_rare(struct bpf_decoder *decoder, const void *data)
{
    struct event event = event_of(decoder->feed, data, decoder->cpu);
    enum record_type type = record_type_of(data);
    switch (type) {
    case RECORD_LAST_SWITCH:
        add_farewell(decoder, event, data);
        decoder->running = event.tid;
        add(decoder, event, EVENT_SWITCH);
        break;
    case RECORD_FILE:
    case RECORD_STACK:
    case RECORD_STACK_PAGE:
        keep_extra(decoder, type, event.tid, data);
        break;
    case RECORD_CHAIN:
        add_chain(decoder, event.tid, &((const struct chain_record *)data)->chain);
        break;
    case RECORD_QUOTA:
    case RECORD_WORK:
        event.value = (int64_t)((const struct value_record *)data)->value;
        add(decoder, event, type == RECORD_QUOTA ? DEFERRED_QUOTA : DEFERRED_WORK);
        break;
    case RECORD_YIELD:
        add_period(decoder->feed, event, data);
        break;
    case RECORD_TIMER:
        add_timer(decoder, event, data);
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
        add_name(decoder, event, data);
        break;
    case RECORD_DEVICE_IRQ:
        add_device_irq(decoder, event, data);
        break;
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
        add_resume(decoder, event);
        break;
    case RECORD_SWITCH:
    case RECORD_DEPARTURE:
    case RECORD_WAKING:
    case RECORD_REGROUP: /* the tap has seen to these two */
    case RECORD_RING_MARK:
        break;
    }
}

/* The common ones are apart from the rest, so that their event stays in registers. */
void bpf_decode(struct bpf_decoder *decoder, const void *data)
{
    enum record_type type = record_type_of(data);
    struct event event = event_of(decoder->feed, data, decoder->cpu);
    if (type == RECORD_DEPARTURE) {
        decoder->running = event.tid;
        add_with_extras(decoder, event, DEFERRED_DEPARTURE, event.current,
                        &((const struct departure_record *)data)->site);
    } else if (type == RECORD_SWITCH) {
        decoder->running = event.tid;
        add(decoder, event, EVENT_SWITCH);
    } else if (type == RECORD_WAKING) {
        add(decoder, event, EVENT_WAKING);
    } else {
        decode_rare(decoder, data);
    }
}
