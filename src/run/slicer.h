/* Cuts a source's batches at each multiple of a step on the trace's clock, so that whoever looks
 * between batches sees the same moments, however the events came. */
#pragma once

#include "event/source.h"

/* Zero it, then set the step. With a step of 0 the batches stay as they are. */
struct slicer {
    int64_t step_ns;
    int64_t edge_ns; /* the next multiple; 0 before the first event */
    struct batch rest;
    bool has_rest;
};

bool slicer_read(struct slicer *slicer, struct source *source, struct batch *batch,
                 struct error *error);
