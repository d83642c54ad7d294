#include "export/perfetto_packets.h"

#include "base/util.h"
#include "export/protobuf.h"

#define BUNDLE_BYTES (16 << 10)
#define SEQUENCE_ID 1
/* Perfetto names a softirq by its vector, and drops one that it has no name for. */
#define SOFTIRQ_VECTORS 10

/* The numbers of the fields. */
enum { TRACE_PACKET = 1 };
enum { PACKET_BUNDLE = 1, PACKET_TREE = 2, PACKET_TIME = 8, PACKET_SEQUENCE = 10 };
enum { PACKET_TRACK_EVENT = 11, PACKET_TRACK = 60 };
enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2 };
enum { FTRACE_TIME = 1, FTRACE_PID = 2, FTRACE_PRINT = 3, FTRACE_SWITCH = 4, FTRACE_WAKING = 20 };
enum { FTRACE_SOFTIRQ_ENTRY = 24, FTRACE_IRQ_ENTRY = 36, FTRACE_PROCESS_FREE = 240 };
enum { FTRACE_SOFTIRQ_EXIT = 25, FTRACE_IRQ_EXIT = 37 };
enum { SWITCH_PREV = 1, SWITCH_STATE = 4, SWITCH_NEXT = 5 };
enum { WAKING_TASK = 1, WAKING_TARGET = 5 };
enum { FREE_PID = 2 };
enum { PRINT_TEXT = 2 };
enum { IRQ_NUMBER = 1, IRQ_ENTRY_NAME = 2, IRQ_EXIT_HANDLED = 2 };
enum { TREE_PROCESS = 1, TREE_THREAD = 2 };
enum { PROCESS_PID = 1, PROCESS_PARENT = 2, PROCESS_COMMAND = 3 };
enum { THREAD_TID = 1, THREAD_NAME = 2, THREAD_PID = 3 };
enum { TRACK_ID = 1, TRACK_NAME = 2 };
enum { TRACK_EVENT_TYPE = 9, TRACK_EVENT_TRACK = 11, TRACK_EVENT_NAME = 23 };

enum slice_edge { SLICE_BEGIN = 1, SLICE_END = 2 };

/* A message inside another, both open. */
struct nest {
    bytes *out;
    size_t outer, inner;
};

static void close_nest(struct nest nest)
{
    protobuf_close(nest.out, nest.inner);
    protobuf_close(nest.out, nest.outer);
}

static struct nest open_packet(struct packets *packets, int64_t time_ns, unsigned field)
{
    bytes *out = &packets->packet;
    out->count = 0;
    size_t outer = protobuf_open(out, TRACE_PACKET);
    if (time_ns != NO_VALUE)
        protobuf_number(out, PACKET_TIME, time_ns);
    protobuf_number(out, PACKET_SEQUENCE, SEQUENCE_ID);
    return (struct nest){out, outer, protobuf_open(out, field)};
}

static void send_packet(struct packets *packets, struct nest packet)
{
    close_nest(packet);
    fwrite(packet.out->items, 1, packet.out->count, packets->out);
}

static void send_bundle(struct packets *packets, int cpu)
{
    bytes *events = &packets->bundles.items[cpu];
    struct nest packet = open_packet(packets, NO_VALUE, PACKET_BUNDLE);
    protobuf_number(packet.out, BUNDLE_CPU, cpu);
    bytes_put(packet.out, events->items, events->count);
    send_packet(packets, packet);
    events->count = 0;
}

static struct nest open_event(struct packets *packets, struct packet_origin origin, unsigned field)
{
    bytes *out = vec_at(&packets->bundles, origin.cpu);
    if (out->count >= BUNDLE_BYTES)
        send_bundle(packets, origin.cpu);
    size_t outer = protobuf_open(out, BUNDLE_EVENT);
    protobuf_number(out, FTRACE_TIME, origin.time_ns);
    protobuf_number(out, FTRACE_PID, origin.tid);
    return (struct nest){out, outer, protobuf_open(out, field)};
}

/* Its comm, pid and prio are three fields in a row wherever they occur. */
static void put_task(struct packets *packets, bytes *out, unsigned first,
                     const struct packet_task *task)
{
    protobuf_text(out, first, task->tid ? printable(&packets->names, task->name) : "swapper");
    protobuf_number(out, first + 1, task->tid);
    protobuf_number(out, first + 2, task->priority);
}

void packets_switch(struct packets *packets, struct packet_origin origin,
                    const struct packet_task *prev, enum task_state state,
                    const struct packet_task *next)
{
    /* Those of Linux 4.4, which Perfetto assumes of a trace that names no kernel. It has no state
     * for unknown; TASK_NOLOAD, which no real thread has by itself, stands in. */
    static const int bits[TASK_STATE_MASK + 1] = {
        [TASK_SLEEPING] = 0x1, [TASK_UNINTERRUPTIBLE] = 0x2, [TASK_IOWAIT] = 0x2,
        [TASK_PARKED] = 0x402, [TASK_STOPPED] = 0x4,         [TASK_DEAD] = 0x10,
        [TASK_UNSURE] = 0x400};
    struct nest event = open_event(packets, origin, FTRACE_SWITCH);
    put_task(packets, event.out, SWITCH_PREV, prev);
    protobuf_number(event.out, SWITCH_STATE, state > TASK_UNSURE ? bits[TASK_UNSURE] : bits[state]);
    put_task(packets, event.out, SWITCH_NEXT, next);
    close_nest(event);
}

void packets_waking(struct packets *packets, struct packet_origin origin,
                    const struct packet_task *woken, int target_cpu)
{
    struct nest event = open_event(packets, origin, FTRACE_WAKING);
    put_task(packets, event.out, WAKING_TASK, woken);
    if (target_cpu >= 0)
        protobuf_number(event.out, WAKING_TARGET, target_cpu);
    close_nest(event);
}

void packets_free_tid(struct packets *packets, struct packet_origin origin, int32_t tid)
{
    struct nest event = open_event(packets, origin, FTRACE_PROCESS_FREE);
    protobuf_number(event.out, FREE_PID, tid);
    close_nest(event);
}

void packets_irq(struct packets *packets, struct packet_origin origin, int64_t end_ns,
                 const struct irq *irq)
{
    bool is_soft = irq->class == IRQ_SOFT && irq->number >= 0 && irq->number < SOFTIRQ_VECTORS;
    struct nest event =
        open_event(packets, origin, is_soft ? FTRACE_SOFTIRQ_ENTRY : FTRACE_IRQ_ENTRY);
    protobuf_number(event.out, IRQ_NUMBER, (int32_t)irq->number);
    if (!is_soft)
        protobuf_text(event.out, IRQ_ENTRY_NAME, printable(&packets->names, irq->name));
    close_nest(event);

    origin.time_ns = end_ns;
    event = open_event(packets, origin, is_soft ? FTRACE_SOFTIRQ_EXIT : FTRACE_IRQ_EXIT);
    protobuf_number(event.out, IRQ_NUMBER, (int32_t)irq->number);
    /* No source keeps a handler's result, and Perfetto would show a missing one as "unhandled". */
    if (!is_soft)
        protobuf_number(event.out, IRQ_EXIT_HANDLED, 1);
    close_nest(event);
}

static void put_text(bytes *out, const char *text)
{
    bytes_put(out, text, strlen(text));
}

/* As atrace writes them. With no process id, Perfetto goes by the thread that has the tid then. */
void packets_thread_slice(struct packets *packets, struct packet_origin origin, int64_t end_ns,
                          const char *name, const char *detail)
{
    struct nest event = open_event(packets, origin, FTRACE_PRINT);
    size_t text = protobuf_open(event.out, PRINT_TEXT);
    put_text(event.out, "B|0|");
    put_text(event.out, name);
    put_text(event.out, detail ? ": " : "");
    put_text(event.out, detail ? detail : "");
    put_text(event.out, "\n");
    protobuf_close(event.out, text);
    close_nest(event);

    origin.time_ns = end_ns;
    event = open_event(packets, origin, FTRACE_PRINT);
    protobuf_text(event.out, PRINT_TEXT, "E\n");
    close_nest(event);
}

void packets_process(struct packets *packets, int64_t time_ns, int64_t pid, int64_t parent,
                     const char *name)
{
    struct nest packet = open_packet(packets, time_ns, PACKET_TREE);
    size_t process = protobuf_open(packet.out, TREE_PROCESS);
    protobuf_number(packet.out, PROCESS_PID, pid);
    protobuf_number(packet.out, PROCESS_PARENT, parent);
    protobuf_text(packet.out, PROCESS_COMMAND, printable(&packets->names, name));
    protobuf_close(packet.out, process);
    send_packet(packets, packet);
}

void packets_thread(struct packets *packets, int64_t time_ns, int64_t tid, int64_t pid,
                    const char *name)
{
    struct nest packet = open_packet(packets, time_ns, PACKET_TREE);
    size_t thread = protobuf_open(packet.out, TREE_THREAD);
    protobuf_number(packet.out, THREAD_TID, tid);
    protobuf_text(packet.out, THREAD_NAME, printable(&packets->names, name));
    protobuf_number(packet.out, THREAD_PID, pid);
    protobuf_close(packet.out, thread);
    send_packet(packets, packet);
}

void packets_track(struct packets *packets, int64_t id, const char *name)
{
    struct nest packet = open_packet(packets, NO_VALUE, PACKET_TRACK);
    protobuf_number(packet.out, TRACK_ID, id);
    protobuf_text(packet.out, TRACK_NAME, name);
    send_packet(packets, packet);
}

static void put_edge(struct packets *packets, int64_t id, int64_t time_ns, enum slice_edge edge,
                     const char *name)
{
    struct nest packet = open_packet(packets, time_ns, PACKET_TRACK_EVENT);
    protobuf_number(packet.out, TRACK_EVENT_TYPE, edge);
    protobuf_number(packet.out, TRACK_EVENT_TRACK, id);
    protobuf_text(packet.out, TRACK_EVENT_NAME, name);
    send_packet(packets, packet);
}

void packets_track_slice(struct packets *packets, int64_t id, int64_t start_ns, int64_t end_ns,
                         const char *name)
{
    put_edge(packets, id, start_ns, SLICE_BEGIN, name);
    put_edge(packets, id, end_ns, SLICE_END, NULL);
}

void packets_close(struct packets *packets)
{
    vec_each (bundle, &packets->bundles) {
        if (bundle->count)
            send_bundle(packets, (int)(bundle - packets->bundles.items));
        vec_free(bundle);
    }
    vec_free(&packets->bundles);
    vec_free(&packets->packet);
    printables_free(&packets->names);
}
