#include "formats/ctf/ctf_lane.h"

#include <inttypes.h>

/* Damage can throw the decoding out of step for some events before it fails. */
#define SUSPECT_EVENTS 16

static struct source *remarks_of(const struct ctf_lane *lane)
{
    return lane->trace->graph->stage.source;
}

/* -1 if it is impossible. */
static int64_t time_of(const struct ctf_lane *lane, const bt_clock_snapshot *snapshot)
{
    int64_t time_ns = 0;
    if (bt_clock_snapshot_get_ns_from_origin(snapshot, &time_ns)) {
        bt_current_thread_clear_error();
        return -1;
    }
    if (__builtin_sub_overflow(time_ns, lane->trace->origin_ns, &time_ns))
        return -1;
    return time_ns >= 0 && time_ns <= EVENT_MAX_TIME_NS ? time_ns : -1;
}

static bool begin_stream(struct ctf_lane *lane, const bt_stream *stream)
{
    struct ctf_trace *trace = lane->trace;
    struct child_channel *channel = trace->graph->channel;
    const bt_clock_class *clock =
        bt_stream_class_borrow_default_clock_class_const(bt_stream_borrow_class_const(stream));
    lane->file = ctf_stage_find(&trace->graph->stage, bt_stream_get_name(stream));
    if (!clock || !lane->file)
        return child_channel_fail(channel, DELIVERY_REFUSED,
                                  " has no clock; give a kernel trace of LTTng's");
    if (!trace->is_described) {
        trace->is_described = true;
        ctf_decoder_init(&trace->decoder, bt_stream_borrow_trace_const(stream), channel->notes);
        if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, &trace->origin_ns)) {
            bt_current_thread_clear_error();
            return child_channel_fail(channel, DELIVERY_DAMAGED,
                                      "its clock has an impossible offset");
        }
        channel->notes->realtime_offset_ns = trace->origin_ns;
    }
    lane->matters = ctf_stream_matters(&trace->decoder, stream);
    return true;
}

/* LTTng opens each stream before the first event and closes it after the last, unless older files
 * have been overwritten or the tracer was cut short. perf's streams span only their own events. */
static bool is_held_open(const struct ctf_lane *lane)
{
    return lane->trace->decoder.is_lttng && lane->matters;
}

static const bt_stream_class *channel_of(const bt_packet *packet)
{
    return bt_stream_borrow_class_const(bt_packet_borrow_stream_const(packet));
}

static void note_unreadable(struct ctf_lane *lane, const char *what)
{
    remarks_of(lane)->info.damaged_parts++;
    source_warn(remarks_of(lane), "%s: %s in packet %" PRId64 " is damaged", lane->file->path, what,
                lane->packets);
}

/* LTTng names a file by its CPU, and a channel's own name may end in a number too. */
static int32_t choose_cpu(const struct ctf_lane *lane, int64_t stated)
{
    int64_t named = ctf_file_cpu(lane->file);
    if (lane->trace->decoder.is_lttng && named >= 0 && stated >= 0 &&
        stated != strtol(strrchr(lane->file->path, '_') + 1, NULL, 10))
        stated = named;
    return stated >= 0 && stated < EVENT_MAX_CPUS ? (int32_t)stated : -1;
}

static void begin_packet(struct ctf_lane *lane, const bt_message *message, struct block *block)
{
    const bt_packet *packet = bt_message_packet_beginning_borrow_packet_const(message);
    int64_t cpu = ctf_number(bt_packet_borrow_context_field_const(packet), "cpu_id", -1);
    if (bt_stream_class_packets_have_beginning_default_clock_snapshot(channel_of(packet)))
        lane->begin_ns =
            time_of(lane, bt_message_packet_beginning_borrow_default_clock_snapshot_const(message));
    bool is_first = !lane->packets++;
    if (is_first)
        lane->cpu = choose_cpu(lane, cpu);
    if (lane->cpu >= 0 && cpu != lane->cpu)
        note_unreadable(lane, "the CPU");
    if (lane->begin_ns < lane->end_ns - STREAM_PACKET_SLACK_NS)
        note_unreadable(lane, "the time");
    if (lane->discarded)
        block_add_loss(block, ENTRY_LOSS, lane->cpu, lane->begin_ns, 0);
    else if (is_first && is_held_open(lane))
        block_add_loss(block, ENTRY_EDGE, lane->cpu, lane->begin_ns, 0);
}

/* Events are discarded while no buffer is free, and so between packets. Their count comes with a
 * packet, and does not say at which of its ends. */
static void end_packet(struct ctf_lane *lane, const bt_message *message, struct block *block)
{
    if (bt_stream_class_packets_have_end_default_clock_snapshot(
            channel_of(bt_message_packet_end_borrow_packet_const(message))))
        lane->end_ns = max64(
            0, time_of(lane, bt_message_packet_end_borrow_default_clock_snapshot_const(message)));
    block->end_ns = block->entries.count ? lane->end_ns : 0;
    if (lane->discarded)
        block_add_loss(block, ENTRY_LOSS, lane->cpu, lane->end_ns, lane->discarded);
    lane->discarded = 0;
}

static void note_discarded(struct ctf_lane *lane, const bt_message *message)
{
    uint64_t count = 1;
    bt_message_discarded_events_get_count(message, &count);
    if (!lane->trace->graph->channel->notes->has_switches || lane->matters)
        lane->discarded = count < EVENT_MAX_LOST ? (int64_t)count : EVENT_MAX_LOST;
}

static void keep(struct strpool *strings, struct text *text)
{
    if (text->start)
        text->start = strpool_add(strings, text->start, text->length);
}

static void take_event(struct ctf_lane *lane, const bt_message *message, struct block *block)
{
    struct entry entry = {.place = lane->packets};
    struct tracepoint *point = &entry.point;
    bool is_read = ctf_decode(&lane->trace->decoder, bt_message_event_borrow_event_const(message),
                              lane->cpu, point);
    bool has_cpu = point->cpu >= 0 && point->cpu < EVENT_MAX_CPUS;
    if (!is_read || !has_cpu) {
        note_unreadable(lane, "an event");
        block_add_loss(block, ENTRY_DAMAGE, has_cpu ? point->cpu : lane->cpu, 0, 1);
        return;
    }
    point->time_ns = time_of(lane, bt_message_event_borrow_default_clock_snapshot_const(message));
    struct text *texts[] = LETTER_TEXTS(*point);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        keep(&remarks_of(lane)->strings, texts[i]);
    vec_push(&block->entries, entry);
}

/* The event at a cut has been completed from the padding. */
static void break_off(struct ctf_lane *lane, struct block *block)
{
    struct ctf_stage *stage = &lane->trace->graph->stage;
    if (!lane->file)
        return;
    int suspects = lane->file->refusals || stage->has_padding ? 1 : SUSPECT_EVENTS;
    for (; suspects && block->entries.count; suspects--)
        block->entries.count--;
    ctf_stage_note_damage(stage, lane->file,
                          max64(0, ctf_find_packet(lane->file->path, max64(0, lane->packets - 1))));
    if (lane->matters && lane->packets)
        block_add_loss(block, ENTRY_DAMAGE, lane->cpu, 0, 0);
}

static void end_stream(struct ctf_lane *lane, struct block *block)
{
    if (lane->packets && (is_held_open(lane) || (lane->matters && lane->file->refusals)))
        block_add_loss(block, ENTRY_EDGE, lane->cpu, lane->end_ns, 0);
}

static bool take_message(struct ctf_lane *lane, const bt_message *message, struct block *block)
{
    switch (bt_message_get_type(message)) {
    case BT_MESSAGE_TYPE_EVENT:
        take_event(lane, message, block);
        break;
    case BT_MESSAGE_TYPE_STREAM_BEGINNING:
        return begin_stream(lane, bt_message_stream_beginning_borrow_stream_const(message));
    case BT_MESSAGE_TYPE_PACKET_BEGINNING:
        begin_packet(lane, message, block);
        break;
    case BT_MESSAGE_TYPE_PACKET_END:
        end_packet(lane, message, block);
        break;
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        note_discarded(lane, message);
        break;
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        /* A loss is told as it begins, so that nothing is concluded from that CPU's silence. */
        if (lane->packets && lane->matters)
            block_add_loss(block, ENTRY_LOSS, lane->cpu, 0, 0);
        break;
    case BT_MESSAGE_TYPE_STREAM_END:
        end_stream(lane, block);
        break;
    default:
        break;
    }
    return true;
}

/* Some releases give the messages before a failure as a success, and leave the error behind. */
static bool fetch(struct ctf_lane *lane)
{
    if (lane->has_failed)
        return false;
    bt_message_iterator_next_status status =
        bt_message_iterator_next(lane->iterator, &lane->messages, &lane->message_count);
    const bt_error *error = bt_current_thread_take_error();
    lane->has_failed = error || status < 0;
    if (error)
        bt_error_release(error);
    return status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK;
}

bool ctf_lane_read(void *context, struct block *block)
{
    struct ctf_lane *lane = context;
    size_t full = block->entries.count + lane->most_entries;
    block->end_ns = 0;
    for (bool ends_packet = false; !ends_packet && block->entries.count < full;) {
        if (!lane->message_count && !fetch(lane)) {
            if (lane->has_failed)
                break_off(lane, block);
            return false;
        }
        const bt_message *message = *lane->messages++;
        lane->message_count--;
        child_channel_progress(lane->trace->graph->channel);
        if (!take_message(lane, message, block))
            return false;
        block->name = lane->file->path;
        block->begin_ns = lane->begin_ns;
        ends_packet = bt_message_get_type(message) == BT_MESSAGE_TYPE_PACKET_END;
        bt_message_put_ref(message);
    }
    return true;
}
