#include "symbol/runtimes/go/goroutines.h"

#include "base/memory.h"
#include "base/util.h"

/* Of more goroutines than this, each that is read stands for some others. */
#define MOST_SAMPLED 2048
#define MOST_STACK_BYTES 32768
#define MOST_LAYOUT_TRIES 3
#define READS_FOR_LAYOUT 100000
#define READS_FOR_A_GOROUTINE 128
/* One that keeps moving while it is read is mostly running. */
#define MOST_TRIES 3
#define MOST_CASES 16
/* The frames of gopark and of the function that has queued the goroutine, with its arguments. */
#define PARKING_WORDS 40

enum { STATUS_RUNNABLE = 1, STATUS_WAITING = 4, STATUS_PREEMPTED = 9, STATUS_SCANNED = 0x1000 };

struct reading {
    struct goroutines *goroutines;
    struct target *target;
    const struct goroutine_listener *listener;
    uint64_t words[MOST_STACK_BYTES / 8];
};

/* What a g says beside its parking. */
struct whereabouts {
    uint64_t stack_end, link, waiter;
};

/* It is zeroed unless the goroutine is parked. One that works for the collector on its thread's own
 * stack is called waiting too. */
static struct parking read_parking(const struct reading *reading, uint64_t address,
                                   struct whereabouts *where)
{
    const struct go_layout *layout = &reading->goroutines->layout;
    uint8_t g[GO_G_BYTES];
    target_read(reading->target, address, g, layout->g_bytes);
#define MEMBER(name, size) load_fixed(g + layout->name, size, false)
    uint32_t status = (uint32_t)MEMBER(status, 4) & ~(uint32_t)STATUS_SCANNED;
    *where = (struct whereabouts){MEMBER(stack_end, 8), MEMBER(link, 8), MEMBER(waiter, 8)};
    if (MEMBER(self, 8) != address || MEMBER(thread, 8) ||
        (status != STATUS_RUNNABLE && status != STATUS_WAITING && status != STATUS_PREEMPTED))
        return (struct parking){0};
    return (struct parking){MEMBER(id, 8), MEMBER(sp, 8), MEMBER(pc, 8), status,
                            g[layout->parkings]};
#undef MEMBER
}

static bool is_same(const struct parking *a, const struct parking *b)
{
    return a->id == b->id && a->sp == b->sp && a->pc == b->pc && a->status == b->status &&
           a->number == b->number;
}

/* Before Go 1.26, only the frame that made it points to the sudog of a wait for a semaphore. Stale
 * words there lead to the goroutine too, but not also to an address that the frames hold. */
static uint64_t find_semaphore(const struct reading *reading, uint64_t g, uint64_t waiter,
                               const struct snapshot *snapshot)
{
    struct target *target = reading->target;
    uint32_t element = reading->goroutines->layout.element;
    size_t count = (size_t)min64(PARKING_WORDS, (int64_t)snapshot->stack_size / 8);
    if (waiter)
        return target_word(target, waiter + element);
    for (const uint64_t *word = reading->words; word < reading->words + count; word++) {
        if (*word % 8 || *word <= UINT32_MAX ||
            *word - snapshot->stack_start <= snapshot->stack_size ||
            target_word(target, *word) != g)
            continue;
        uint64_t semaphore = target_word(target, *word + element);
        if (semaphore && semaphore != g && memmem(reading->words, 8 * count, &semaphore, 8))
            return semaphore;
    }
    return 0;
}

/* Senders and receivers do not wait on one channel at once. */
static bool is_full(const struct reading *reading, uint64_t channel)
{
    return target_word(reading->target, channel + reading->goroutines->layout.senders);
}

/* It has a buffer and several receivers. One that tells of an end or a shutdown has no buffer. */
static bool is_out_of_tokens(const struct reading *reading, uint64_t channel)
{
    const struct go_layout *layout = &reading->goroutines->layout;
    uint64_t ends[2];
    return target_word(reading->target, channel + layout->capacity) &&
           target_read(reading->target, channel + layout->receivers, ends, sizeof(ends)) &&
           ends[0] != ends[1];
}

/* The first of those that the goroutine waits on that passes the test, or 0. */
static uint64_t find_channel(const struct reading *reading, uint64_t waiter,
                             bool (*test)(const struct reading *reading, uint64_t channel))
{
    const struct go_layout *layout = &reading->goroutines->layout;
    for (int left = MOST_CASES; left && waiter; left--) {
        uint64_t channel = target_word(reading->target, waiter + layout->channel);
        if (channel && test(reading, channel))
            return channel;
        waiter = target_word(reading->target, waiter + layout->next_waiter);
    }
    return 0;
}

/* A pool's workers are never seen at the channel on which senders wait, but their frames hold it.
 */
static uint64_t find_served(const struct reading *reading, size_t count)
{
    const struct map_entry *most = NULL;
    for (size_t i = 0; i < count && reading->goroutines->senders.count; i++) {
        const struct map_entry *entry = map_find(&reading->goroutines->senders, reading->words[i]);
        most = entry && (!most || entry->number > most->number) ? entry : most;
    }
    return most ? most->key : 0;
}

static struct goroutine_wait read_wait(struct reading *reading, const struct goroutine *goroutine,
                                       const struct whereabouts *where)
{
    const struct parking *parking = &goroutine->parking;
    const struct abi *abi =
        reading->target->image->machine == EM_AARCH64 ? &abi_arm64 : &abi_x86_64;
    uint64_t size = where->stack_end - parking->sp;
    struct snapshot snapshot = {.pc = parking->pc,
                                .stack_start = parking->sp,
                                .stack = (const uint8_t *)reading->words,
                                .stack_size =
                                    size < MOST_STACK_BYTES ? (size_t)size : MOST_STACK_BYTES};
    snapshot.registers[abi->sp] = parking->sp;
    snapshot.registers[abi->link] = where->link;
    struct go_function function;
    if (!pclntab_find(&reading->target->image->go.table, parking->pc - reading->target->bias,
                      &function) ||
        !target_read(reading->target, parking->sp, reading->words, snapshot.stack_size))
        return (struct goroutine_wait){0};
    const struct stack *stack = reading->listener->unwind(reading->listener->context, &snapshot);
    if (go_is_housekeeper(stack))
        return (struct goroutine_wait){0};
    struct go_reason reason = parking->status == STATUS_WAITING
                                  ? go_reason_of(stack)
                                  : (struct go_reason){GOROUTINE_RUNNABLE};
    if (reason.state == GOROUTINE_MUTEX) {
        uint64_t semaphore = find_semaphore(reading, goroutine->address, where->waiter, &snapshot);
        return (struct goroutine_wait){stack, reason.state,
                                       semaphore ? semaphore - reason.semaphore_offset : 0};
    }
    uint64_t channel = reason.state == GOROUTINE_SEND || reason.state == GOROUTINE_SELECT
                           ? find_channel(reading, where->waiter, is_full)
                           : 0;
    if (channel || reason.state == GOROUTINE_SEND)
        return (struct goroutine_wait){stack, GOROUTINE_SEND, channel};
    if (reason.state == GOROUTINE_RECEIVE || reason.state == GOROUTINE_SELECT)
        channel = find_channel(reading, where->waiter, is_out_of_tokens);
    if ((channel && go_is_handler(stack)) || reason.state == GOROUTINE_POOL)
        return (struct goroutine_wait){stack, GOROUTINE_POOL, channel};
    uint64_t served = find_served(reading, snapshot.stack_size / 8);
    if (served || !channel)
        return (struct goroutine_wait){stack, reason.state, served};
    uint64_t capacity =
        target_word(reading->target, channel + reading->goroutines->layout.capacity);
    return (struct goroutine_wait){stack, reason.state, capacity, .is_at_buffer = true};
}

/* A parked goroutine's stack stands still, so what is read between two looks that agree did exist.
 */
static void update(struct reading *reading, struct goroutine *goroutine)
{
    struct whereabouts where;
    struct parking now = read_parking(reading, goroutine->address, &where);
    if (is_same(&now, &goroutine->parking))
        return;
    if (goroutine->wait.stack)
        reading->listener->hear(reading->listener->context, &goroutine->wait,
                                (int64_t)reading->goroutines->stride, true);
    for (int left = MOST_TRIES; left && now.status; left--) {
        goroutine->parking = now;
        goroutine->wait = read_wait(reading, goroutine, &where);
        now = read_parking(reading, goroutine->address, &where);
        if (is_same(&now, &goroutine->parking))
            return;
    }
    *goroutine = (struct goroutine){goroutine->address};
}

/* The slice only grows. Goroutines that are started by turns must not share a place in the stride.
 */
static void choose(struct goroutines *goroutines, struct target *target, const uint64_t *slice)
{
    uint64_t stride = 1;
    while (slice[1] / stride > MOST_SAMPLED)
        stride *= 2;
    if (stride != goroutines->stride)
        goroutines->sampled.count = 0;
    goroutines->stride = stride;
    for (size_t i = goroutines->sampled.count; i < slice[1] / stride; i++) {
        uint64_t index = i * stride + (map_pair(i, 0) >> 32) % stride;
        uint64_t address = target_word(target, slice[0] + 8 * index);
        if (!address)
            break;
        vec_push(&goroutines->sampled, (struct goroutine){address});
    }
}

bool goroutines_read(struct go_process *process, const struct goroutine_listener *listener)
{
    struct goroutines *goroutines = &process->goroutines;
    struct target *target = &process->runtime.target;
    uint64_t slice[2];
    target->reads_left = READS_FOR_LAYOUT;
    if (!goroutines->layout.all && goroutines->tries < MOST_LAYOUT_TRIES) {
        goroutines->tries++;
        go_layout_learn(&goroutines->layout, target);
    }
    if (!target_read(target, goroutines->layout.all, slice, sizeof(slice)) || slice[1] > INT32_MAX)
        return false;
    choose(goroutines, target, slice);
    AUTO_FREE struct reading *reading = NEW(struct reading);
    reading->goroutines = goroutines;
    reading->target = target;
    reading->listener = listener;
    struct map senders = {0};
    vec_each (goroutine, &goroutines->sampled) {
        target->reads_left = READS_FOR_A_GOROUTINE;
        update(reading, goroutine);
        const struct goroutine_wait *wait = &goroutine->wait;
        if (wait->stack)
            listener->hear(listener->context, wait, (int64_t)goroutines->stride, false);
        if (wait->state == GOROUTINE_SEND && wait->object)
            map_put(&senders, wait->object)->number++;
    }
    map_free(&goroutines->senders);
    goroutines->senders = senders;
    return true;
}

void goroutines_keep_names(const struct goroutines *goroutines, struct strpool *strings)
{
    vec_each (goroutine, &goroutines->sampled)
        strpool_keep(strings, goroutine->wait.stack);
}

void goroutines_free(struct goroutines *goroutines)
{
    vec_free(&goroutines->sampled);
    map_free(&goroutines->senders);
}
