/* Turns the records of one CPU's ring into events. */
#pragma once

#include "capture/feed.h"

struct bpf_decoder {
    struct feed *feed;
    uint16_t cpu;
    int32_t running; /* the last task that the records put on this CPU */
};

/* `context` is a struct bpf_decoder and `data` a record: the signature that a ring calls. */
void bpf_decode(void *context, const void *data);
