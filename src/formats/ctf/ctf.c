/* All but the last function run in the child process, and leave it to its end to free things. */
#include "formats/ctf/ctf.h"

#include <inttypes.h>

#include "base/memory.h"
#include "formats/ctf/ctf_decode.h"
#include "formats/ctf/ctf_graph.h"
#include "formats/sandbox/isolated.h"

/* One CPU's events in one channel. */
struct lane {
    int64_t cpu;
    int64_t discarded; /* by the end of the packet that comes next */
    int64_t packets;   /* that have begun */
};

struct reader {
    struct courier *courier;
    struct ctf_place place;
    struct ctf_decoder decoder;
    struct map lanes;   /* by stream */
    VEC(int64_t) ended; /* CPUs whose stream has ended since the last event */
    int64_t origin_ns, time_ns, events;
};

static struct lane *lane_of(struct reader *reader, const bt_stream *stream)
{
    struct lane *lane = map_get(&reader->lanes, (uintptr_t)stream);
    reader->place = (struct ctf_place){bt_stream_get_name(stream), &lane->packets};
    return lane;
}

static bool send_loss(struct reader *reader, int64_t cpu, int64_t count)
{
    return courier_send(reader->courier, &(struct tracepoint){.kind = TRACEPOINT_LOSS,
                                                              .time_ns = reader->time_ns,
                                                              .cpu = (int32_t)cpu,
                                                              .number = count});
}

static bool begin_stream(struct reader *reader, const bt_stream *stream)
{
    const bt_clock_class *clock =
        bt_stream_class_borrow_default_clock_class_const(bt_stream_borrow_class_const(stream));
    if (!clock)
        return courier_fail(reader->courier, DELIVERY_REFUSED,
                            " has no clock; give a kernel trace of LTTng's");
    if (!reader->lanes.count) {
        struct notes *notes = reader->courier->notes;
        ctf_decoder_init(&reader->decoder, bt_stream_borrow_trace_const(stream), notes);
        if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, &reader->origin_ns))
            return courier_fail(reader->courier, DELIVERY_DAMAGED,
                                "its clock has an impossible offset");
        notes->realtime_offset_ns = reader->origin_ns;
    }
    map_put(&reader->lanes, (uintptr_t)stream)->pointer = NEW(struct lane);
    bt_stream_get_ref(stream);
    lane_of(reader, stream);
    return true;
}

/* LTTng opens each stream before the first event and closes it after the last, unless older files
 * have been overwritten or the tracer was cut short. perf's streams span only their own events. */
static bool is_held_open(const struct reader *reader, const bt_stream *stream)
{
    return reader->decoder.is_lttng && ctf_stream_matters(&reader->decoder, stream);
}

static bool begin_packet(struct reader *reader, const bt_packet *packet)
{
    const bt_stream *stream = bt_packet_borrow_stream_const(packet);
    struct lane *lane = lane_of(reader, stream);
    lane->cpu = ctf_number(bt_packet_borrow_context_field_const(packet), "cpu_id", -1);
    bool is_late = !lane->packets && reader->events && is_held_open(reader, stream);
    bool follows_loss = is_late || lane->discarded;
    lane->packets++;
    return !follows_loss || send_loss(reader, lane->cpu, 0);
}

/* Events are discarded while no buffer is free, and so between packets. Their count comes with a
 * packet, and does not say at which of its ends. */
static bool end_packet(struct reader *reader, const bt_packet *packet)
{
    struct lane *lane = lane_of(reader, bt_packet_borrow_stream_const(packet));
    int64_t count = lane->discarded;
    lane->discarded = 0;
    return !count || send_loss(reader, lane->cpu, count);
}

/* A loss is told as it begins, so that nothing is concluded from that CPU's silence. */
static bool note_hole(struct reader *reader, const bt_stream *stream)
{
    const struct lane *lane = lane_of(reader, stream);
    return !lane->packets || !ctf_stream_matters(&reader->decoder, stream) ||
           send_loss(reader, lane->cpu, 0);
}

static void note_discarded(struct reader *reader, const bt_message *message)
{
    const bt_stream *stream = bt_message_discarded_events_borrow_stream_const(message);
    uint64_t count = 1;
    bt_message_discarded_events_get_count(message, &count);
    if (!reader->courier->notes->has_switches || ctf_stream_matters(&reader->decoder, stream))
        lane_of(reader, stream)->discarded =
            count < EVENT_MAX_LOST ? (int64_t)count : EVENT_MAX_LOST;
}

static bool send_event(struct reader *reader, const bt_message *message)
{
    const bt_event *event = bt_message_event_borrow_event_const(message);
    const struct lane *lane = lane_of(reader, bt_event_borrow_stream_const(event));
    struct notes *notes = reader->courier->notes;
    int64_t since_origin_ns = 0;
    if (bt_clock_snapshot_get_ns_from_origin(
            bt_message_event_borrow_default_clock_snapshot_const(message), &since_origin_ns) ||
        __builtin_sub_overflow(since_origin_ns, reader->origin_ns, &reader->time_ns))
        return courier_fail(reader->courier, DELIVERY_DAMAGED, "an event has an impossible time");
    reader->events++;
    for (; reader->ended.count; reader->ended.count--)
        if (!send_loss(reader, reader->ended.items[reader->ended.count - 1], 0))
            return false;

    struct tracepoint point;
    if (ctf_decode(&reader->decoder, event, lane->cpu, &point)) {
        point.time_ns = reader->time_ns;
        return courier_send(reader->courier, &point);
    }
    if (!notes->unreadable++)
        NOTE(notes->warning, ": event %" PRId64 " cannot be read, and counts as a lost one",
             reader->events);
    return send_loss(reader, point.cpu, 1);
}

static bool take_message(struct reader *reader, const bt_message *message)
{
    const bt_stream *stream = NULL;
    courier_progress(reader->courier);
    switch (bt_message_get_type(message)) {
    case BT_MESSAGE_TYPE_EVENT:
        return send_event(reader, message);
    case BT_MESSAGE_TYPE_STREAM_BEGINNING:
        return begin_stream(reader, bt_message_stream_beginning_borrow_stream_const(message));
    case BT_MESSAGE_TYPE_PACKET_BEGINNING:
        return begin_packet(reader, bt_message_packet_beginning_borrow_packet_const(message));
    case BT_MESSAGE_TYPE_PACKET_END:
        return end_packet(reader, bt_message_packet_end_borrow_packet_const(message));
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        note_discarded(reader, message);
        return true;
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        return note_hole(reader, bt_message_discarded_packets_borrow_stream_const(message));
    case BT_MESSAGE_TYPE_STREAM_END:
        stream = bt_message_stream_end_borrow_stream_const(message);
        if (is_held_open(reader, stream) && lane_of(reader, stream)->packets)
            vec_push(&reader->ended, lane_of(reader, stream)->cpu);
        return true;
    default:
        return true;
    }
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator,
                                                                  void *reader)
{
    bt_message_array_const messages = NULL;
    uint64_t count = 0;
    bt_message_iterator_next_status status = bt_message_iterator_next(iterator, &messages, &count);
    if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
        return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_END;
    bool goes_on = status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK;
    for (uint64_t i = 0; goes_on && i < count; i++) {
        goes_on = take_message(reader, messages[i]);
        bt_message_put_ref(messages[i]);
    }
    return goes_on ? BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK
                   : BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_ERROR;
}

static bool read_folder(struct courier *courier, const void *subject)
{
    struct reader reader = {courier};
    return ctf_graph_run(courier, subject, &reader.place, consume, &reader);
}

struct source *ctf_create(const char *path, enum appetite appetite, struct error *error)
{
    struct ctf_folder folder = {path};
    struct source *source = NULL;
    if (ctf_folder_search(&folder, error))
        source = isolated_create(&(struct isolation){"ctf", "libbabeltrace2", path, folder.size, -1,
                                                     appetite, read_folder, &folder},
                                 error);
    ctf_folder_free(&folder);
    return source;
}
