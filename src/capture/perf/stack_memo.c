#include "capture/perf/stack_memo.h"

#include <sys/syscall.h>

#include "base/memory.h"
#include "base/util.h"
#include "capture/futex.h"

#define TAKEN_SLOTS 1024
#define SITES_IN_GENERATION 4096
/* glibc's read-write locks sleep on 2 and 3. */
#define RWLOCK_LAST_VALUE 3

struct remembered {
    uint64_t key; /* of a place with a thread */
    struct recollection what;
};

static bool is_in_futex(const struct stack *stack)
{
    for (size_t i = 0; i < stack->kernel_count; i++)
        if (stack->frames[i]->symbol && after_prefix(stack->frames[i]->symbol, "futex_wait"))
            return true;
    return false;
}

static bool has_user_function(const struct stack *stack, const char *part)
{
    stack_each (frame, stack)
        if (frame->kind != FRAME_KERNEL && frame->symbol && strstr(frame->symbol, part))
            return true;
    return false;
}

/* Then the wait is the program's own, or libstdc++'s, and not the C library's. */
static bool is_bare_call(const struct stack *stack)
{
    const struct frame *frame = stack->frames[stack->kernel_count];
    return frame && frame->symbol && strcmp(frame->symbol, "syscall") == 0;
}

static bool is_in_musl(const struct stack *stack)
{
    const struct frame *frame = stack->frames[stack->kernel_count];
    const char *image = frame && frame->image ? frame->image : "";
    return strstr(image, "/ld-musl-") || strstr(image, "-musl/libc.so") ||
           has_user_function(stack, "__timedwait");
}

/* perf does not tell where a thread is joined, so this goes by how the C libraries wait for it:
 * glibc on the thread's id, and musl on a value that its mutexes never have. */
static bool is_join(uint8_t detail, uint32_t value, const struct stack *stack)
{
    if (detail == (FUTEX_WAIT | FUTEX_IS_MUTEX))
        return value == CONTENDED_MUTEX && is_in_musl(stack);
    return detail == (FUTEX_WAIT_BITSET | FUTEX_IS_SHARED) && value > RWLOCK_LAST_VALUE &&
           value <= EVENT_MAX_THREADS && !has_user_function(stack, "pthread_rwlock_") &&
           !has_user_function(stack, "pthread_cond_");
}

/* A call's arguments stay in the saved registers while it sleeps. They tell a mutex from a parked
 * worker even where the C library has no symbols. */
static struct site site_of(const struct perf_frames *frames, const struct stack *stack)
{
    struct site site = {.call = CALL_KERNEL, .depth = stack_memo_depth(stack)};
    struct perf_registers known = perf_frames_registers(frames->arch);
    if (frames->registers.left && is_in_futex(stack)) {
        uint32_t value = (uint32_t)perf_frames_register(frames, known.arguments[2]);
        site.call = SYS_futex;
        site.detail = futex_detail(perf_frames_register(frames, known.arguments[0]),
                                   (uint32_t)perf_frames_register(frames, known.arguments[1]),
                                   value, perf_frames_register(frames, known.place & -known.place));
        if (!is_bare_call(stack) && is_join(site.detail, value, stack))
            site.detail |= FUTEX_IS_JOIN;
        else if (futex_may_be_atomic(site.detail, value) && is_bare_call(stack))
            site.detail &= ~FUTEX_IS_MUTEX;
    }
    return site;
}

void stack_memo_learn(struct stack_memo *memo, const struct event *deferred,
                      const struct stack *stack)
{
    const struct sample *sample = deferred_contents(deferred);
    uint64_t key = map_pair((uint64_t)deferred->value, (uint64_t)deferred->tid);
    if (!memo->taken)
        memo->taken = memory_zeroed(TAKEN_SLOTS, sizeof(*memo->taken));
    if (stack)
        memo->taken[key % TAKEN_SLOTS] =
            (struct remembered){key,
                                {site_of(&sample->frames, stack), stack,
                                 STACK_WEIGHT_ONE * (int64_t)deferred->current}};
}

/* It is never 0, since such a site has a depth. */
static int64_t pack(const struct site *site)
{
    return (int64_t)((uint64_t)site->depth << 24 | (uint64_t)(uint16_t)site->call << 8 |
                     site->detail);
}

static struct site unpack(int64_t packed)
{
    return (struct site){.depth = (uint32_t)(packed >> 24),
                         .call = (int16_t)(uint16_t)(packed >> 8),
                         .detail = (uint8_t)packed};
}

static void put_site(struct stack_memo *memo, uint64_t key, int64_t packed)
{
    if (memo->sites.count == SITES_IN_GENERATION) {
        map_free(&memo->older_sites);
        memo->older_sites = memo->sites;
        memo->sites = (struct map){0};
    }
    map_put(&memo->sites, key)->number = packed;
}

/* Or else `packed`, which the key then has unless it is 0. */
static int64_t find_site(struct stack_memo *memo, uint64_t key, int64_t packed)
{
    const struct map_entry *entry = map_find(&memo->sites, key);
    if (entry)
        return entry->number;
    entry = map_find(&memo->older_sites, key);
    packed = entry ? entry->number : packed;
    if (packed)
        put_site(memo, key, packed);
    return packed;
}

/* Call paths that differ only in user space stay one site, whose time the reports share out. */
static uint64_t key_of_wait(uint64_t place_key, const struct recollection *own)
{
    uint64_t key = map_pair(place_key, own->site.detail);
    for (size_t i = 0; i < own->stack->kernel_count; i++)
        key = map_pair(key, own->stack->frames[i]->address);
    return key;
}

struct recollection stack_memo_recall(struct stack_memo *memo, int64_t place, int32_t tid,
                                      enum task_state state)
{
    struct recollection own = {.site.call = CALL_KERNEL};
    if (!memo->taken)
        return own;
    uint64_t taken_key = map_pair((uint64_t)place, (uint64_t)tid);
    uint64_t key = map_pair((uint64_t)place, state);
    struct remembered *taken = &memo->taken[taken_key % TAKEN_SLOTS];
    if (taken->key == taken_key) {
        own = taken->what;
        taken->key = 0;
    }
    if (state == TASK_RUNNABLE)
        return own;
    /* A wait without a stack, or whose stack lacks the kernel's part, is like the last one there.
     */
    if (own.stack && own.stack->kernel_count)
        put_site(memo, key, find_site(memo, key_of_wait(key, &own), pack(&own.site)));
    int64_t packed = find_site(memo, key, own.stack ? pack(&own.site) : 0);
    own.site = packed ? unpack(packed) : own.site;
    return own;
}

void stack_memo_keep_names(const struct stack_memo *memo, struct strpool *strings)
{
    for (size_t i = 0; memo->taken && i < TAKEN_SLOTS; i++)
        strpool_keep(strings, memo->taken[i].what.stack);
}

void stack_memo_free(struct stack_memo *memo)
{
    free(memo->taken);
    map_free(&memo->sites);
    map_free(&memo->older_sites);
    *memo = (struct stack_memo){0};
}
