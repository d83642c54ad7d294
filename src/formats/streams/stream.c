#include "formats/streams/stream.h"

/* One CPU's clock goes back by no more than its corrections. */
#define SLACK_NS (100 * US)

void block_add_loss(struct block *block, enum entry_role role, int32_t cpu, int64_t time_ns,
                    int64_t count)
{
    struct tracepoint loss = {
        .kind = TRACEPOINT_LOSS, .cpu = cpu, .time_ns = time_ns, .number = count};
    if (cpu >= 0)
        vec_push(&block->entries, (struct entry){loss, .role = role});
}

/* The events among these entries of the first block become one loss. Only perf's CTF may have
 * several CPUs in a stream. */
static void drop(struct stream *stream, size_t from, size_t to)
{
    struct block *block = stream->blocks;
    struct entry *loss = NULL;
    for (size_t i = from; i < to; i++) {
        struct entry *entry = &block->entries.items[i];
        if (entry->role != ENTRY_EVENT)
            continue;
        block->events--;
        if (loss && loss->point.cpu != entry->point.cpu)
            loss = NULL;
        entry->role = loss ? ENTRY_DROPPED : ENTRY_DAMAGE;
        entry->point = (struct tracepoint){.kind = TRACEPOINT_LOSS, .cpu = entry->point.cpu};
        loss = loss ? loss : entry;
        loss->point.number++;
    }
    if (loss)
        time_check_warn(stream->source, block->name, stream->unit, loss->place);
}

void stream_drop_rest(struct stream *stream, size_t from)
{
    drop(stream, from, stream->blocks->entries.count);
}

/* The entries before `to` end too late by `excess_ns`. What shifted them left a step of that size,
 * or two of half of it around a wild time. This is the earliest such step, or `to`. */
static size_t find_shift(const struct block *block, size_t to, int64_t before_ns, int64_t excess_ns)
{
    for (size_t i = 0; i < to; i++) {
        const struct entry *entry = &block->entries.items[i];
        if (entry->role != ENTRY_EVENT)
            continue;
        if (entry->point.time_ns - before_ns >= excess_ns / 2)
            return i;
        before_ns = entry->point.time_ns;
    }
    return to;
}

/* The time of the last event before entry `to`. */
static int64_t time_before(const struct block *block, size_t to, int64_t otherwise_ns)
{
    while (to-- > 0)
        if (block->entries.items[to].role == ENTRY_EVENT)
            return block->entries.items[to].point.time_ns;
    return otherwise_ns;
}

static enum time_verdict judge_event(struct stream *stream, size_t at)
{
    const struct block *block = stream->blocks;
    const struct entry *entries = block->entries.items;
    if (time_check_passes(&stream->check, entries[at].point.time_ns))
        return TIME_BELIEVED;
    int64_t ahead_ns[TIME_CHECK_MOST_AHEAD];
    size_t wanted = time_check_wants(&stream->check);
    size_t count = 0;
    for (size_t i = at + 1; i < block->entries.count && count < wanted; i++)
        if (entries[i].role == ENTRY_EVENT)
            ahead_ns[count++] = entries[i].point.time_ns;
    return time_check_judge(&stream->check, entries[at].point.time_ns, ahead_ns, count, false);
}

/* `before_ns` is the newest time of the earlier blocks. */
static void judge_events(struct stream *stream, int64_t before_ns)
{
    const struct block *block = stream->blocks;
    for (size_t i = 0; i < block->entries.count; i++) {
        int64_t time_ns = block->entries.items[i].point.time_ns;
        if (block->entries.items[i].role != ENTRY_EVENT)
            continue;
        bool is_outside = time_ns == block->first_ns && block->begin_ns <= block->end_ns &&
                          time_ns < block->begin_ns - STREAM_PACKET_SLACK_NS;
        enum time_verdict verdict = is_outside ? TIME_CONTRADICTED : judge_event(stream, i);
        if (verdict == TIME_CONTRADICTED) {
            drop(stream, i, i + 1);
        } else if (verdict == TIME_GOES_BACK && time_ns < before_ns) {
            stream_drop_rest(stream, i);
        } else if (verdict == TIME_GOES_BACK) {
            size_t shift = find_shift(block, i, before_ns, stream->check.newest_ns - time_ns);
            drop(stream, shift, i + 1);
            stream->check.newest_ns = time_before(block, i, before_ns);
        }
    }
}

/* Where two blocks overlap, either may have been shifted. One that could not have been, for want of
 * room to shift it back, is believed. If the two are all that the trace has, one is kept. */
static void judge_end(struct stream *stream, int64_t before_ns)
{
    struct block *block = stream->blocks;
    struct block *next = block + 1;
    const struct block *after = block + 2;
    size_t count = block->entries.count;
    int64_t last_ns = time_before(block, count, 0);
    int64_t stated_ns = block->end_ns ? block->end_ns + STREAM_PACKET_SLACK_NS : block->limit_ns;
    bool is_stated = block->end_ns || !next->events;
    int64_t excess_ns = last_ns - (is_stated ? stated_ns : next->first_ns);
    if (excess_ns <= SLACK_NS || (is_stated && !stated_ns))
        return;
    bool next_has_room =
        !is_stated && (!after->events || after->first_ns - next->last_ns >= excess_ns);
    bool next_is_early =
        next->first_ns < before_ns - SLACK_NS || (after->events && next->last_ns < block->first_ns);
    bool is_whole_trace = stream->is_only_one && stream->turns == 1 && !after->events;
    if (next_has_room && next_is_early)
        return;
    size_t shift =
        find_shift(block, count, is_whole_trace ? block->first_ns : before_ns, excess_ns);
    next_has_room &= !is_whole_trace || shift == count;
    if (is_stated && shift == count) /* then it is the statement that is damaged */
        time_check_warn(stream->source, block->name, stream->unit, block->entries.items->place);
    stream_drop_rest(stream, shift);
    stream->check.newest_ns = next_has_room ? last_ns : time_before(block, count, before_ns);
}

/* The library sorts packets by their beginnings, so one that has been shifted far back comes first,
 * and ends after the next begins. */
static bool is_sorted_to_the_front(const struct stream *stream)
{
    const struct block *block = stream->blocks;
    const struct block *next = block + 1;
    return stream->turns == 1 && next->events && block->end_ns > next->first_ns &&
           time_is_stray(next->first_ns - block->last_ns, block->last_ns - block->first_ns,
                         (int64_t)block->events);
}

/* A loss takes its turn between the events around it, whatever time it came with. */
static void settle(struct block *block, int64_t before_ns)
{
    int64_t time_ns = EVENT_MAX_TIME_NS;
    for (size_t i = block->entries.count; i-- > 0;) {
        struct entry *entry = &block->entries.items[i];
        if (entry->role == ENTRY_EVENT)
            block->first_ns = time_ns = entry->point.time_ns;
        else
            entry->point.time_ns = min64(entry->point.time_ns, time_ns);
    }
    block->last_ns = time_before(block, block->entries.count, before_ns);
}

static void fill(struct stream *stream, struct block *block)
{
    *block = (struct block){{block->entries.items, 0, block->entries.capacity}};
    for (size_t i = 0; !block->events && !stream->has_ended;) {
        stream->has_ended = !stream->read(stream->reader, block);
        for (; i < block->entries.count; i++) {
            struct entry *entry = &block->entries.items[i];
            if (entry->role != ENTRY_EVENT)
                continue;
            /* Just past what is possible, so that differences cannot overflow. */
            int64_t time_ns = min64(max64(entry->point.time_ns, -1), EVENT_MAX_TIME_NS + 1);
            if (!block->events++)
                block->first_ns = time_ns;
            else if (!entry->begins_page)
                stream->longest_step_ns = max64(stream->longest_step_ns, time_ns - block->last_ns);
            block->last_ns = entry->point.time_ns = time_ns;
        }
    }
}

static void turn(struct stream *stream)
{
    struct block *blocks = stream->blocks;
    if (!stream->turns++) {
        stream->check.slack_ns = SLACK_NS;
        for (size_t i = 1; i < STREAM_BLOCKS; i++)
            fill(stream, &blocks[i]);
    }
    struct block spent = blocks[0];
    memmove(blocks, blocks + 1, (STREAM_BLOCKS - 1) * sizeof(*blocks));
    blocks[STREAM_BLOCKS - 1] = spent;
    fill(stream, &blocks[STREAM_BLOCKS - 1]);
    stream->at = 0;

    int64_t before_ns = stream->check.newest_ns;
    if (is_sorted_to_the_front(stream))
        stream_drop_rest(stream, 0);
    judge_events(stream, before_ns);
    if (blocks->events)
        judge_end(stream, before_ns);
    settle(blocks, before_ns);
}

struct entry *stream_peek(struct stream *stream)
{
    const struct block *block = stream->blocks;
    if (stream->at == block->entries.count)
        turn(stream);
    return stream->at < block->entries.count ? &block->entries.items[stream->at] : NULL;
}

void stream_free(struct stream *stream)
{
    for (size_t i = 0; i < STREAM_BLOCKS; i++)
        vec_free(&stream->blocks[i].entries);
}
