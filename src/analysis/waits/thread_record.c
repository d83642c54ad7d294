#include "analysis/waits/thread_record.h"

#include "base/random.h"

void thread_record_thin_out(struct thread_record *record, uint64_t *random)
{
    struct past_span *past_spans = record->past_spans;
    size_t old = record->count / 2;
    int64_t grain_ns =
        (past_spans[old].start_ns - past_spans[0].start_ns) / (int64_t)(old / 4 - 1) + 1;
    size_t kept = 1;
    for (const struct past_span *next = past_spans + 1; next < past_spans + old; next++) {
        struct past_span *last = &past_spans[kept - 1];
        int64_t start_ns = last->start_ns;
        if (next->end_ns - start_ns > grain_ns) {
            past_spans[kept++] = *next;
            continue;
        }
        if (random_below(random, next->end_ns - start_ns + 1) > last->end_ns - start_ns)
            *last = *next;
        last->start_ns = start_ns;
        last->end_ns = next->end_ns;
    }
    memmove(past_spans + kept, past_spans + old, (record->count - old) * sizeof(*past_spans));
    record->count -= (uint32_t)(old - kept);
}
