/* Reads one stream of a CTF trace, which is one CPU's events in one channel, into blocks. It runs
 * in the child process, and leaves it to its end to free things. */
#pragma once

#include "formats/ctf/ctf_decode.h"
#include "formats/ctf/ctf_graph.h"
#include "formats/streams/stream.h"

/* What the streams share. A zeroed one, with `graph` set, is ready. */
struct ctf_trace {
    struct ctf_graph *graph;
    struct ctf_decoder decoder;
    bool is_described;
    int64_t origin_ns;
};

/* A zeroed one, with the first three set, is ready. */
struct ctf_lane {
    struct ctf_trace *trace;
    bt_message_iterator *iterator;
    size_t most_entries; /* in a block */

    bt_message_array_const messages; /* those not yet taken */
    uint64_t message_count;
    bool has_failed;             /* after those */
    const struct ctf_file *file; /* the first, if it has several */
    bool matters;                /* it has events that the ledger uses */
    int32_t cpu;
    int64_t discarded;        /* by the end of the packet that comes next */
    int64_t packets;          /* that have begun */
    int64_t begin_ns, end_ns; /* the latest of each */
};

/* A stream_reader. What ends the whole trace, it tells the channel. */
bool ctf_lane_read(void *context, struct block *block);
