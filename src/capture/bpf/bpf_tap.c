#include "capture/bpf/bpf_tap.h"

#include "base/memory.h"
#include "capture/proc/task_reading.h"

struct overflow {
    uint64_t closed_ns;
    int64_t lost;
};

struct copy {
    bytes *out;
    struct packing *packing;
    const struct pids *pids;
    task_question_list questions;
};

static void note_move(struct copy *copy, const struct record *record)
{
    bool has_detail = record->detail_and_other >> RECORD_ID_BITS;
    struct task_question question = {record->time_ns,
                                     (int32_t)(record->type_and_tid & RECORD_ID_MASK)};
    if (record_type_of(record) == RECORD_REGROUP)
        question.is_of_process = has_detail;
    else if (!has_detail)
        return;
    else if (copy->pids->inode)
        question.tid = (int32_t)((const struct task_record *)record)->local_tid;
    if (question.tid)
        vec_push(&copy->questions, question);
}

static inline void copy_record(void *context, const void *data, size_t size)
{
    struct copy *copy = context;
    const struct record *record = data;
    bytes *out = copy->out;
    vec_reserve(out, out->count + size + PACKED_EXTRA_BYTES);
    out->count =
        (size_t)(packing_pack(copy->packing, out->items + out->count, record, size) - out->items);
    if (record_type_of(record) == RECORD_FORK || record_type_of(record) == RECORD_REGROUP)
        note_move(copy, record);
}

int64_t bpf_tap_take_lost(struct bpf_tap *tap)
{
    uint64_t before = tap->lost;
    tap->lost = __atomic_load_n(&tap->stream.gate->lost, __ATOMIC_RELAXED);
    return (int64_t)(tap->lost - before);
}

__attribute__((flatten)) bool bpf_tap_drain(struct bpf_tap *tap, struct chunk *chunk)
{
    if (!tap->stream.ring.size)
        return true;
    uint64_t closed_ns = __atomic_load_n(&tap->stream.gate->closed_ns, __ATOMIC_ACQUIRE);
    if (!tap->packing)
        tap->packing = NEW(struct packing);
    struct copy copy = {&chunk->data, tap->packing, &tap->decoder.feed->pids};
    chunk_begin(chunk, PIECE_RECORDS);
    bool is_drained = bpf_stream_drain(&tap->stream, copy_record, &copy);
    chunk_end(chunk);
    task_readings_take(&copy.questions, chunk);
    if (closed_ns && is_drained && tap->flow == FLOW_ON) {
        struct overflow overflow = {closed_ns, bpf_tap_take_lost(tap)};
        chunk_add(chunk, PIECE_FULL, &overflow, sizeof(overflow));
        tap->flow = FLOW_OVERFLOW;
    }
    return is_drained;
}

static void decode_records(struct bpf_tap *tap, uint8_t *at, const uint8_t *end)
{
    struct departure_record room;
    if (!tap->unpacking)
        tap->unpacking = NEW(struct packing);
    while (at < end)
        bpf_decode(&tap->decoder, packing_unpack(tap->unpacking, &at, &room));
}

void bpf_tap_decode(struct bpf_tap *tap, struct piece *piece)
{
    struct feed *feed = tap->decoder.feed;
    void *contents = piece_contents(piece);
    if (piece->kind == PIECE_RECORDS) {
        decode_records(tap, contents, (uint8_t *)contents + piece->size);
    } else if (piece->kind == PIECE_TASK) {
        const struct task_reading *reading = contents;
        task_reading_decode(feed, feed_lane(piece->cpu, RING_OF_EVENTS),
                            feed_bpf_time(feed, reading->time), piece);
    } else {
        const struct overflow *overflow = contents;
        feed_add_to_cpu(feed, gap_event(piece->cpu, feed_bpf_time(feed, overflow->closed_ns),
                                        GAP_OVERFLOW, overflow->lost));
    }
}

void bpf_tap_free(struct bpf_tap *tap)
{
    bpf_ring_close(&tap->stream.ring);
    bpf_decoder_free(&tap->decoder);
    free(tap->packing);
    free(tap->unpacking);
}
