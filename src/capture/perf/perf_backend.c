/* The `perf` back end: tracepoints through perf_event_open(), for kernels without BPF or BTF. */
#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/backend.h"
#include "capture/perf/perf_decode.h"
#include "capture/perf/tracefs.h"
#include "capture/prerequisite.h"
#include "capture/proc/task_snapshot.h"

#define MIB ((size_t)1 << 20)
#define STACK_BYTES 32768
/* With --stacks auto, in a second: for the machine, and for one CPU of a large one. */
#define MOST_STACKS 3000
#define FEWEST_STACKS 200
#define MOST_CREDIT 500
#define PACING_NS (20 * MS)
/* In a pid namespace, a woken task's id is learnt only when it runs. */
#define NAMESPACE_LAG_NS (200 * MS)
#define WITNESS_NS (100 * US)
/* A sample's ids and its time. */
#define HEAD_BYTES 16

/* Each tracepoint costs a grace period when it is let go, so the rarer x86 vectors are left out.
 * On ARM an IPI is a device interrupt too, and its own tracepoints would count it twice. */
static const struct wanted {
    const char *path, *otherwise;
    unsigned capability;
    bool is_of_waits;
    bool is_detail; /* it fires about as often as a switch, and each has a record */
} wanted[] = {
    {"sched/sched_switch"},
    {"sched/sched_waking", "sched/sched_wakeup", SEES_WAKEUPS, true},
    {"sched/sched_wakeup_new", .is_of_waits = true},
    {"sched/sched_migrate_task", .is_of_waits = true},
    {"sched/sched_process_exec"},
    {"cgroup/cgroup_attach_task"},
    {"timer/hrtimer_expire_exit", .is_detail = true},
    {"timer/hrtimer_start", .is_detail = true},
    {"timer/hrtimer_expire_entry", .capability = SEES_TIMERS, .is_detail = true},
    {"irq/irq_handler_exit"},
    {"irq/irq_handler_entry", .capability = SEES_HARDIRQS},
    {"irq/softirq_exit"},
    {"irq/softirq_entry", .capability = SEES_SOFTIRQS},
#define VECTOR(name) \
    {"irq_vectors/" name "_exit"}, \
    { \
        "irq_vectors/" name "_entry" \
    }
    VECTOR("local_timer"),
    VECTOR("reschedule"),
    VECTOR("call_function"),
    VECTOR("call_function_single"),
};

struct tap {
    struct perf_decoder decoder;
    struct perf_ring stacks;
    double credit;   /* stacks that it may take beyond its rate, in a burst */
    uint64_t period; /* of its stacks now; the decoder's is that of its records */
    int witness;     /* a timer whose one interrupt shows who is on the CPU */
};

struct perf_backend {
    struct backend backend;
    struct feed *feed;
    const struct live_options *options;
    struct tracing_data *tracing;
    struct state_vote vote;
    VEC(int) ids; /* the switch's is first */
    struct stack_form form;
    int regroup_id, regroup_offset;
    size_t stack_ring_bytes;
    int64_t stacks_per_second, paced_ns;
    VEC(struct tap) taps; /* by CPU */
};

static bool takes_stacks(const struct perf_backend *perf)
{
    return perf->options->stacks != STACKS_NONE;
}

static bool is_open(const struct tap *tap)
{
    return tap->decoder.lane.ring.page;
}

static struct perf_event_attr attribute_of(const struct perf_backend *perf, int id, bool is_first)
{
    struct perf_event_attr attribute = perf_lane_attribute(PERF_TYPE_TRACEPOINT, (uint64_t)id);
    attribute.sample_period = 1;
    attribute.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    attribute.sample_type |= PERF_SAMPLE_RAW;
    attribute.comm = attribute.comm_exec = attribute.task = is_first;
    attribute.context_switch = is_first && perf->feed->pids.inode;
    attribute.sample_regs_user =
        is_first && takes_stacks(perf) ? perf_decode_place_mask(&perf->form) : 0;
    attribute.sample_type |= attribute.sample_regs_user ? PERF_SAMPLE_REGS_USER : 0;
    return attribute;
}

/* It has a ring of its own, so that stacks never cost an event. Opened last, it fires first. */
static bool open_stacks(struct perf_backend *perf, struct tap *tap, int cpu)
{
    struct perf_event_attr attribute = attribute_of(perf, perf->ids.items[0], false);
    attribute.disabled = 0;
    attribute.sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
    stack_form_ask(&perf->form, STACK_BYTES, &attribute);
    tap->period = 1;
    tap->credit = MOST_CREDIT;
    return perf_ring_map(&tap->stacks, perf_features_open(&perf->feed->perf, attribute, -1, cpu),
                         perf->stack_ring_bytes);
}

static void call_witness(struct tap *tap)
{
    tap->decoder.running = -1;
    ioctl(tap->witness, PERF_EVENT_IOC_REFRESH, 1);
}

static bool open_tap(struct perf_backend *perf, struct tap *tap, int cpu)
{
    const struct perf_features *features = &perf->feed->perf;
    struct perf_lane *lane = &tap->decoder.lane;
    lane->feed = perf->feed;
    lane->cpu = (uint16_t)cpu;
    lane->regroup_id = perf->regroup_id;
    lane->regroup_offset = perf->regroup_offset;
    tap->decoder.tracing = perf->tracing;
    tap->decoder.vote = &perf->vote;
    tap->decoder.stacks = takes_stacks(perf) ? &perf->form : NULL;
    /* Until all are open, an interrupt can lack its entry, and a thread its wake-up. */
    feed_add(perf->feed, gap_event(cpu, units_now_ns(), GAP_OVERFLOW, 0));
    vec_each (id, &perf->ids)
        if (!perf_lane_attach(lane,
                              perf_features_open(features,
                                                 attribute_of(perf, *id, id == perf->ids.items), -1,
                                                 cpu),
                              perf->backend.ring_bytes))
            return false;
    struct perf_event_attr timer = {.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = WITNESS_NS,
                                    .disabled = 1};
    tap->witness = perf_features_open(features, timer, -1, cpu);
    if (tap->witness < 0)
        return false;
    vec_push(&lane->fds, tap->witness);
    return !takes_stacks(perf) || open_stacks(perf, tap, cpu);
}

static void close_tap(struct tap *tap)
{
    perf_lane_close(&tap->decoder.lane);
    perf_ring_close(&tap->stacks);
}

struct stack_copy {
    const struct stack_form *form;
    bytes *out;
};

static void copy_stack(void *context, const struct perf_event_header *record)
{
    const struct stack_copy *copy = context;
    stack_form_trim(copy->form, record, HEAD_BYTES, copy->out);
}

static bool drain(void *context, int cpu, struct chunk *chunk)
{
    struct perf_backend *perf = context;
    if ((size_t)cpu >= perf->taps.count)
        return true;
    struct tap *tap = &perf->taps.items[cpu];
    perf_lane_drain(&tap->decoder.lane, chunk);
    if (tap->stacks.page) {
        chunk_begin(chunk, PIECE_STACKS);
        perf_ring_drain(&tap->stacks, copy_stack, &(struct stack_copy){&perf->form, &chunk->data});
        chunk_end(chunk);
    }
    return true;
}

static void decode(void *context, struct piece *piece)
{
    struct perf_decoder *decoder =
        &((struct perf_backend *)context)->taps.items[piece->cpu].decoder;
    const void *contents = piece_contents(piece);
    if (piece->kind == PIECE_STACKS) {
        perf_records_each (record, contents, piece->size)
            perf_decode_stack(decoder, record);
    } else if (piece->kind == PIECE_PERIOD) {
        decoder->stack_period = *(const uint64_t *)contents;
    } else if (piece->kind == PIECE_OPENED) {
        decoder->lane.last_ns = *(const int64_t *)contents;
        decoder->lane.is_after_gap = false;
        decoder->running = -1;
        decoder->stack_period = 1;
    } else {
        perf_lane_decode(&decoder->lane, piece, perf_decode, decoder);
    }
}

/* The CPU's chunk, with all that its rings hold. */
static struct chunk *flush(struct perf_backend *perf, int cpu)
{
    struct chunk *chunk = readers_chunk(perf->feed->readers, RINGS_OF_BACKEND, cpu);
    drain(perf, cpu, chunk);
    return chunk;
}

/* An odd period does not keep finding one of two threads that take turns. Without registers no
 * stack can stand for another, so all are taken. `now_ns` is how far the switches are counted. */
static void pace_stacks(struct perf_backend *perf, int64_t now_ns)
{
    double allowed = (double)perf->stacks_per_second * ratio(now_ns - perf->paced_ns, SECOND);
    if (perf->options->stacks != STACKS_AUTO || !perf->form.register_mask ||
        now_ns - perf->paced_ns < PACING_NS)
        return;
    perf->paced_ns = now_ns;
    vec_each (tap, &perf->taps) {
        double switches = (double)tap->decoder.switches;
        tap->credit += allowed - switches / (double)max64(1, (int64_t)tap->decoder.stack_period);
        tap->credit = fmax(-MOST_CREDIT, fmin(MOST_CREDIT, tap->credit));
        uint64_t period = tap->credit > switches ? 1 : (uint64_t)(switches / allowed + 1) | 1;
        tap->decoder.switches = 0;
        if (!tap->stacks.page || period == tap->period)
            continue;
        struct chunk *chunk = flush(perf, tap->decoder.lane.cpu);
        if (ioctl(tap->stacks.fd, PERF_EVENT_IOC_PERIOD, &period) == 0)
            tap->period = period;
        chunk_add(chunk, PIECE_PERIOD, &tap->period, sizeof(tap->period));
    }
}

static void skip(void *context, const struct perf_event_header *record)
{
}

/* What came while the events were being opened is of no use. */
static void start_tap(struct tap *tap)
{
    struct perf_lane *lane = &tap->decoder.lane;
    perf_ring_drain(&lane->ring, skip, NULL);
    int64_t now_ns = units_now_ns();
    chunk_add(readers_chunk(lane->feed->readers, RINGS_OF_BACKEND, lane->cpu), PIECE_OPENED,
              &now_ns, sizeof(now_ns));
    feed_add(lane->feed, resume_event(lane->cpu, now_ns));
    lane->has_resumed = true;
}

static bool follow(struct backend *backend, const proc_cpu_list *online, bool *resumed,
                   struct error *error)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    for (int cpu = 0; cpu < max64(proc_cpu_limit(online), (int64_t)perf->taps.count); cpu++) {
        struct tap *tap = vec_at(&perf->taps, cpu);
        if (is_open(tap) &&
            (!proc_is_online(online, cpu) || perf_ring_has_died(&tap->decoder.lane.ring))) {
            flush(perf, cpu);
            close_tap(tap);
            feed_add(perf->feed, gap_event(cpu, units_now_ns(), GAP_OFFLINE, 0));
        }
        if (!is_open(tap) && proc_is_online(online, cpu)) {
            bool opened = open_tap(perf, tap, cpu);
            if (!opened && errno != ENODEV)
                return prerequisite_perf_denied("trace the scheduler", PERF_OF_TRACEPOINTS, error);
            if (opened) {
                start_tap(tap);
            } else {
                close_tap(tap);
                feed_add(perf->feed, resume_event(cpu, units_now_ns()));
            }
        }
        if (tap->decoder.lane.has_resumed)
            call_witness(tap);
        *resumed |= tap->decoder.lane.has_resumed;
        tap->decoder.lane.has_resumed = false;
    }
    pace_stacks(perf, readers_decoded_ns(perf->feed->readers));
    return true;
}

static void answer(struct backend *backend, event_list *answers)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    for (size_t i = 0, count = answers->count; takes_stacks(perf) && i < count; i++) {
        struct event each = answers->items[i];
        if (each.kind == EVENT_THREAD && each.tid == perf->options->program)
            vec_push(answers, (struct event){.name = "start",
                                             .tid = each.tid,
                                             .kind = EVENT_WAIT,
                                             .flags = ABOUT_TASK_SNAPSHOT | REASON_PARKED});
        else
            task_snapshot_kernel_stack(perf->feed, each, answers);
    }
}

static void keep_names(struct backend *backend)
{
    tracing_data_keep_names(((struct perf_backend *)backend)->tracing);
}

static void stop(struct backend *backend)
{
    vec_each (tap, &((struct perf_backend *)backend)->taps)
        close_tap(tap);
}

static void destroy(struct backend *backend)
{
    struct perf_backend *perf = (struct perf_backend *)backend;
    stop(backend);
    vec_free(&perf->taps);
    vec_free(&perf->ids);
    tracing_data_destroy(perf->tracing);
}

static bool load_tracepoints(struct perf_backend *perf, struct error *error)
{
    int events = tracefs_open(error);
    if (events < 0)
        return false;
    for (const struct wanted *each = wanted; each < wanted + COUNT_OF(wanted); each++) {
        if ((each->is_of_waits && perf->options->spared & SPARE_WAKEUPS) ||
            (each->is_detail && !perf->options->is_detailed))
            continue;
        int id = tracefs_load(events, each->path, perf->tracing);
        if (id < 0 && each->otherwise)
            id = tracefs_load(events, each->otherwise, perf->tracing);
        if (id < 0 && each == wanted)
            break;
        if (id >= 0)
            vec_push(&perf->ids, id);
        perf->backend.sees |= id >= 0 ? each->capability : 0;
    }
    close(events);
    if (!perf->feed->pids.inode)
        perf->regroup_id =
            (int)max64(0, tracing_data_find_field(perf->tracing, "cgroup_attach_task", "pid",
                                                  &perf->regroup_offset));
    return perf->ids.count ||
           error_set(error,
                     "the format of the sched_switch tracepoint cannot be read; run as root");
}

static void choose_sizes(struct perf_backend *perf, size_t cpus)
{
    const struct live_options *options = perf->options;
    bool all_stacks = options->stacks == STACKS_ALL;
    perf->backend.ring_bytes = backend_ring_bytes(options, cpus, 4 * MIB);
    perf->stack_ring_bytes = backend_ring_bytes(options, cpus, (all_stacks ? 32 : 4) * MIB) /
                             (perf->form.has_stack ? 1 : 4);
    perf->stacks_per_second = max64(FEWEST_STACKS, MOST_STACKS / (int64_t)cpus) *
                              (options->is_detailed ? DETAILED_FACTOR : 1);
    perf->backend.patience_ns = backend_patience_ns(options, perf->backend.ring_bytes);
}

struct backend *perf_backend_create(struct feed *feed, const proc_cpu_list *online,
                                    const struct live_options *options, struct error *error)
{
    bool resumed = false;
    if (!prerequisite_check_perf(feed, PERF_OF_TRACEPOINTS, online->items[0].cpu, error))
        return NULL;
    if (feed->pids.inode && !feed->perf.has_switches) {
        error_set(error, "this kernel does not tell which task in a pid namespace is switched in; "
                         "run it on the host");
        return NULL;
    }
    struct perf_backend *perf = NEW(struct perf_backend);
    *perf = (struct perf_backend){
        .backend = {.name = "perf",
                    .sees = options->stacks != STACKS_NONE ? SEES_STACKS : 0,
                    .lag_ns = feed->pids.inode ? NAMESPACE_LAG_NS : 0,
                    .rings = {drain, decode, perf},
                    .stop = stop,
                    .follow = follow,
                    .destroy = destroy,
                    .answer = answer,
                    .keep_names = keep_names},
        .feed = feed,
        .options = options,
        .tracing = tracing_data_create(feed->strings),
        .form = stack_form_choose(&feed->perf, options->frame_pointers, true),
    };
    struct utsname system;
    state_vote_guess(&perf->vote, uname(&system) == 0 ? system.release : NULL);
    choose_sizes(perf, online->count);
    proc_raise_file_limit();
    if (load_tracepoints(perf, error) && follow(&perf->backend, online, &resumed, error)) {
        perf->backend.is_strict = perf->backend.sees & SEES_HARDIRQS;
        return &perf->backend;
    }
    backend_destroy(&perf->backend);
    return NULL;
}
