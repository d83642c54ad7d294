#include "capture/profiler/profiler.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/profiler/sample_decode.h"

#define KIB ((size_t)1024)
/* The most that the kernel takes. It copies no further than the stack's end. */
#define STACK_BYTES 65528
/* An ordinary user may lock little memory, and so has small rings. */
#define LOCKED_STACK_BYTES 16384
#define CHAIN_RECORD_BYTES (2 * KIB)
#define FLAT_RECORD_BYTES ((size_t)128)
/* Without callers: enough to get from a run time's helper to the function that it works for. */
#define FLAT_STACK_BYTES 1024
#define USUAL_CHAIN_BYTES CHAIN_BYTES(32)
#define REGISTERS_BYTES (sizeof(uint64_t) * (REGISTERS + 4))
/* A ring holds this long a run of samples, and at least 32, within the two limits below. */
#define RING_NS (125 * MS)
#define MOST_RING_BYTES (16 * KIB * KIB)
#define MOST_MACHINE_BYTES (256 * KIB * KIB)
#define LEAST_RING_BYTES (64 * KIB)

struct totals {
    uint64_t count, enabled_ns, running_ns;
};

struct stream {
    int fd;
    struct totals told;
};

struct tap {
    struct perf_ring ring;
    VEC(struct stream) streams; /* the first is the ring's own */
    struct sample_decoder decoder;
    int chain_fd; /* if above 0 */
};

struct profiler {
    const struct live_options *options;
    struct sampling_plan plan;
    struct sample_form form;
    struct rate_control rate_control;
    struct sample_period period; /* 0 if each sample has its own */
    size_t ring_bytes;
    bool has_started;
    struct chain_hook chain_hook; /* zeroed until an interpreter is known */
    bool lacks_chains;            /* and has said so */
    thread_id_list targets;       /* if it samples by thread */
    VEC(struct tap) taps;         /* by CPU */
};

static bool is_cpu_wide(const struct profiler *profiler)
{
    return profiler->plan.sampled.traits & TRAIT_CPU_WIDE;
}

/* Each level is sampled if it may be, so that what the user leaves out can be counted. */
static struct perf_event_attr attribute_of(const struct profiler *profiler)
{
    const struct sampling_plan *plan = &profiler->plan;
    const struct sample_form *form = &profiler->form;
    bool is_blind = plan->sampled.traits & TRAIT_BLIND;
    struct perf_event_attr attribute = {
        .type = plan->type,
        .config = plan->config,
        .sample_period = profiler->period.now ? profiler->period.now
                                              : (uint64_t)fmax(1, profiler->rate_control.hz),
        .freq = form->has_own_periods,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       (form->has_own_periods ? PERF_SAMPLE_PERIOD : 0),
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = !is_cpu_wide(profiler),
        .exclude_kernel = is_blind,
        .exclude_hv = is_blind,
        .exclude_callchain_kernel = is_blind && form->stacks.has_chain,
        .exclude_idle = plan->type == PERF_TYPE_SOFTWARE && !profiler->options->sampling.idle,
    };
    stack_form_ask(&form->stacks,
                   !form->stacks.has_chain ? FLAT_STACK_BYTES
                   : is_blind              ? LOCKED_STACK_BYTES
                                           : STACK_BYTES,
                   &attribute);
    /* Only frame pointers lead from Go's system stack back to the goroutine's. */
    attribute.exclude_callchain_user = false;
    return attribute;
}

static size_t choose_ring_bytes(const struct profiler *profiler)
{
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN), size = LEAST_RING_BYTES;
    double wanted =
        (double)profiler->form.record_bytes * fmax(32, profiler->plan.hz * ratio(RING_NS, SECOND));
    if (profiler->options->ring_bytes)
        return (size_t)max64((int64_t)profiler->options->ring_bytes,
                             2 * (int64_t)profiler->form.record_bytes);
    while ((double)size < wanted && size < MOST_RING_BYTES && size * cpus < MOST_MACHINE_BYTES)
        size *= 2;
    return size;
}

static size_t record_bytes_of(const struct stack_form *form, bool is_unprivileged)
{
    if (!form->has_chain)
        return FLAT_RECORD_BYTES +
               (form->has_stack ? REGISTERS_BYTES + FLAT_STACK_BYTES + USUAL_CHAIN_BYTES : 0);
    if (!form->has_stack)
        return CHAIN_RECORD_BYTES;
    return is_unprivileged ? LOCKED_STACK_BYTES + CHAIN_RECORD_BYTES : 64 * KIB;
}

struct profiler *profiler_create(struct feed *feed, struct source *source,
                                 const struct live_options *options, struct error *error)
{
    const struct sampling_request *request = &options->sampling;
    struct sampling_plan plan;
    if (!sampling_plan_make(&plan, request, feed, source->info.per_task, error))
        return NULL;
    if (plan.note)
        options->warn(plan.note);
    if (!source->info.per_task && (request->mode != SAMPLING_EXPERIMENT || !options->is_for_some))
        plan.sampled.traits |= TRAIT_CPU_WIDE;
    source_add_sampled(source, &plan.sampled);

    struct profiler *profiler = NEW(struct profiler);

    *profiler = (struct profiler){
        .options = options,
        .plan = plan,
        .form = {.feed = feed,
                 .rate_control = &profiler->rate_control,
                 .traits = plan.sampled.traits,
                 .has_own_periods = !(plan.events_per_second > 0),
                 .is_named = request->mode != SAMPLING_EXPERIMENT,
                 .stacks = request->callers
                               ? stack_form_choose(&feed->perf, options->frame_pointers, false)
                           : request->mode == SAMPLING_EXPERIMENT || options->small
                               ? (struct stack_form){0}
                               : stack_form_flat(&feed->perf)},
        .rate_control = {plan.hz, plan.sampled.traits & TRAIT_ADAPTIVE &&
                                      plan.sampled.kind == SAMPLED_CLOCK},
    };
    profiler->form.record_bytes = record_bytes_of(&profiler->form.stacks, source->info.per_task);
    profiler->ring_bytes = choose_ring_bytes(profiler);
    return profiler;
}

static void close_tap(struct tap *tap)
{
    for (size_t i = 1; i < tap->streams.count; i++)
        close(tap->streams.items[i].fd);
    vec_free(&tap->streams);
    if (tap->chain_fd > 0)
        close(tap->chain_fd);
    tap->chain_fd = 0;
    perf_ring_close(&tap->ring);
}

void profiler_stop(struct profiler *profiler)
{
    if (profiler)
        vec_each (tap, &profiler->taps)
            close_tap(tap);
}

void profiler_destroy(struct profiler *profiler)
{
    if (!profiler)
        return;
    profiler_stop(profiler);
    vec_each (tap, &profiler->taps)
        vec_free(&tap->decoder.chain);
    vec_free(&profiler->taps);
    vec_free(&profiler->targets);
    free(profiler);
}

/* A thread may have ended since it was listed, and a CPU may have gone. */
static bool open_stream(struct profiler *profiler, struct tap *tap, int32_t tid)
{
    int fd = perf_features_open(&profiler->form.feed->perf, attribute_of(profiler), tid,
                                tap->decoder.cpu);
    if (fd < 0)
        return errno == ESRCH || errno == ENODEV;
    if (!tap->ring.page && !perf_ring_map(&tap->ring, fd, profiler->ring_bytes))
        return false;
    vec_push(&tap->streams, (struct stream){fd});
    profiler->ring_bytes = tap->ring.size;
    return perf_ring_enable(&tap->ring, fd);
}

static void open_chain_output(struct profiler *profiler, struct tap *tap)
{
    if (profiler->chain_hook.program <= 0 || !is_cpu_wide(profiler) || !tap->ring.page ||
        tap->chain_fd)
        return;
    tap->chain_fd = chain_output_open(profiler->chain_hook, &profiler->form.feed->perf, &tap->ring,
                                      tap->decoder.cpu);
    if (tap->chain_fd >= 0 || errno == ENODEV || profiler->lacks_chains)
        return;
    profiler->lacks_chains = true;
    AUTO_FREE char *message = memory_printf("samples will lack Python's frames, since the kernel "
                                            "refused the program that copies them: %s",
                                            strerror(errno));
    profiler->options->warn(message);
}

void profiler_take_chains(struct profiler *profiler, struct chain_hook hook)
{
    if (!profiler)
        return;
    profiler->chain_hook = hook;
    vec_each (tap, &profiler->taps)
        open_chain_output(profiler, tap);
}

/* The readers are held. */
static void tell_period(struct profiler *profiler, int cpu)
{
    chunk_add(readers_chunk(profiler->form.feed->readers, RINGS_OF_SAMPLES, cpu), PIECE_PERIOD,
              &profiler->period, sizeof(profiler->period));
}

static bool open_tap(struct profiler *profiler, struct tap *tap, int cpu)
{
    tap->decoder.form = &profiler->form;
    tap->decoder.cpu = (uint16_t)cpu;
    tell_period(profiler, cpu);
    bool opened = !is_cpu_wide(profiler) || open_stream(profiler, tap, -1);
    vec_each (target, &profiler->targets)
        opened = opened && open_stream(profiler, tap, target->tid);
    if (opened)
        open_chain_output(profiler, tap);
    return opened;
}

static void tell(struct profiler *profiler, int64_t time_ns, enum mark_kind kind, double value)
{
    feed_add(profiler->form.feed, (struct event){.time_ns = time_ns,
                                                 .value = (int64_t)fmin(value, 1e17),
                                                 .current = 1,
                                                 .kind = EVENT_MARK,
                                                 .flags = kind | MARK_NO_TID | MARK_NO_CPU});
}

static void begin_epoch(struct profiler *profiler, int64_t now_ns)
{
    double period = round(profiler->plan.events_per_second / profiler->rate_control.timer_hz);
    profiler->period =
        (struct sample_period){profiler->form.has_own_periods ? 0 : (uint64_t)fmax(1, period),
                               profiler->period.now, now_ns};
    if (sampled_follows_time(&profiler->plan.sampled))
        tell(profiler, now_ns, MARK_RATE, profiler->rate_control.epoch_hz * MARK_PARTS);
}

/* What a user may lock is one sum for all CPUs, and the first rings may have taken all of it. */
static bool share_out_rings(struct profiler *profiler)
{
    size_t largest = 0;
    vec_each (tap, &profiler->taps)
        if (tap->ring.page && tap->ring.size > largest)
            largest = tap->ring.size;
    if (largest <= LEAST_RING_BYTES)
        return false;
    profiler_stop(profiler);
    profiler->ring_bytes = largest / 2;
    return true;
}

bool profiler_follow(struct profiler *profiler, const proc_cpu_list *online, struct error *error)
{
    if (!profiler || (profiler->has_started && !is_cpu_wide(profiler)))
        return true;
    bool is_start = !profiler->has_started;
    if (is_start) {
        if (!is_cpu_wide(profiler)) {
            profiler->options->pick_targets(profiler->options->context, &profiler->targets);
            proc_raise_file_limit();
        }
        rate_control_step(&profiler->rate_control, units_now_ns());
        begin_epoch(profiler, units_now_ns());
        profiler->has_started = true;
    }
    for (int cpu = 0; cpu < max64(proc_cpu_limit(online), (int64_t)profiler->taps.count); cpu++) {
        struct tap *tap = vec_at(&profiler->taps, cpu);
        if (!proc_is_online(online, cpu) ||
            (is_cpu_wide(profiler) && perf_ring_has_died(&tap->ring)))
            close_tap(tap);
        if (!proc_is_online(online, cpu) || tap->ring.page || open_tap(profiler, tap, cpu))
            continue;
        if (!is_start || errno != EPERM || !share_out_rings(profiler))
            return error_set(error, "cannot sample %s on CPU %d: %s", profiler->plan.sampled.name,
                             cpu, strerror(errno));
        cpu = -1;
    }
    return true;
}

void profiler_pace(struct profiler *profiler)
{
    int64_t now_ns = units_now_ns();
    if (!profiler || !rate_control_step(&profiler->rate_control, now_ns))
        return;
    profiler_read_counters(profiler, now_ns);
    if (!(profiler->plan.sampled.traits & TRAIT_ADAPTIVE))
        return;
    uint64_t before = attribute_of(profiler).sample_period;
    begin_epoch(profiler, now_ns);
    uint64_t setting = attribute_of(profiler).sample_period;
    readers_hold(profiler->form.feed->readers);
    vec_each (tap, &profiler->taps)
        if (tap->ring.page)
            tell_period(profiler, tap->decoder.cpu);
    readers_release(profiler->form.feed->readers);
    vec_each (tap, &profiler->taps)
        if (tap->ring.page && (setting != before || profiler->rate_control.has_slowed))
            ioctl(tap->ring.fd, PERF_EVENT_IOC_PERIOD, &setting);
}

static bool drain(void *context, int cpu, struct chunk *chunk)
{
    struct profiler *profiler = context;
    if ((size_t)cpu < profiler->taps.count && profiler->taps.items[cpu].ring.page)
        sample_drain(&profiler->form, &profiler->taps.items[cpu].ring, chunk);
    return true;
}

static void decode(void *context, struct piece *piece)
{
    sample_decode(&((struct profiler *)context)->taps.items[piece->cpu].decoder, piece);
}

struct rings profiler_rings(struct profiler *profiler)
{
    return (struct rings){drain, decode, profiler};
}

/* A clock counts what the ledger knows already. */
void profiler_read_counters(struct profiler *profiler, int64_t time_ns)
{
    if (!profiler || profiler->plan.sampled.kind == SAMPLED_CLOCK)
        return;
    struct totals step = {0}, now;
    vec_each (tap, &profiler->taps) {
        vec_each (stream, &tap->streams) {
            if (read(stream->fd, &now, sizeof(now)) != sizeof(now))
                continue;
            step.count += now.count - stream->told.count;
            step.enabled_ns += now.enabled_ns - stream->told.enabled_ns;
            step.running_ns += now.running_ns - stream->told.running_ns;
            stream->told = now;
        }
    }
    if (profiler->period.now)
        tell(profiler, time_ns, MARK_COUNTED,
             (double)step.count / (double)profiler->period.now * MARK_PARTS);
    tell(profiler, time_ns, MARK_ENABLED, (double)step.enabled_ns);
    tell(profiler, time_ns, MARK_RUNNING, (double)step.running_ns);
}

int64_t profiler_patience_ns(const struct profiler *profiler)
{
    if (!profiler)
        return INT64_MAX;
    double seconds = (double)profiler->ring_bytes / (double)profiler->form.record_bytes /
                     profiler->rate_control.hz;
    return max64(MS, (int64_t)(fmin(seconds, 1) / 4 * (double)SECOND));
}
