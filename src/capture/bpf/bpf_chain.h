/* The BPF side of an interpreter's chain of frames.
 *
 * The switch's hook goes on in other programs for that work. With a loop or a call more in the hook
 * itself, the verifiers before Linux 6.2 take minutes over it, and then refuse it. */
#pragma once

#include "capture/bpf/bpf_arch.h"
#include "capture/bpf/bpf_emit.h"
#include "symbol/runtimes/frame_chain_walk.h"

/* Set by the reader for each address space with a layout, so that others need no lookup. */
__u8 chain_marks[CHAIN_MARKS];

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, struct chain_key);
    __type(value, struct chain_layout);
} layouts SEC(".maps");

/* A sample can interrupt a switch. */
enum { SCRATCH_OF_SWITCH, SCRATCH_OF_SAMPLE, SCRATCHES };

struct chain_place {
    __u64 lock;
    __u32 position;
};

struct chain_scratch {
    struct chain_record record;
    struct chain_buffer buffer;
    struct chain_layout layout;
    __u64 address; /* of the next frame */
    struct chain_place place;
    bool is_located;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SCRATCHES);
    __type(key, __u32);
    __type(value, struct chain_scratch);
} chain_scratches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, CHAIN_PROGRAMS);
    __type(key, __u32);
    __type(value, __u32);
} chain_programs SEC(".maps");

/* Each CPU's event writes to the ring of its samples. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} chain_outputs SEC(".maps");

CHAIN_INLINE void chain_read(void *reader, __u64 address, void *out, __u32 size)
{
    bpf_probe_read_user(out, size, (void *)address);
}

static __always_inline bool chain_may_have(__u64 start_stack)
{
    return CAN_FOLLOW_CHAINS && settings.follows_chains && chain_marks[chain_mark_of(start_stack)];
}

#if CAN_FOLLOW_CHAINS

/* As a global function it is verified once, and not for each frame. */
__noinline int chain_step(__u32 index)
{
    struct chain_scratch *scratch = bpf_map_lookup_elem(&chain_scratches, &index);
    return scratch && chain_add(NULL, &scratch->layout, &scratch->address, &scratch->buffer,
                                &scratch->record.chain);
}

#else
#define chain_step(index) false
#endif

/* That of the current thread, or NULL. */
static __always_inline struct chain_record *chain_take(__u32 index, __u64 *size)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    struct chain_key key = {.start_stack = mm ? BPF_CORE_READ(mm, start_stack) : 0};
    if (!key.start_stack || !chain_may_have(key.start_stack))
        return NULL;
    key.start_code = BPF_CORE_READ(mm, start_code);
    key.end_code = BPF_CORE_READ(mm, end_code);
    struct chain_layout *layout = bpf_map_lookup_elem(&layouts, &key);
    struct chain_scratch *scratch = bpf_map_lookup_elem(&chain_scratches, &(__u32){index});
    if (!layout || !scratch)
        return NULL;
    scratch->layout = *layout;
    scratch->address =
        chain_begin(NULL, layout, arch_read_thread_pointer(task), &scratch->record.chain);
    for (int i = 0; i <= CHAIN_FRAMES && chain_step(index); i++)
        continue;
    label(&scratch->record.head, RECORD_CHAIN, current_tid(), 0, 0);
    *size = sizeof(struct record) + CHAIN_BYTES(scratch->record.chain.count);
    return &scratch->record;
}

/* Call it last, or older verifiers see a copy of the size checked, and the original used. */
static __always_inline bool chain_fits(__u64 *size)
{
    asm volatile("" : "+r"(*size));
    return *size <= sizeof(struct chain_record);
}

/* For the start of the switch's hook. Unless the task is no interpreter's, it first leaves for the
 * function below, which comes back to that start. */
static __always_inline struct chain_place chain_locate(void *context, struct task_struct *task,
                                                       bool sleeps)
{
    struct chain_scratch *scratch = NULL;
    if (RARELY(task->mm && chain_may_have(task->mm->start_stack)))
        scratch = bpf_map_lookup_elem(&chain_scratches, &(__u32){SCRATCH_OF_SWITCH});
    if (scratch && !scratch->is_located && sleeps)
        bpf_tail_call(context, &chain_programs, CHAIN_PROGRAM_LOCATE);
    if (!scratch || !scratch->is_located)
        return (struct chain_place){0};
    scratch->is_located = false;
    return scratch->place;
}

static __always_inline void chain_find_place(void *context, struct task_struct *task)
{
    struct mm_struct *mm = task->mm;
    struct chain_key key = {mm->start_code, mm->end_code, mm->start_stack};
    struct chain_layout *layout = bpf_map_lookup_elem(&layouts, &key);
    struct chain_scratch *scratch =
        bpf_map_lookup_elem(&chain_scratches, &(__u32){SCRATCH_OF_SWITCH});
    if (!scratch)
        return;
    scratch->place =
        layout ? (struct chain_place){layout->lock,
                                      chain_position(NULL, layout, arch_thread_pointer(task),
                                                     &scratch->buffer)}
               : (struct chain_place){0};
    scratch->is_located = true;
    bpf_tail_call(context, &chain_programs, CHAIN_PROGRAM_SWITCH);
}

/* For the end of that hook. Does not return, if the task may have a chain. */
static __always_inline void chain_follow_switch(void *context, struct task_struct *task)
{
    if (task->mm && chain_may_have(task->mm->start_stack))
        bpf_tail_call(context, &chain_programs, CHAIN_PROGRAM_COPY);
}

/* It comes just after the departure. */
static __always_inline void chain_send_for_switch(void)
{
    __u64 size = 0;
    struct chain_record *record = chain_take(SCRATCH_OF_SWITCH, &size);
    void *ring = record ? ring_for_extras(size) : NULL;
    if (ring && chain_fits(&size))
        bpf_ringbuf_output(ring, record, size, BPF_RB_NO_WAKEUP);
}

/* It comes just before the sample, in the same ring. */
static __always_inline void chain_send_for_sample(void *context)
{
    __u64 size = 0;
    struct chain_record *record = chain_take(SCRATCH_OF_SAMPLE, &size);
    if (!record)
        return;
    record->head.time_ns = CHAIN_SIGNATURE;
    if (chain_fits(&size))
        bpf_perf_event_output(context, &chain_outputs, BPF_F_CURRENT_CPU, record, size);
}
