#include "run/slicer.h"

/* How many of its events are before `time_ns`. */
static size_t count_before(const struct batch *batch, int64_t time_ns)
{
    size_t count = 0;
    while (count < batch->count && batch->events[count].time_ns < time_ns)
        count++;
    return count;
}

bool slicer_read(struct slicer *slicer, struct source *source, struct batch *batch,
                 struct error *error)
{
    struct batch *rest = &slicer->rest;
    if (!slicer->has_rest && !source->read(source, rest, error))
        return false;
    if (slicer->step_ns && !slicer->edge_ns && rest->count)
        slicer->edge_ns = (rest->events[0].time_ns / slicer->step_ns + 1) * slicer->step_ns;

    *batch = *rest;
    slicer->has_rest = slicer->edge_ns && rest->watermark_ns > slicer->edge_ns;
    if (slicer->has_rest) {
        *batch = (struct batch){rest->events, count_before(rest, slicer->edge_ns), slicer->edge_ns};
        rest->count -= batch->count;
        if (batch->count)
            rest->events += batch->count;
        slicer->edge_ns += slicer->step_ns;
    }
    return true;
}
