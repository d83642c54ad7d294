/* One CPU's records in the order that they were written, from its ring and its shortcut. */
#pragma once

#include "capture/bpf/bpf_record.h"
#include "capture/bpf/bpf_ring.h"

struct bpf_stream {
    struct bpf_ring ring;
    struct gate *gate;
    const struct shortcut_block *blocks; /* or NULL, for a CPU that has no shortcut */
    uint32_t block_count;
    uint64_t tail;
};

/* The hooks may write to it from here on. */
void bpf_stream_open_shortcut(struct bpf_stream *stream, const struct shortcut_block *all,
                              uint32_t first, uint32_t count);

/* Hands over every record that was begun before the call. False if one is not finished yet. */
bool bpf_stream_drain(struct bpf_stream *stream, bpf_consumer *consume, void *context);
