/* The BPF side of the rings: their maps, and writing a record. */
#pragma once

#include "capture/bpf/bpf_kernel.h"
#include "capture/bpf/bpf_record.h"

const volatile struct settings settings = {0};

/* Only a pattern: the reader makes the real rings, of any size, and sizes the two arrays. */
struct ring {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __type(key, __u32);
    __array(values, struct ring);
} rings SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct gate);
} gates SEC(".maps");

static __always_inline __u32 current_tid(void)
{
    return (__u32)bpf_get_current_pid_tgid();
}

static __always_inline struct gate *gate_here(void)
{
    __u32 cpu = bpf_get_smp_processor_id();
    return bpf_map_lookup_elem(&gates, &cpu);
}

/* A reader that dozes is woken once, when the CPU has used up its allowance of records, or when a
 * task's cgroup must be looked up while it still lives. */
static __always_inline void rouse(struct gate *gate, void *ring, bool is_urgent)
{
    __u64 left = gate->allowance;
    if (!left)
        return;
    gate->allowance = left = is_urgent ? 0 : left - 1;
    void *nothing = left ? NULL : bpf_ringbuf_reserve(ring, sizeof(left), 0);
    if (nothing)
        bpf_ringbuf_discard(nothing, BPF_RB_FORCE_WAKEUP);
}

static __always_inline void label(struct record *record, enum record_type type, __u32 tid,
                                  __u32 detail, __u32 other)
{
    record->type_and_tid = (__u32)type << RECORD_ID_BITS | tid;
    record->detail_and_other = detail << RECORD_ID_BITS | (other & RECORD_ID_MASK);
}

/* The clock is read after the reservation. So a reader that finds no record under way knows that
 * every later one has a later time. */
static __always_inline void *begin(__u64 size, enum record_type type, __u32 tid, __u32 detail,
                                   __u32 other)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct gate *gate = bpf_map_lookup_elem(&gates, &cpu);
    void *ring = bpf_map_lookup_elem(&rings, &cpu);
    if (!gate)
        return NULL;
    if (settings.may_doze && ring)
        rouse(gate, ring, type == RECORD_REGROUP || (type == RECORD_FORK && detail));
    struct record *record = ring && !gate->closed_ns ? bpf_ringbuf_reserve(ring, size, 0) : NULL;
    if (!record) {
        if (!gate->closed_ns)
            gate->closed_ns = bpf_ktime_get_ns();
        __sync_fetch_and_add(&gate->lost, 1);
        return NULL;
    }
    gate->ring_is_ahead = true;
    record->time_ns = bpf_ktime_get_ns();
    label(record, type, tid, detail, other);
    return record;
}

static __always_inline int emit(enum record_type type, __u32 tid, __u32 detail, __u32 other)
{
    struct record *record = begin(sizeof(*record), type, tid, detail, other);
    if (record)
        bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    return 0;
}

static __always_inline int emit_value(enum record_type type, __u32 tid, __u32 detail, __u64 value)
{
    struct value_record *record = begin(sizeof(*record), type, tid, detail, 0);
    if (record) {
        record->value = value;
        bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
    }
    return 0;
}

/* This CPU's ring, if `size` more bytes leave half of it free: a stack or a file's name must never
 * be what makes us lose an event. */
static __always_inline void *ring_for_extras(__u64 size)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct gate *gate = bpf_map_lookup_elem(&gates, &cpu);
    void *ring = bpf_map_lookup_elem(&rings, &cpu);
    if (!gate || !ring || gate->closed_ns)
        return NULL;
    gate->ring_is_ahead = true;
    __u64 used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
    return 2 * (used + size) <= bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) ? ring : NULL;
}
