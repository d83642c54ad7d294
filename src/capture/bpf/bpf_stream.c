#include "capture/bpf/bpf_stream.h"

static void give_room(struct bpf_stream *stream)
{
    uint64_t limit = stream->tail + (uint64_t)stream->block_count * SHORTCUT_BLOCK_BYTES;
    __atomic_store_n(&stream->gate->limit, limit, __ATOMIC_RELEASE);
}

void bpf_stream_open_shortcut(struct bpf_stream *stream, const struct shortcut_block *all,
                              uint32_t first, uint32_t count)
{
    stream->blocks = all + first;
    stream->block_count = count;
    stream->gate->first_block = first;
    give_room(stream);
}

static bool is_finished(const struct record *record)
{
    for (int spins = 0; spins < BPF_RING_SPINS; spins++)
        if (__atomic_load_n(&record->time_ns, __ATOMIC_ACQUIRE))
            return true;
    return false;
}

static bool drain_shortcut(struct bpf_stream *stream, bpf_consumer *consume, void *context)
{
    uint64_t head = __atomic_load_n(&stream->gate->head, __ATOMIC_ACQUIRE);
    while (stream->tail != head) {
        const struct shortcut_block *block =
            stream->blocks + shortcut_block_of(stream->tail, stream->block_count);
        const struct record *record =
            (const void *)(block->bytes + stream->tail % SHORTCUT_BLOCK_BYTES);
        enum record_type type = record_type_of(record);
        size_t size = type == RECORD_DEPARTURE ? sizeof(struct departure_record) : sizeof(*record);
        if (type == RECORD_RING_MARK) {
            if (!bpf_ring_drain(&stream->ring, record->time_ns, consume, context))
                break;
        } else if (is_finished(record)) {
            consume(context, record, size);
        } else {
            break;
        }
        stream->tail = shortcut_after(stream->tail, size);
    }
    give_room(stream);
    return stream->tail == head;
}

/* The ring's end is read first, so the shortcut's head covers all that came before that end. */
bool bpf_stream_drain(struct bpf_stream *stream, bpf_consumer *consume, void *context)
{
    unsigned long end = bpf_ring_end(&stream->ring);
    return (!stream->blocks || drain_shortcut(stream, consume, context)) &&
           bpf_ring_drain(&stream->ring, end, consume, context);
}
