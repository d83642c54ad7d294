#include "formats/perf/perf_prescan.h"

#include <linux/perf_event.h>

#include "base/memory.h"
#include "base/util.h"
#include "formats/perf/perf_features.h"
#include "formats/perf/perf_sample.h"
#include "tracepoint/tracing_recognise.h"

struct prescan {
    VEC(struct examples) tracepoints;
    struct map indexes;  /* by the tracepoint's id */
    struct map speakers; /* the same to one of its layouts, since twins repeat each other */
};

static void take_sample(struct prescan *prescan, const struct perf_sample *sample)
{
    const struct perf_layout *layout = sample->layout;
    struct map_entry *speaker = map_put(&prescan->speakers, layout->config);
    speaker->pointer = speaker->pointer ? speaker->pointer : (void *)layout;
    size_t index = map_index(&prescan->indexes, layout->config, prescan->tracepoints.count);
    struct examples *examples = vec_at(&prescan->tracepoints, index);
    examples->id = layout->config;
    if (speaker->pointer != layout || examples->records.count == MOST_EXAMPLES)
        return;
    struct example example = {sample->time_ns, sample->cpu, sample->raw.left};
    memcpy(example.data, sample->raw.at, (size_t)min64((int64_t)example.size, EXAMPLE_BYTES));
    vec_push(&examples->records, example);
}

static bool gather(struct prescan *prescan, struct perf_stream *stream, struct error *error)
{
    struct perf_record record;
    do {
        struct perf_sample sample;
        if (!perf_stream_next(stream, &record, error))
            return false;
        if (record.type == PERF_RECORD_FINISHED_ROUND)
            perf_stream_turn(stream, 0);
        if (record.type == PERF_RECORD_SAMPLE &&
            perf_sample_parse(&stream->header, record.body, &sample) &&
            sample.layout->is_tracepoint && sample.raw.left)
            take_sample(prescan, &sample);
    } while (record.type);
    return true;
}

static const char *describe(const struct prescan *prescan, struct strpool *strings)
{
    AUTO_FREE char *text = NULL;
    size_t others = 0;
    vec_each (tracepoint, &prescan->tracepoints) {
        others += !tracepoint->name;
        if (tracepoint->name)
            memory_append(&text, "%s%s",
                          text ? ", "
                               : ". It lacks the formats of its tracepoints, so these were told by "
                                 "their records: ",
                          tracepoint->name);
    }
    if (others)
        memory_append(&text, "; %zu more only show%s who ran", others, others == 1 ? "s" : "");
    return strpool_add_text(strings, text);
}

bool perf_prescan(struct perf_stream *stream, struct error *error)
{
    struct perf_header *header = &stream->header;
    struct source_info before = header->source->info;
    struct prescan prescan = {0};
    bool done = gather(&prescan, stream, error) && perf_stream_rewind(stream, error);
    /* The real pass meets the same faults. */
    header->source->info = before;
    struct tracing_data *tracing =
        done ? tracing_recognise(prescan.tracepoints.items, prescan.tracepoints.count,
                                 header->big_endian, &header->source->strings)
             : NULL;
    if (tracing) {
        perf_features_set_tracing(header, tracing);
        stream->remark = describe(&prescan, &header->source->strings);
    }
    vec_each (tracepoint, &prescan.tracepoints)
        vec_free(&tracepoint->records);
    vec_free(&prescan.tracepoints);
    map_free(&prescan.indexes);
    map_free(&prescan.speakers);
    return done;
}
