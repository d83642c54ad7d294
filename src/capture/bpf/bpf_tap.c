/* In a chunk, a record's time counts from that of the one before, which compresses far better. A
 * record that has not the usual size of its type comes after a mark, whose time is that size. */
#include "capture/bpf/bpf_tap.h"

#include "capture/proc/task_reading.h"

struct overflow {
    uint64_t closed_ns;
    int64_t lost;
};

struct copy {
    bytes *out;
    uint64_t time_ns;
    const struct pids *pids;
    task_question_list questions;
};

static inline enum record_type type_of(const struct record *record)
{
    return record->type_and_tid >> RECORD_ID_BITS;
}

static inline size_t usual_size(const struct record *record)
{
    return type_of(record) == RECORD_DEPARTURE ? sizeof(struct departure_record) : sizeof(*record);
}

static void note_move(struct copy *copy, const struct record *record)
{
    bool has_detail = record->detail_and_other >> RECORD_ID_BITS;
    struct task_question question = {record->time_ns,
                                     (int32_t)(record->type_and_tid & RECORD_ID_MASK)};
    if (type_of(record) == RECORD_REGROUP)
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
    vec_reserve(out, out->count + sizeof(*record) + size);
    struct record *to = (void *)(out->items + out->count);
    if (size != usual_size(record))
        *to++ = (struct record){size, (uint32_t)RECORD_RING_MARK << RECORD_ID_BITS};
    if (size == sizeof(*record))
        *to = *record;
    else if (size == sizeof(struct departure_record))
        *(struct departure_record *)to = *(const struct departure_record *)record;
    else
        memcpy(to, record, size);
    to->time_ns = record->time_ns - copy->time_ns;
    copy->time_ns = record->time_ns;
    out->count = (size_t)((uint8_t *)to - out->items) + size;
    if (type_of(record) == RECORD_FORK || type_of(record) == RECORD_REGROUP)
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
    struct copy copy = {&chunk->data, .pids = &tap->decoder.feed->pids};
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

static void decode_records(struct bpf_decoder *decoder, uint8_t *at, const uint8_t *end)
{
    for (uint64_t time_ns = 0; at < end;) {
        struct record *record = (void *)at;
        size_t size =
            type_of(record) == RECORD_RING_MARK ? (size_t)record++->time_ns : usual_size(record);
        record->time_ns = time_ns += record->time_ns;
        bpf_decode(decoder, record);
        at = (uint8_t *)record + size;
    }
}

void bpf_tap_decode(struct bpf_tap *tap, struct piece *piece)
{
    struct feed *feed = tap->decoder.feed;
    void *contents = piece_contents(piece);
    if (piece->kind == PIECE_RECORDS) {
        decode_records(&tap->decoder, contents, (uint8_t *)contents + piece->size);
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
