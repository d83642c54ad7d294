/* Turns CTF events into tracepoints. perf keeps the kernel's names for events and fields, and LTTng
 * has its own. It runs in the child process, and leaves it to its end to free things. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "base/map.h"
#include "formats/sandbox/child_channel.h"

struct ctf_decoder {
    struct map layouts;  /* by event class */
    struct map channels; /* the stream classes whose losses matter */
    bool is_lttng;
    bool has_raw_states; /* those of Linux 4.14 and later, which the kernel itself never prints */
    int64_t release;     /* the kernel's, or 0 */
    char state[24];
};

/* Of a zeroed decoder. It describes the trace in the notes. */
void ctf_decoder_init(struct ctf_decoder *decoder, const bt_trace *trace, struct notes *notes);

/* Whether the stream carries any events that the ledger uses. */
bool ctf_stream_matters(const struct ctf_decoder *decoder, const bt_stream *stream);

/* Fills in all but the time. `cpu` is that of its packet. False if a field is missing or absurd. */
bool ctf_decode(struct ctf_decoder *decoder, const bt_event *event, int64_t cpu,
                struct tracepoint *point);

/* The integer member of a structure, which may be NULL; or `otherwise`. */
int64_t ctf_number(const bt_field *structure, const char *name, int64_t otherwise);
