/* The BPF side of the shortcut, which takes switches and wake-ups past the ring buffer's lock.
 *
 * It is only for hooks that run with interrupts off: they cannot nest, so plain stores will do. A
 * record that finds no room goes through the ring, which alone decides what is lost. */
#pragma once

#include "capture/bpf/bpf_emit.h"

#define CACHE_LINE_BYTES 64

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct shortcut_block);
} shortcuts SEC(".maps");

/* The place of the next record, or NULL if the shortcut is full. */
static __always_inline void *shortcut_place(struct gate *gate)
{
    __u64 head = gate->head;
    __u64 offset = head % SHORTCUT_BLOCK_BYTES;
    __u32 index = gate->first_block + shortcut_block_of(head, settings.shortcut_blocks);
    struct shortcut_block *block = bpf_map_lookup_elem(&shortcuts, &index);
    if (!block || offset > SHORTCUT_LAST_OFFSET)
        return NULL;
    if (USUALLY(offset))
        return block->bytes + offset;
    if (head + SHORTCUT_BLOCK_BYTES > gate->limit)
        return NULL;
    /* The block's cache misses then overlap. One at a time, they cost more than the rest. */
    for (int line = 0; line < SHORTCUT_BLOCK_BYTES; line += CACHE_LINE_BYTES)
        *(volatile __u8 *)(block->bytes + line) = 0;
    return block->bytes;
}

static __always_inline void shortcut_publish(struct gate *gate, __u64 size)
{
    barrier();
    gate->head = shortcut_after(gate->head, size);
    barrier();
}

/* Tells the reader how much of the ring comes before the next record. */
static __always_inline bool shortcut_mark_ring(struct gate *gate, void *ring)
{
    struct record *mark = ring ? shortcut_place(gate) : NULL;
    if (!mark)
        return false;
    mark->time_ns = bpf_ringbuf_query(ring, BPF_RB_PROD_POS);
    mark->type_and_tid = (__u32)RECORD_RING_MARK << RECORD_ID_BITS;
    shortcut_publish(gate, sizeof(*mark));
    gate->ring_is_ahead = false;
    return true;
}

static __always_inline bool shortcut_try(enum record_type type, __u32 tid, __u32 detail,
                                         __u32 other, const struct site *site)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct gate *gate = settings.shortcut_blocks ? bpf_map_lookup_elem(&gates, &cpu) : NULL;
    if (!gate || gate->closed_ns)
        return false;
    if (RARELY(gate->ring_is_ahead) && !shortcut_mark_ring(gate, bpf_map_lookup_elem(&rings, &cpu)))
        return false;
    struct departure_record *record = shortcut_place(gate);
    if (!record)
        return false;
    record->head.time_ns = 0;
    label(&record->head, type, tid, detail, other);
    if (site)
        record->site = *site;
    /* As in the ring, the clock is read last. The reader waits at a record that has no time. */
    shortcut_publish(gate, site ? sizeof(*record) : sizeof(record->head));
    record->head.time_ns = bpf_ktime_get_ns();
    void *ring = settings.may_doze ? bpf_map_lookup_elem(&rings, &cpu) : NULL;
    if (ring)
        rouse(gate, ring, false);
    return true;
}

static __always_inline int shortcut_emit(enum record_type type, __u32 tid, __u32 detail,
                                         __u32 other)
{
    return USUALLY(shortcut_try(type, tid, detail, other, NULL)) ? 0
                                                                 : emit(type, tid, detail, other);
}
