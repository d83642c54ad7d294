/* One CPU of the `bpf` back end, from its ring to the feed. A reader drains it into a chunk, and
 * the analysis decodes that. */
#pragma once

#include "capture/bpf/bpf_decode.h"
#include "capture/bpf/bpf_packing.h"
#include "capture/bpf/bpf_stream.h"

enum flow {
    FLOW_OFF, /* the CPU is offline, or not set up yet */
    FLOW_ON,
    FLOW_OVERFLOW, /* the gate has closed, and the gap is reported */
};

struct bpf_tap {
    struct bpf_stream stream;
    enum flow flow;
    uint64_t lost; /* of the gate's count, the part that is accounted for */
    struct packing *packing, *unpacking;
    struct bpf_decoder decoder;
};

/* True if all that happened before the call is now in the chunk. */
bool bpf_tap_drain(struct bpf_tap *tap, struct chunk *chunk);
void bpf_tap_decode(struct bpf_tap *tap, struct piece *piece);
/* The records that have been turned away since the last call. */
int64_t bpf_tap_take_lost(struct bpf_tap *tap);
void bpf_tap_free(struct bpf_tap *tap);
