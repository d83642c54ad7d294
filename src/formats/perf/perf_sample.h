/* The fields that an event's sample_type puts in its records; see perf_event_open(2). */
#pragma once

#include "base/util.h"
#include "formats/perf/perf_header.h"
#include "symbol/perf_frames.h"

struct perf_sample {
    int32_t pid, tid;
    int64_t time_ns, cpu; /* -1 where the record has none */
    const struct perf_layout *layout;
    struct cursor chain, raw;
    struct cursor counters, rest; /* from PERF_SAMPLE_READ on, and what follows the raw data */
};

struct perf_counts {
    uint64_t id, value;
    uint64_t enabled_ns, running_ns; /* 0 unless both are there */
};

/* Works out where the fields are, from the layout's sample_type. */
void perf_sample_plan(struct perf_layout *layout);

/* The body of a PERF_RECORD_SAMPLE. False if it is of an unknown event, too short, or contradicts
 * itself. */
bool perf_sample_parse(struct perf_header *header, struct cursor body, struct perf_sample *sample);

/* The same, but also false unless the layout is plain and perf_sample_parse() has met the id. */
static inline bool perf_sample_parse_plain(const struct perf_header *header, const uint8_t *body,
                                           size_t size, struct perf_sample *sample)
{
    if (RARELY(size < header->id_place + 8))
        return false;
    uint64_t id = load_fixed(body + header->id_place, 8, false);
    const struct perf_recent_id *recent = &header->recent_ids[id % PERF_RECENT_IDS];
    const struct perf_layout *layout = recent->layout;
    if (RARELY(recent->id != id) || RARELY(!layout) || RARELY(size < layout->places.end + 8))
        return false;

    const struct perf_places *places = &layout->places;
    sample->pid = (int32_t)load_fixed(body + places->tid, 4, false);
    sample->tid = (int32_t)load_fixed(body + places->tid + 4, 4, false);
    sample->time_ns = (int64_t)load_fixed(body + places->time, 8, false);
    sample->cpu = (int64_t)load_fixed(body + places->cpu, 4, false);
    sample->layout = layout;
    sample->chain.left = 0;
    sample->raw.at = body + places->end + 4;
    sample->raw.left = (size_t)load_fixed(body + places->end, 4, false);
    return USUALLY(size - places->end - 4 - (uint64_t)sample->raw.left < 8) &&
           USUALLY(sample->cpu == recent->cpu) &&
           USUALLY(load_fixed(sample->raw.at, 2, false) == layout->config);
}

/* With what --call-graph dwarf adds. */
struct perf_frames perf_sample_frames(const struct perf_header *header,
                                      const struct perf_sample *sample);
/* The totals of the counter at `index` among those that the sample has read. False past the last.
 */
bool perf_sample_counts(const struct perf_sample *sample, uint64_t index,
                        struct perf_counts *counts);
/* 0 if it has none. */
uint64_t perf_sample_period(const struct perf_sample *sample, struct cursor body);
/* The time that a sample of --off-cpu tells of, or 0 if it is some other output of BPF's. Sets its
 * thread and its call chain to those that slept. */
uint64_t perf_sample_take_off_cpu(struct perf_sample *sample, struct cursor body);
/* Where and when any other record was made. */
struct perf_sample perf_sample_place(const struct perf_header *header, uint32_t type,
                                     struct cursor body);
