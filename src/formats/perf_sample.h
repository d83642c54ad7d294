/* The fields that an event's sample_type puts in its records; see perf_event_open(2). */
#pragma once

#include "formats/perf_header.h"

struct perf_sample {
    int32_t pid, tid;
    int64_t time_ns, cpu; /* -1 where the record has none */
    const struct perf_layout *layout;
    struct cursor chain, raw; /* empty unless it is a tracepoint's */
};

/* Works out where the fields are, from the layout's sample_type. */
void perf_sample_plan(struct perf_layout *layout);

/* The body of a PERF_RECORD_SAMPLE. False if it is too short, or of an unknown event. */
bool perf_sample_parse(const struct perf_header *header, struct cursor body,
                       struct perf_sample *sample);
/* What --call-graph dwarf adds to that sample. False unless it is there, of a 64-bit process. */
bool perf_sample_user_state(const struct perf_sample *sample, struct cursor body,
                            struct cursor *registers, struct cursor *stack);
/* The fields at the end of any other record. */
struct perf_sample perf_sample_trailer(const struct perf_header *header, struct cursor body);
