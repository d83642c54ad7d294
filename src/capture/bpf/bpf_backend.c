/* The `bpf` back end: it keeps a ring open on each CPU that is online, and turns every loss into a
 * gap. */

#include <sys/epoll.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/backend.h"
#include "capture/bpf/bpf_hooks.h"
#include "capture/bpf/bpf_tap.h"
#include "capture/prerequisite.h"

#define MIB ((size_t)1 << 20)
/* A doze allows a record for this much of a ring, which leaves most of it for the wake-up. */
#define DOZE_BYTES 1024

struct bpf_rings {
    struct backend backend;
    struct feed *feed;
    struct bpf_hooks *hooks;
    struct bpf_tap *taps;
    int cpus;
    int epoll; /* of the rings, for a reader that may doze; otherwise -1 */
    int64_t skipped;
};

static bool drain(void *context, int cpu, struct chunk *chunk)
{
    struct bpf_rings *rings = context;
    bpf_hooks_tick(rings->hooks, units_now_ns());
    return cpu >= rings->cpus || bpf_tap_drain(&rings->taps[cpu], chunk);
}

static void decode(void *context, struct piece *piece)
{
    bpf_tap_decode(&((struct bpf_rings *)context)->taps[piece->cpu], piece);
}

static bool resume(struct bpf_rings *rings, int cpu, struct error *error)
{
    struct bpf_tap *tap = &rings->taps[cpu];
    if (!tap->stream.ring.size) {
        tap->decoder = (struct bpf_decoder){.feed = rings->feed, .cpu = (uint16_t)cpu};
        cpu_mask before;
        bool has_moved = readers_go_near(rings->feed->readers, cpu, before);
        bool is_open = bpf_ring_open(&tap->stream.ring, rings->backend.ring_bytes, error);
        if (has_moved)
            sched_setaffinity(0, sizeof(before), before);
        if (!is_open || !bpf_hooks_set_ring(rings->hooks, cpu, tap->stream.ring.fd, error))
            return false;
        struct epoll_event wake = {.events = EPOLLIN | EPOLLET};
        if (epoll_ctl(rings->epoll, EPOLL_CTL_ADD, tap->stream.ring.fd, &wake) != 0)
            rings->backend.doze = NULL;
    }
    int64_t now_ns = units_now_ns();
    if (!bpf_hooks_open_gate(rings->hooks, cpu))
        return true;
    int64_t lost = bpf_tap_take_lost(tap);
    if (lost && tap->flow == FLOW_OVERFLOW)
        feed_add(rings->feed, gap_event(cpu, now_ns, GAP_UNPLACED, lost));
    tap->flow = FLOW_ON;
    return true;
}

static void go_offline(struct bpf_rings *rings, int cpu)
{
    int64_t now_ns = units_now_ns();
    if (rings->taps[cpu].flow == FLOW_OVERFLOW)
        feed_add(rings->feed, resume_event(cpu, now_ns));
    feed_add(rings->feed, gap_event(cpu, now_ns, GAP_OFFLINE, 0));
    rings->taps[cpu].flow = FLOW_OFF;
}

static bool follow(struct backend *backend, const proc_cpu_list *online, bool *resumed,
                   struct error *error)
{
    struct bpf_rings *rings = (struct bpf_rings *)backend;
    for (int cpu = 0; cpu < rings->cpus; cpu++) {
        bool is_online = proc_is_online(online, cpu);
        if (!is_online && rings->taps[cpu].flow != FLOW_OFF) {
            go_offline(rings, cpu);
        } else if (is_online && rings->taps[cpu].flow != FLOW_ON) {
            if (!resume(rings, cpu, error))
                return false;
            *resumed = true;
        }
    }
    return true;
}

static void count_skipped(struct backend *backend, int64_t time_ns)
{
    struct bpf_rings *rings = (struct bpf_rings *)backend;
    int64_t skipped = bpf_hooks_skipped(rings->hooks);
    if (skipped > rings->skipped)
        feed_add(rings->feed, gap_event(0, time_ns, GAP_UNPLACED, skipped - rings->skipped));
    rings->skipped = skipped;
}

static bool doze(struct backend *backend, int64_t until_ns)
{
    struct bpf_rings *rings = (struct bpf_rings *)backend;
    struct epoll_event wake;
    bpf_hooks_allow(rings->hooks, rings->backend.ring_bytes / DOZE_BYTES);
    int64_t left_ns = max64(0, until_ns - units_now_ns());
    return epoll_wait(rings->epoll, &wake, 1, (int)((left_ns + MS - 1) / MS)) == 0;
}

/* For `answers`, or else for `registers`. */
static void iterate_tasks(struct backend *backend, event_list *answers, const struct map *registers)
{
    struct bpf_rings *rings = (struct bpf_rings *)backend;
    int fd = bpf_hooks_list_sleepers(rings->hooks);
    AUTO_FCLOSE FILE *file = fdopen(fd, "r");
    struct sleeper_record record;
    while (file && fread(&record, sizeof(record), 1, file) == 1) {
        if (answers)
            bpf_decode_sleeper(rings->feed, &record, answers);
        else
            bpf_decode_registers(rings->feed, &record, registers);
    }
}

static void list_sleepers(struct backend *backend, event_list *answers)
{
    iterate_tasks(backend, answers, NULL);
}

static void read_registers(struct backend *backend, const struct map *registers)
{
    iterate_tasks(backend, NULL, registers);
}

static bool follow_chain(struct backend *backend, const struct chain_key *key,
                         const struct chain_layout *layout, struct chain_hook *hook)
{
    return bpf_hooks_follow_chain(((struct bpf_rings *)backend)->hooks, key, layout, hook);
}

/* Only x86 shows other CPUs the plain stores of a BPF program in the order that it made them. And
 * a switch that has a stack is in the ring already. */
static uint32_t shortcut_blocks(const struct live_options *options, size_t ring_bytes)
{
#ifdef __x86_64__
    if (options->stacks != STACKS_ALL)
        return (uint32_t)(min64((int64_t)ring_bytes / 4, MIB) / SHORTCUT_BLOCK_BYTES);
#endif
    return 0;
}

static bool start(struct bpf_rings *rings, const proc_cpu_list *online,
                  const struct live_options *options, struct error *error)
{
    bool resumed = false;
    unsigned spared = options->spared;
    uint32_t blocks = shortcut_blocks(options, rings->backend.ring_bytes);

    rings->hooks = bpf_hooks_create(
        (struct settings){
            options->stacks, options->frame_pointers, .skips_wakeups = spared & SPARE_WAKEUPS,
            .skips_sites = spared & SPARE_SITES, .skips_timers = spared & SPARE_TIMERS,
            .skips_clocks = spared & SPARE_QUOTA_CLOCKS, .skips_states = spared & SPARE_STATES,
            .skips_interrupts = live_skips_interrupts(options),
            .pid_namespace = (__u32)rings->feed->pids.inode, .is_detailed = options->is_detailed,
            .may_doze = options->is_endless, .follows_chains = live_reads_runtimes(options),
            .has_samples = options->sampling.mode != SAMPLING_OFF, .shortcut_blocks = blocks},
        online->count, error);
    feed_await_preparation(rings->feed);
    if (!rings->hooks || !bpf_hooks_attach(rings->hooks, error))
        return false;
    rings->cpus = bpf_hooks_possible_cpus(rings->hooks);
    rings->taps = memory_zeroed((size_t)rings->cpus, sizeof(*rings->taps));
    for (int cpu = 0; cpu < rings->cpus; cpu++)
        rings->taps[cpu].stream.gate = bpf_hooks_gate(rings->hooks, cpu);
    /* The gates open one by one, and until the last has, a thread can run unseen. */
    vec_each (cpu, online) {
        if (cpu->cpu < rings->cpus) {
            feed_add(rings->feed, gap_event(cpu->cpu, units_now_ns(), GAP_OVERFLOW, 0));
            rings->taps[cpu->cpu].flow = FLOW_OVERFLOW;
            if (blocks)
                bpf_stream_open_shortcut(&rings->taps[cpu->cpu].stream,
                                         bpf_hooks_shortcuts(rings->hooks),
                                         (uint32_t)(cpu - online->items) * blocks, blocks);
        }
    }
    if (!follow(&rings->backend, online, &resumed, error))
        return false;
    for (int cpu = 0; cpu < rings->cpus; cpu++)
        if (rings->taps[cpu].flow == FLOW_ON)
            return true;
    return error_set(error, "this kernel cannot run a BPF program on a chosen CPU; live tracing "
                            "needs Linux 5.10 or later");
}

static void stop(struct backend *backend)
{
    bpf_hooks_detach(((struct bpf_rings *)backend)->hooks);
}

static void destroy(struct backend *backend)
{
    struct bpf_rings *rings = (struct bpf_rings *)backend;
    bpf_hooks_destroy(rings->hooks);
    for (int cpu = 0; cpu < rings->cpus; cpu++)
        bpf_tap_free(&rings->taps[cpu]);
    free(rings->taps);
    if (rings->epoll >= 0)
        close(rings->epoll);
}

struct backend *bpf_backend_create(struct feed *feed, const proc_cpu_list *online,
                                   const struct live_options *options, struct error *error)
{
    if (!prerequisite_check_btf(error) || !prerequisite_check_privilege(error) ||
        !prerequisite_check_bpf(error))
        return NULL;
    bool all_stacks = options->stacks == STACKS_ALL;
    struct bpf_rings *rings = NEW(struct bpf_rings);
    rings->feed = feed;
    rings->epoll = options->is_endless ? epoll_create1(EPOLL_CLOEXEC) : -1;
    size_t ring_bytes = backend_ring_bytes(options, online->count, (all_stacks ? 32 : 4) * MIB);
    rings->backend = (struct backend){
        .name = "bpf",
        .sees = ((SEES_WAKEUPS | SEES_THROTTLING | SEES_SITES | SEES_TIMERS) &
                 ~live_unwanted(options)) |
                (live_skips_interrupts(options) ? 0 : SEES_HARDIRQS | SEES_SOFTIRQS) |
                (options->stacks != STACKS_NONE ? SEES_STACKS : 0),
        .is_strict = true,
        .ring_bytes = ring_bytes,
        .patience_ns = backend_patience_ns(options, ring_bytes),
        .rings = {drain, decode, rings},
        .stop = stop,
        .follow = follow,
        .destroy = destroy,
        .count_skipped = count_skipped,
        .doze = doze,
        .answer = list_sleepers,
        .read_registers = read_registers,
        .follow_chain = follow_chain,
    };
    if (start(rings, online, options, error))
        return &rings->backend;
    backend_destroy(&rings->backend);
    return NULL;
}
