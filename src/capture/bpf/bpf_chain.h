/* The BPF side of an interpreter's chain of frames. */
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

struct chain_scratch {
    struct chain_record record;
    struct chain_buffer buffer;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SCRATCHES);
    __type(key, __u32);
    __type(value, struct chain_scratch);
} chain_scratches SEC(".maps");

/* Each CPU's event writes to the ring of its samples. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} chain_outputs SEC(".maps");

CHAIN_INLINE bool chain_read(void *reader, __u64 address, void *out, __u32 size)
{
    return bpf_probe_read_user(out, size, (void *)address) == 0;
}

static __always_inline bool chain_may_have(__u64 start_stack)
{
    return CAN_FOLLOW_CHAINS && settings.follows_chains && chain_marks[chain_mark_of(start_stack)];
}

/* Returns the bytes of the record in that scratch space, or 0. As a global function it is verified
 * once, and not for each way that leads here, nor what follows for each length of the chain. */
__noinline int chain_take(__u64 start_code, __u64 end_code, __u64 start_stack, __u64 thread_pointer,
                          __u32 index)
{
    struct chain_key key = {start_code, end_code, start_stack};
    struct chain_layout *layout = bpf_map_lookup_elem(&layouts, &key);
    struct chain_scratch *scratch = bpf_map_lookup_elem(&chain_scratches, &index);
    if (!settings.follows_chains || !layout || !scratch)
        return 0;
    chain_copy(NULL, layout, thread_pointer, &scratch->buffer, &scratch->record.chain);
    label(&scratch->record.head, RECORD_CHAIN, current_tid(), 0, 0);
    return sizeof(struct record) + CHAIN_BYTES(*(volatile __u32 *)&scratch->record.chain.count);
}

/* Where the current thread waits. A wait for the global lock can come anywhere, and has no place.
 */
__noinline int chain_locate(__u64 start_code, __u64 end_code, __u64 start_stack,
                            __u64 thread_pointer, __u64 futex)
{
    __u32 index = SCRATCH_OF_SWITCH;
    struct chain_key key = {start_code, end_code, start_stack};
    struct chain_layout *layout = bpf_map_lookup_elem(&layouts, &key);
    struct chain_scratch *scratch = bpf_map_lookup_elem(&chain_scratches, &index);
    if (!settings.follows_chains || !layout || !scratch || chain_is_lock(layout, futex))
        return 0;
    return (int)chain_position(NULL, layout, thread_pointer, &scratch->buffer);
}

/* Call it last, or older verifiers see a copy of the size checked, and the original used. */
static __always_inline bool chain_fits(__u64 *size)
{
    asm volatile("" : "+r"(*size));
    return *size <= sizeof(struct chain_record);
}

static __always_inline void chain_add_position(struct task_struct *task, struct site *site,
                                               const struct user_state *user)
{
    struct mm_struct *mm = task->mm;
    if (RARELY(user->sp && chain_may_have(mm->start_stack)))
        site->depth |= (__u32)chain_locate(mm->start_code, mm->end_code, mm->start_stack, user->tls,
                                           site->address)
                       << SITE_DEPTH_BITS;
}

static __always_inline void chain_send(void *ring, struct task_struct *task,
                                       const struct user_state *user)
{
    struct mm_struct *mm = task->mm;
    if (!user->sp || !chain_may_have(mm->start_stack))
        return;
    __u64 size = (__u32)chain_take(mm->start_code, mm->end_code, mm->start_stack, user->tls,
                                   SCRATCH_OF_SWITCH);
    struct chain_record *record =
        size ? bpf_map_lookup_elem(&chain_scratches, &(__u32){SCRATCH_OF_SWITCH}) : NULL;
    if (record && chain_fits(&size))
        bpf_ringbuf_output(ring, record, size, BPF_RB_NO_WAKEUP);
}

/* It comes just before the sample, in the same ring. */
static __always_inline void chain_send_for_sample(void *context)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    __u64 start_stack = mm ? BPF_CORE_READ(mm, start_stack) : 0;
    if (!start_stack || !chain_may_have(start_stack))
        return;
    __u64 size = (__u32)chain_take(BPF_CORE_READ(mm, start_code), BPF_CORE_READ(mm, end_code),
                                   start_stack, arch_read_thread_pointer(task), SCRATCH_OF_SAMPLE);
    struct chain_record *record =
        size ? bpf_map_lookup_elem(&chain_scratches, &(__u32){SCRATCH_OF_SAMPLE}) : NULL;
    if (!record)
        return;
    record->head.time_ns = CHAIN_SIGNATURE;
    if (chain_fits(&size))
        bpf_perf_event_output(context, &chain_outputs, BPF_F_CURRENT_CPU, record, size);
}
