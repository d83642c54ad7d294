/* Formats for a file that has lost its own, from records that prove what they are.
 *
 * sched_switch is known by its fields, and by each switch leaving the task that the last one put on
 * its CPU. A kernel numbers a header's tracepoints in a row, upwards or downwards, so that says
 * which of the others is which; and their records must then fit too. */
#pragma once

#include "tracepoint/tracing_data.h"

#define EXAMPLE_BYTES 128
#define MOST_EXAMPLES 512

struct example {
    int64_t time_ns, cpu;
    size_t size; /* of the record, which may be more than is kept */
    uint8_t data[EXAMPLE_BYTES];
};

/* The first records of one tracepoint, with each CPU's in order. */
struct examples {
    uint64_t id;
    VEC(struct example) records;
    const char *name; /* once it is recognised */
};

/* NULL if sched_switch is not among them. The rest of those not recognised only show who runs. */
struct tracing_data *tracing_recognise(struct examples *all, size_t count, bool big_endian,
                                       struct strpool *strings);
