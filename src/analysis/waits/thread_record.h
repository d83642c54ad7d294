/* One thread's part of the history: who it is, and its recent spans in order. */
#pragma once

#include "analysis/waits/thread_history.h"

struct thread_record {
    struct past_span *past_spans;
    uint32_t count, capacity;
    struct identity who;
    const char *program;
    struct place *running, *queued, *unknown; /* `queued` may be NULL, or out of date */
    uint64_t serial;
    struct thread_record *next_dead;
    bool stays_apart;
};

/* Shrinks the older half of a past to at most half its size. Each run of short spans gives way to
 * one of them, drawn by length, so every state keeps its expected share of the time. */
void thread_record_thin_out(struct thread_record *record, uint64_t *random);

/* What a waker did at `time_ns`; lowers `*until_ns` to when that changed. It was running when it
 * woke the other, so it has run since its last span. Before its birth, it waited for its parent.
 * What is no span of its past is put in `spare`. */
static inline const struct past_span *thread_record_at(const struct thread_record *record,
                                                       int64_t time_ns, int64_t *until_ns,
                                                       struct past_span *spare)
{
    /* The moment is nearly always among the last few, so the search widens from the end. */
    size_t reach = 4;
    while (reach < record->count && record->past_spans[record->count - reach].end_ns > time_ns)
        reach *= 2;
    size_t low = reach < record->count ? record->count - reach : 0;
    low = FIRST_WHERE(i, low, record->count, record->past_spans[i].end_ns > time_ns);
    if (low == record->count) {
        *spare = (struct past_span){.place = record->running, .cpu = -1};
        return spare;
    }
    const struct past_span *past = &record->past_spans[low];
    bool known = past->start_ns <= time_ns || (low == 0 && past->waker);
    *until_ns = min64(*until_ns, known ? past->end_ns : past->start_ns);
    if (known)
        return past;
    *spare = (struct past_span){.place = record->unknown};
    return spare;
}
