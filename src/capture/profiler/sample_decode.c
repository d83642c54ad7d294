#include "capture/profiler/sample_decode.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/deferred_event.h"
#include "capture/profiler/chain_output.h"

/* A sample's address, its ids and its time. */
#define HEAD_BYTES 24

static struct event mark_at(struct sample_decoder *decoder, int64_t time_ns, int32_t tid)
{
    decoder->last_ns = max64(max64(decoder->last_ns, decoder->form->feed->floor_ns), time_ns);
    return (struct event){.time_ns = decoder->last_ns,
                          .tid = (int32_t)max64(0, tid),
                          .current = 1,
                          .cpu = decoder->cpu,
                          .kind = EVENT_MARK,
                          .flags = tid < 0 ? MARK_NO_TID : 0};
}

static void add(const struct sample_decoder *decoder, struct event mark, enum mark_kind kind)
{
    mark.flags |= kind;
    merge_append(&decoder->form->feed->merge, feed_lane(decoder->cpu, RING_OF_SAMPLES), &mark);
}

static void take_sample(struct sample_decoder *decoder, unsigned mode, struct cursor body)
{
    const struct sample_form *form = decoder->form;
    bool in_kernel = mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_GUEST_USER;
    uint64_t address = cursor_fixed(&body, 8);
    int32_t pid = (int32_t)cursor_fixed(&body, 4), tid = (int32_t)cursor_fixed(&body, 4);
    int64_t time_ns = feed_perf_time(decoder->form->feed, cursor_fixed(&body, 8));
    uint64_t period = form->has_own_periods                ? cursor_fixed(&body, 8)
                      : time_ns < decoder->period.since_ns ? decoder->period.before
                                                           : decoder->period.now;
    struct event mark = mark_at(decoder, time_ns, tid);
    mark.value = (int64_t)(period & MARK_MOST_VALUE);
    form->rate_control->samples += tid && time_ns >= form->rate_control->start_ns;
    if (form->traits & (in_kernel ? TRAIT_NO_KERNEL : TRAIT_NO_USER)) {
        add(decoder, mark, MARK_EXCLUDED);
        return;
    }
    if (form->is_named && mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_KERNEL) {
        mark.stack = stack_of_guest(form->feed->strings);
    } else if (form->is_named) {
        struct sample *sample =
            stack_form_copy(&form->stacks, body,
                            (struct cursor){decoder->chain.items,
                                            tid == decoder->chain_tid ? decoder->chain.count : 0});
        sample->pid = pid;
        sample->address = address;
        sample->in_kernel = in_kernel;
        mark.kind = DEFERRED_SAMPLE;
        deferred_wrap(&mark, sample);
    }
    add(decoder, mark, MARK_SAMPLE);
}

static void take_throttle(struct sample_decoder *decoder, bool begins, struct cursor body)
{
    struct rate_control *rate_control = decoder->form->rate_control;
    int64_t time_ns = feed_perf_time(decoder->form->feed, cursor_fixed(&body, 8));
    cursor_take(&body, 20); /* the event's id and its stream's, and the pid */
    struct event mark = mark_at(decoder, time_ns, (int32_t)cursor_fixed(&body, 4));
    if (decoder->throttled_ns && mark.time_ns >= rate_control->start_ns) {
        rate_control->throttles++;
        rate_control->throttled_ns += min64(mark.time_ns - decoder->throttled_ns, units_tick_ns());
    }
    decoder->throttled_ns = begins && mark.tid ? mark.time_ns : 0;
    add(decoder, mark, begins ? MARK_THROTTLE : MARK_UNTHROTTLE);
}

static void take_record(struct sample_decoder *decoder, const struct perf_event_header *record)
{
    struct cursor body = perf_record_body(record);
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct cursor chain;
    if (record->type == PERF_RECORD_SAMPLE &&
        chain_output_decode(body, &decoder->chain_tid, &chain)) {
        decoder->chain.count = 0;
        bytes_put(&decoder->chain, chain.at, chain.left);
    } else if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(decoder, mode, body);
        decoder->chain.count = 0;
    } else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
        take_throttle(decoder, record->type == PERF_RECORD_THROTTLE, body);
    } else if (record->type == PERF_RECORD_LOST_SAMPLES) {
        struct event mark = mark_at(decoder, 0, -1);
        mark.value = (int64_t)(cursor_fixed(&body, 8) % EVENT_MAX_LOST);
        add(decoder, mark, MARK_DROPPED);
    }
}

void sample_decode(struct sample_decoder *decoder, struct piece *piece)
{
    const void *contents = piece_contents(piece);
    if (piece->kind == PIECE_RECORDS) {
        perf_records_each (record, contents, piece->size)
            take_record(decoder, record);
    } else if (piece->kind == PIECE_PERIOD) {
        decoder->period = *(const struct sample_period *)contents;
    } else {
        add(decoder, mark_at(decoder, *(const int64_t *)contents, -1),
            piece->kind == PIECE_FULL ? MARK_FULL : MARK_ROOM);
    }
}

struct copy {
    const struct sample_form *form;
    struct chunk *chunk;
    int64_t room; /* the bytes that can come before a whole sample no longer fits */
};

static void copy_record(void *context, const struct perf_event_header *record)
{
    struct copy *copy = context;
    struct chunk *chunk = copy->chunk;
    struct cursor chain;
    if (chain_output_decode(perf_record_body(record), &(int32_t){0}, &chain))
        bytes_put(&chunk->data, record, record->size);
    else
        stack_form_trim(&copy->form->stacks, record,
                        HEAD_BYTES + (copy->form->has_own_periods ? sizeof(uint64_t) : 0),
                        &chunk->data);
    /* Small records, such as a kernel thread's samples, still fit after that. */
    if (copy->room >= 0 && copy->room < record->size) {
        chunk_end(chunk);
        chunk_add(chunk, PIECE_FULL, &(int64_t){0}, sizeof(int64_t));
        chunk_begin(chunk, PIECE_RECORDS);
    }
    copy->room -= record->size;
}

void sample_drain(const struct sample_form *form, struct perf_ring *ring, struct chunk *chunk)
{
    int64_t now_ns = units_now_ns();
    struct copy copy = {form, chunk, (int64_t)ring->size - (int64_t)form->record_bytes};
    chunk_begin(chunk, PIECE_RECORDS);
    perf_ring_drain(ring, copy_record, &copy);
    chunk_end(chunk);
    if (copy.room < 0)
        chunk_add(chunk, PIECE_ROOM, &now_ns, sizeof(now_ns));
}
