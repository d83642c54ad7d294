#include "capture/inspect/sleep_stacks.h"

#include "base/memory.h"
#include "capture/inspect/frame_pointer.h"
#include "capture/inspect/system_call.h"
#include "symbol/runtimes/chain_reader.h"

#define MOST_IN_A_ROUND 2000
#define STACK_BYTES ((size_t)STACK_PAGES * STACK_PAGE_BYTES)
/* A sleep whose start was seen, and that the sampling of stacks passed over, is at a site that has
 * others. If it may be a wait for work, it needs its own only once it looks stuck. */
#define PASSED_OVER_NS (400 * MS)

struct candidate {
    const struct thread_view *thread;
    bool is_urgent;
    int64_t alike, rank; /* threads of its program that sleep in the same way: all, and before it */
    struct user_registers registers;
};

typedef VEC(struct candidate) candidate_list;

static uint64_t likeness(const struct thread_view *thread)
{
    return map_pair(map_pair((uintptr_t)thread->program, (uintptr_t)thread->sleep.stack),
                    (uint64_t)thread->sleep.depth);
}

/* One of each kind comes before the second of any, and the kinds with many threads first. */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->is_urgent != b->is_urgent)
        return b->is_urgent - a->is_urgent;
    if (!a->rank != !b->rank)
        return a->rank ? 1 : -1;
    return a->alike != b->alike ? compare64(b->alike, a->alike)
                                : compare64(a->thread - b->thread, 0);
}

static void choose(const struct inspection *inspection, const struct map *done,
                   candidate_list *chosen)
{
    struct map owners = {0}, kinds = {0};
    vec_each (thread, &inspection->threads)
        if (thread->sleep.owner)
            map_put(&owners, (uint64_t)thread->sleep.owner);
    vec_each (thread, &inspection->threads) {
        bool is_owner = map_find(&owners, (uint64_t)thread->tid);
        /* It had its turn at the switch, but its interpreter was not known yet. */
        bool was_early = thread->sleep.stack && thread->sleep.start_ns > inspection->window_ns;
        bool is_urgent = is_owner || was_early || view_is_held_up(thread);
        if (!inspection_has_slept(inspection, thread,
                                  is_urgent ? LONG_HOLDUP_NS : PASSED_OVER_NS) ||
            stack_has_user_frames(thread->sleep.stack) || !(thread->in_scope || is_owner) ||
            map_find(done, view_sleep_key(thread)))
            continue;
        vec_push(chosen, (struct candidate){thread, is_urgent,
                                            .rank = map_put(&kinds, likeness(thread))->number++});
    }
    vec_each (candidate, chosen)
        candidate->alike = map_find(&kinds, likeness(candidate->thread))->number;
    vec_sort(chosen, compare_candidates);
    chosen->count = (size_t)min64((int64_t)chosen->count, MOST_IN_A_ROUND);
    map_free(&owners);
    map_free(&kinds);
}

static void ask_backend(struct backend *backend, candidate_list *candidates)
{
    struct map wanted = {0};
    vec_each (candidate, candidates)
        map_put(&wanted, (uint64_t)candidate->thread->tid)->pointer = &candidate->registers;
    if (wanted.count)
        backend->read_registers(backend, &wanted);
    map_free(&wanted);
}

static void ask_proc(const struct thread_view *thread, struct user_registers *registers)
{
    struct system_call call;
    if (!system_call_read(thread, &call))
        return;
    *registers = (struct user_registers){
        call.pc, .stack_start = call.sp / STACK_PAGE_BYTES * STACK_PAGE_BYTES,
        .stack_size = STACK_BYTES};
    for (size_t i = 0; i < REGISTERS; i++)
        registers->values[i] = i == STACK_POINTER ? call.sp : UNKNOWN_REGISTER;
}

static const struct stack *join(struct strpool *strings, const struct stack *kernel,
                                const struct stack *user)
{
    frame_list frames = {0};
    stack_each (frame, kernel)
        vec_push(&frames, *frame);
    stack_each (frame, user)
        vec_push(&frames, *frame);
    const struct stack *stack = stack_intern(strings, frames.items, frames.count);
    vec_free(&frames);
    return stack;
}

static void unwind(const struct inspection *inspection, const struct thread_view *thread,
                   const struct user_registers *registers, uint8_t *copy)
{
    struct snapshot snapshot = {
        .pc = registers->pc, .stack_start = registers->stack_start, .stack = copy};
    memcpy(snapshot.registers, registers->values, sizeof(snapshot.registers));
    snapshot.stack_size =
        proc_read_memory(thread->tid, registers->stack_start, copy, registers->stack_size);
    if (!snapshot.stack_size)
        return;
    struct callchain chain = {0};
    struct frame_chain interpreted;
    struct runtime *runtime = symbols_interpreter(inspection->symbols, thread->pid);
    if (runtime) {
        chain_reader_copy(runtime, registers->thread_pointer, &interpreted);
        chain.interpreted = &interpreted;
    }
    int64_t copied_ns = inspection_tell_sleep(inspection, thread);
    symbols_unwind(inspection->symbols, thread->pid, &snapshot, &chain);
    if (chain.truncated && !inspection->backend->read_registers)
        frame_pointer_recover(inspection->symbols, thread->pid, thread->tid, &snapshot, &chain);
    const struct stack *user = symbols_stack(inspection->symbols, thread->pid, &chain);
    if (user)
        inspection_tell(
            inspection, thread,
            (struct event){.time_ns = copied_ns,
                           .kind = EVENT_STACK,
                           .flags = ABOUT_TASK_SNAPSHOT,
                           .stack = join(inspection->feed->strings, thread->sleep.stack, user)});
}

void sleep_stacks_inspect(struct inspection *inspection, struct map *done)
{
    struct backend *backend = inspection->backend;
    candidate_list candidates = {0};
    inspection_forget_ended(inspection, done);
    choose(inspection, done, &candidates);
    if (backend->read_registers)
        ask_backend(backend, &candidates);
    AUTO_FREE uint8_t *copy = candidates.count ? memory_resize(NULL, STACK_BYTES, 1) : NULL;
    vec_each (candidate, &candidates) {
        /* The reader's readings wait for nothing but a scope. */
        bool is_late = candidate > candidates.items && !inspection->is_narrowed &&
                       units_now_ns() > inspection->pause_ns;
        if (is_late || !inspection_may_go_on(inspection))
            break;
        map_put(done, view_sleep_key(candidate->thread));
        if (!backend->read_registers)
            ask_proc(candidate->thread, &candidate->registers);
        if (candidate->registers.stack_size)
            unwind(inspection, candidate->thread, &candidate->registers, copy);
    }
    vec_free(&candidates);
}
