/* One CPU's BPF ring buffer, read straight from its mapping. libbpf's reader does not tell whether
 * it stopped at the end or at a record still being written, and the watermark depends on that. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A writer needs well under a microsecond, unless it has lost its CPU. */
#define BPF_RING_SPINS 2000

struct bpf_ring {
    int fd;
    size_t size;
    unsigned long *consumer;
    const unsigned long *producer; /* the data follows its page, mapped twice over */
};

int bpf_ring_create_map(size_t size);
bool bpf_ring_open(struct bpf_ring *ring, size_t size, struct error *error);
void bpf_ring_close(struct bpf_ring *ring);

/* `size` is a multiple of 8. */
typedef void bpf_consumer(void *context, const void *record, size_t size);

/* The position after the last record that has been reserved. */
unsigned long bpf_ring_end(const struct bpf_ring *ring);
/* Hands over the records before `end` that are left. False if one is not finished yet. */
bool bpf_ring_drain(struct bpf_ring *ring, unsigned long end, bpf_consumer *consume, void *context);
