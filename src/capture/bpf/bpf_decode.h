/* Turns the records of one CPU's ring into events. */
#pragma once

#include "capture/deferred_event.h"
#include "capture/feed.h"

struct bpf_decoder {
    struct feed *feed;
    uint16_t cpu;
    int32_t running; /* the last task that the records put on this CPU */

    /* What has come ahead of the departure of `extras_tid`. */
    int32_t extras_tid;
    struct file_record file;
    bytes stack;
    /* The last departure with one, which a chain of frames may follow. */
    struct stacked_departure {
        struct departure *departure;
        int64_t time_ns;
        int32_t tid;
    } last_stack;
};

/* `data` is a record. */
void bpf_decode(struct bpf_decoder *decoder, const void *data);
void bpf_decoder_free(struct bpf_decoder *decoder);

/* Adds the deferred events of a task snapshot's record to `out`, without their time. */
void bpf_decode_sleeper(struct feed *feed, const struct sleeper_record *record, event_list *out);
/* For a back end's `read_registers`. */
void bpf_decode_registers(const struct feed *feed, const struct sleeper_record *record,
                          const struct map *wanted);
