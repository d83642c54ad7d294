/* All but the last function run in the child process, and leave it to its end to free things. */
#include "formats/trace_dat/trace_dat.h"

#include <inttypes.h>
#include <trace-cmd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "event/stack.h"
#include "formats/sandbox/isolated.h"
#include "tracepoint/tracing_data.h"

/* The library exports these, but its public header leaves them out. */
int tracecmd_cpus(struct tracecmd_input *handle);
const char *tracecmd_get_uname(struct tracecmd_input *handle);
const char *tracecmd_get_trace_clock(struct tracecmd_input *handle);
unsigned long tracecmd_get_in_file_version(struct tracecmd_input *handle);

/* Of each CPU's events, these many show which were enabled. */
#define SURVEY_RECORDS 4096
#define MOST_FRAMES 256

struct reader {
    struct courier *courier;
    struct tracecmd_input *buffer;
    struct tep_handle *tep;
    struct strpool strings;
    struct tracing_data *tracing;
    const struct tep_format_field *callers; /* of the event kernel_stack, or NULL */
    VEC(struct tep_record *) heap;          /* each CPU's next record, the oldest first */
    frame_list frames;
    struct strpool stacks;
};

static bool decode(struct reader *reader, const struct tep_record *record, struct tracepoint *point)
{
    reader->courier->notes->offset = (int64_t)record->offset;
    return record->size > 0 &&
           tracing_data_decode(reader->tracing, NULL, record->data, (size_t)record->size, point);
}

/* A file has the formats of events that were not enabled, so only its records can tell. Returns
 * whether the buffer has any. */
static bool survey(struct reader *reader, struct tracecmd_input *buffer)
{
    struct notes *notes = reader->courier->notes;
    bool has_records = false;
    for (int cpu = 0; cpu < tracecmd_cpus(buffer); cpu++) {
        struct tep_record *record = tracecmd_read_cpu_first(buffer, cpu);
        has_records |= record != NULL;
        for (int count = 1; record; count += count < SURVEY_RECORDS) {
            struct tracepoint point;
            if (decode(reader, record, &point)) {
                notes->has_switches |= point.kind == TRACEPOINT_SWITCH;
                notes->has_exits[point.class] |= point.kind == TRACEPOINT_IRQ_EXIT;
            }
            tracecmd_free_record(record);
            courier_progress(reader->courier);
            bool has_seen_enough = count == SURVEY_RECORDS && notes->has_switches;
            record = has_seen_enough ? NULL : tracecmd_read_data(buffer, cpu);
        }
    }
    return has_records;
}

/* `trace-cmd record -B` adds buffers, which may repeat each other's events. The first that has
 * switches is read. */
static bool choose_buffer(struct reader *reader, struct tracecmd_input *top)
{
    struct notes *notes = reader->courier->notes;
    int count = tracecmd_buffer_instances(top);
    int used = survey(reader, top);
    const char *chosen = "the top one";
    reader->buffer = top;
    for (int i = 0; i < count; i++) {
        struct tracecmd_input *buffer = tracecmd_buffer_instance_handle(top, i);
        if (!buffer && !notes->has_switches)
            return courier_fail(reader->courier, DELIVERY_DAMAGED, "its buffer %s cannot be read",
                                tracecmd_buffer_instance_name(top, i));
        if (notes->has_switches) {
            used++;
            continue;
        }
        memset(notes->has_exits, 0, sizeof(notes->has_exits));
        if (survey(reader, buffer)) {
            used++;
            reader->buffer = buffer;
            chosen = tracecmd_buffer_instance_name(top, i);
        }
    }
    if (used > 1 && notes->has_switches)
        NOTE(notes->warning, " has %d buffers, and only %s is read: the first with switches", used,
             chosen);
    return true;
}

static bool describe(struct reader *reader, struct tracecmd_input *top)
{
    static const char *const counters[] = {"counter", "uptime", "x86-tsc", "ppc-tb"};
    struct notes *notes = reader->courier->notes;
    const char *uname = tracecmd_get_uname(top);
    const char *clock = tracecmd_get_trace_clock(reader->buffer);
    NOTE(notes->backend, "ftrace");
    notes->version = (int64_t)tracecmd_get_in_file_version(top);
    if (uname)
        sscanf(uname, "%*s %127s %127s %31s", notes->hostname, notes->kernel, notes->arch);
    for (size_t i = 0; clock && i < COUNT_OF(counters); i++)
        if (strcmp(clock, counters[i]) == 0)
            return courier_fail(reader->courier, DELIVERY_REFUSED,
                                " has the trace clock %s, which is not in seconds; record with "
                                "`trace-cmd record -C mono`",
                                clock);
    return true;
}

static bool comes_before(const struct tep_record *a, const struct tep_record *b)
{
    return a->ts != b->ts ? a->ts < b->ts : a->cpu < b->cpu;
}

static void sink(struct reader *reader, size_t at)
{
    struct tep_record **heap = reader->heap.items;
    for (size_t child; (child = 2 * at + 1) < reader->heap.count; at = child) {
        child += child + 1 < reader->heap.count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], heap[at]))
            break;
        struct tep_record *later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

/* False if the library has printed anything, whose last line is then the delivery. At a page that
 * it cannot read, it acts as if the CPU had no more, and only says so. */
static bool check_silence(struct courier *courier)
{
    AUTO_FREE char *text = courier_complaints(courier);
    const char *line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    return !*text || courier_fail(courier, DELIVERY_DAMAGED, "%s", line + strspn(line, " "));
}

/* With `trace-cmd record -T`, each event's kernel stack is the next record on its CPU. */
static const struct stack *stack_of(struct reader *reader, struct tep_record *record)
{
    const struct tep_format_field *field = reader->callers;
    if (!field || !record || record->missed_events || record->size < 2 ||
        tep_data_type(reader->tep, record) != field->event->id)
        return NULL;
    int step = tep_get_header_page_size(reader->tep) == 4 ? 4 : 8; /* the kernel's long */
    reader->frames.count = 0;
    for (int at = field->offset, depth = 0;
         at >= 0 && at <= record->size - step && depth < MOST_FRAMES; at += step, depth++) {
        uint64_t address = tep_read_number(reader->tep, (uint8_t *)record->data + at, step);
        if (!address || address == UINT64_MAX >> (64 - 8 * step))
            break;
        const char *symbol = tep_find_function(reader->tep, address);
        vec_push(&reader->frames, (struct frame){.kind = FRAME_KERNEL,
                                                 .symbol = symbol,
                                                 .image = KERNEL_IMAGE,
                                                 .address = symbol ? 0 : address});
    }
    return stack_intern(&reader->stacks, reader->frames.items, reader->frames.count);
}

static bool send(struct reader *reader, const struct tep_record *record, struct tep_record *next)
{
    struct notes *notes = reader->courier->notes;
    struct tracepoint point;
    struct tracepoint loss = {.kind = TRACEPOINT_LOSS,
                              .time_ns = (int64_t)record->ts,
                              .cpu = record->cpu,
                              .number = min64(max64(0, record->missed_events), EVENT_MAX_LOST)};
    if (record->missed_events && !courier_send(reader->courier, &loss))
        return false;
    if (!decode(reader, record, &point)) {
        if (!notes->unreadable++)
            NOTE(notes->warning,
                 ": a record near byte %" PRId64 " cannot be read, and counts as a lost event",
                 notes->offset);
        loss.number = 1;
        return courier_send(reader->courier, &loss);
    }
    point.time_ns = loss.time_ns;
    point.cpu = record->cpu;
    if (point.kind == TRACEPOINT_SWITCH) {
        point.stack = point.prev.tid ? stack_of(reader, next) : NULL;
    } else if (point.owner.tid > 0) {
        const char *comm = tep_data_comm_from_pid(reader->tep, point.owner.tid);
        point.owner.comm = (struct text){comm, strlen(comm)};
    }
    return courier_send(reader->courier, &point);
}

/* A loss is marked on the record after it. Said at once, it keeps the ledger from believing in what
 * it would conclude from that CPU's silence. */
static bool foretell_loss(struct reader *reader, const struct tep_record *next, uint64_t time_ns)
{
    return !next->missed_events ||
           courier_send(reader->courier, &(struct tracepoint){.kind = TRACEPOINT_LOSS,
                                                              .time_ns = (int64_t)time_ns,
                                                              .cpu = next->cpu});
}

static bool check_order(struct reader *reader, const struct tep_record *record,
                        const struct tep_record *next)
{
    if (next->ts >= record->ts || record->ts - next->ts < 10 * MS)
        return true;
    reader->courier->notes->offset = (int64_t)next->offset;
    return courier_fail(reader->courier, DELIVERY_DISORDERED, "time goes back");
}

static bool send_all(struct reader *reader)
{
    free(courier_complaints(reader->courier)); /* about formats that it cannot print */
    for (int cpu = 0; cpu < tracecmd_cpus(reader->buffer); cpu++) {
        struct tep_record *first = tracecmd_read_cpu_first(reader->buffer, cpu);
        if (first)
            vec_push(&reader->heap, first);
        else if (!check_silence(reader->courier))
            return false;
    }
    for (size_t at = reader->heap.count / 2; at-- > 0;)
        sink(reader, at);
    while (reader->heap.count) {
        struct tep_record *record = reader->heap.items[0];
        struct tep_record *next = tracecmd_read_data(reader->buffer, record->cpu);
        if (!send(reader, record, next) ||
            !(next ? check_order(reader, record, next) && foretell_loss(reader, next, record->ts)
                   : check_silence(reader->courier)))
            return false;
        tracecmd_free_record(record);
        reader->heap.items[0] = next ? next : reader->heap.items[--reader->heap.count];
        sink(reader, 0);
    }
    return true;
}

static bool read_file(struct courier *courier, const void *subject)
{
    int fd = *(const int *)subject;
    tracecmd_set_loglevel(TEP_LOG_WARNING);
    tep_set_loglevel(TEP_LOG_NONE);
    lseek(fd, 0, SEEK_SET);
    struct tracecmd_input *top = tracecmd_open_fd(fd, TRACECMD_FL_LOAD_NO_PLUGINS);
    if (!top)
        return check_silence(courier) &&
               courier_fail(courier, DELIVERY_DAMAGED, "its headers cannot be read");
    struct reader reader = {courier, .tep = tracecmd_get_tep(top)};
    reader.tracing = tracing_data_adopt(reader.tep, &reader.strings);
    struct tep_event *stacks = tep_find_event_by_name(reader.tep, "ftrace", "kernel_stack");
    reader.callers = stacks ? tep_find_field(stacks, "caller") : NULL;
    return choose_buffer(&reader, top) && describe(&reader, top) && send_all(&reader);
}

struct source *trace_dat_create(int fd, const char *name, enum appetite appetite,
                                struct error *error)
{
    return isolated_create(&(struct isolation){"trace.dat", "libtracecmd", name,
                                               (uint64_t)max64(0, lseek(fd, 0, SEEK_END)), fd,
                                               appetite, read_file, &fd},
                           error);
}
