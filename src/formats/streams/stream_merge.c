#include "formats/streams/stream_merge.h"

/* A silence of all CPUs that falls just between two pages of one of them, and is this much longer
 * than any step inside its pages, is no coincidence. */
#define ADRIFT_STEPS 4
#define ADRIFT_NS (10 * MS)

static bool comes_before(const struct stream_turn *a, const struct stream_turn *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->stream < b->stream;
}

static void sink(struct stream_merge *merge, size_t at)
{
    struct stream_turn *heap = merge->heap.items;
    for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
        child += child + 1 < merge->heap.count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &heap[at]))
            break;
        struct stream_turn later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

/* Of a stream's first or last block, which is `gap_ns` from all other events. */
static bool is_adrift(const struct stream_merge *merge, const struct stream *stream, int64_t gap_ns)
{
    return merge->has_company && !stream->blocks->begin_ns &&
           (stream->turns > 1 || stream->blocks[1].events) && gap_ns > ADRIFT_NS &&
           gap_ns / ADRIFT_STEPS > stream->longest_step_ns;
}

/* Where buffers were overwritten, each CPU reaches back as far as it happens to. */
static void judge_start(struct stream_merge *merge)
{
    struct stream *earliest = NULL;
    vec_each (stream, &merge->streams) {
        const struct block *block = stream->blocks;
        if (!block->events)
            continue;
        merge->has_company |= earliest != NULL;
        if (!earliest || block->first_ns < earliest->blocks->first_ns)
            earliest = stream;
    }
    int64_t least_ns = EVENT_MAX_TIME_NS;
    int64_t most_ns = 0;
    int64_t count = 0;
    vec_each (stream, &merge->streams) {
        if (stream->blocks->events && stream->blocks->entries.items->role != ENTRY_EVENT)
            return;
        for (size_t i = stream == earliest; i < STREAM_BLOCKS; i++) {
            const struct block *block = &stream->blocks[i];
            count += (int64_t)block->events;
            least_ns = block->events ? min64(least_ns, block->first_ns) : least_ns;
            most_ns = block->events ? max64(most_ns, block->last_ns) : most_ns;
        }
    }
    if (!earliest || !count || earliest->blocks->begin_ns)
        return;
    int64_t gap_ns = least_ns - earliest->blocks->last_ns;
    if (time_is_stray(gap_ns, most_ns - least_ns, count) || is_adrift(merge, earliest, gap_ns))
        stream_drop_rest(earliest, 0);
}

/* Of the next event, when no other stream has any left. Inside a page, events that follow it bear
 * witness for it, though they would have been shifted with it. */
static bool is_stray_end(const struct stream_merge *merge, const struct stream *stream,
                         int64_t time_ns)
{
    const struct block *block = stream->blocks;
    int64_t gap_ns = time_ns - merge->newest_ns;
    if (gap_ns <= ADRIFT_NS || block->end_ns || block[1].events)
        return false;
    bool begins_page = block->entries.items[stream->at].begins_page;
    bool is_alone = begins_page || time_ns == block->last_ns;
    return (begins_page && is_adrift(merge, stream, gap_ns)) ||
           time_is_stray(gap_ns, merge->newest_ns - merge->first_ns,
                         is_alone ? merge->events : min64(merge->events, 2));
}

static void begin(struct stream_merge *merge)
{
    merge->has_begun = true;
    vec_each (stream, &merge->streams) {
        stream->is_only_one = merge->streams.count == 1;
        stream_peek(stream);
    }
    judge_start(merge);
    vec_each (stream, &merge->streams)
        if (stream->blocks->entries.count)
            vec_push(&merge->heap,
                     (struct stream_turn){stream_peek(stream)->point.time_ns, stream});
    for (size_t at = merge->heap.count / 2; at-- > 0;)
        sink(merge, at);
}

static void move_on(struct stream_merge *merge)
{
    struct stream_turn *top = merge->heap.items;
    top->stream->at++;
    const struct entry *next = stream_peek(top->stream);
    if (next)
        top->time_ns = next->point.time_ns;
    else
        *top = merge->heap.items[--merge->heap.count];
    sink(merge, 0);
}

static const struct entry *give_loss(struct stream_merge *merge, const struct entry *loss)
{
    merge->loss = *loss;
    merge->loss.point.time_ns = merge->newest_ns;
    return &merge->loss;
}

static const struct entry *give_event(struct stream_merge *merge, const struct entry *event)
{
    if (!merge->events++)
        merge->first_ns = event->point.time_ns;
    merge->newest_ns = max64(merge->newest_ns, event->point.time_ns);
    merge->has_taken = true;
    return event;
}

const struct entry *stream_merge_next(struct stream_merge *merge)
{
    if (!merge->has_begun)
        begin(merge);
    if (merge->has_taken)
        move_on(merge);
    for (merge->has_taken = false; merge->heap.count; move_on(merge)) {
        struct stream *stream = merge->heap.items->stream;
        const struct entry *entry = &stream->blocks->entries.items[stream->at];
        if (entry->role == ENTRY_EVENT && merge->events) {
            if (merge->held.count)
                return give_loss(merge, &merge->held.items[--merge->held.count]);
            if (merge->heap.count == 1 && is_stray_end(merge, stream, entry->point.time_ns))
                stream_drop_rest(stream, stream->at);
        }
        if (entry->role == ENTRY_EVENT)
            return give_event(merge, entry);
        /* Before the first event, the translator takes a loss for an overwritten start. */
        if (entry->role == ENTRY_LOSS || (entry->role == ENTRY_DAMAGE && merge->events)) {
            merge->has_taken = true;
            return give_loss(merge, entry);
        }
        if (entry->role == ENTRY_DAMAGE || (entry->role == ENTRY_EDGE && merge->events))
            vec_push(&merge->held, *entry);
    }
    return NULL;
}

void stream_merge_free(struct stream_merge *merge)
{
    vec_each (stream, &merge->streams)
        stream_free(stream);
    vec_free(&merge->streams);
    vec_free(&merge->heap);
    vec_free(&merge->held);
}
