#include "capture/bpf_rings.h"

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/bpf_decode.h"
#include "capture/bpf_hooks.h"
#include "capture/bpf_ring.h"

#define MIB ((size_t)1 << 20)
/* A CPU that does nothing but switch writes about 40 MiB a second; this allows four times that. */
#define PATIENCE_NS_PER_MIB (6250 * US)
#define MOST_PATIENCE_NS (25 * MS)
/* With a stack at every switch, it writes a hundred times as much. */
#define ALL_STACKS_PATIENCE_NS (2 * MS)

enum flow {
    FLOW_OFF, /* the CPU is offline, or not set up yet */
    FLOW_ON,
    FLOW_OVERFLOW, /* the gate has closed, and the gap is reported */
};

struct tap {
    struct bpf_ring ring;
    struct bpf_decoder decoder;
    enum flow flow;
    uint64_t lost; /* of the gate's count, the part that is accounted for */
};

struct bpf_rings {
    struct feed *feed;
    struct bpf_hooks *hooks;
    size_t ring_bytes;
    bool all_stacks;
    struct tap *taps;
    int cpus;
    int64_t skipped;
};

/* 4 MiB each, or 32 for all stacks; less on a large machine, where that would pin too much memory.
 */
static size_t default_ring_bytes(size_t cpus, bool all_stacks)
{
    size_t size = (all_stacks ? 32 : 4) * MIB;
    while (size > MIB && size * cpus > (all_stacks ? 512 : 128) * MIB)
        size /= 2;
    return size;
}

static void add_gap(struct bpf_rings *rings, int cpu, int64_t time_ns, enum gap_kind kind,
                    int64_t lost)
{
    struct event gap = {.time_ns = time_ns,
                        .kind = EVENT_GAP,
                        .cpu = (uint16_t)cpu,
                        .flags = (uint8_t)kind,
                        .value = lost};
    merge_add(&rings->feed->merge, feed_lane(cpu), &gap);
}

static int64_t take_lost(struct bpf_rings *rings, int cpu)
{
    uint64_t before = rings->taps[cpu].lost;
    rings->taps[cpu].lost = bpf_hooks_gate(rings->hooks, cpu)->lost;
    return (int64_t)(rings->taps[cpu].lost - before);
}

bool bpf_rings_drain(struct bpf_rings *rings)
{
    bool complete = true;
    bpf_hooks_tick(rings->hooks, units_now_ns());
    for (int cpu = 0; cpu < rings->cpus; cpu++) {
        struct tap *tap = &rings->taps[cpu];
        if (!tap->ring.size)
            continue;
        int64_t closed_ns = (int64_t)bpf_hooks_gate(rings->hooks, cpu)->closed_ns;
        bool drained = bpf_ring_drain(&tap->ring, bpf_decode, &tap->decoder);
        complete &= drained;
        if (closed_ns && drained && tap->flow == FLOW_ON) {
            add_gap(rings, cpu, closed_ns, GAP_OVERFLOW, take_lost(rings, cpu));
            tap->flow = FLOW_OVERFLOW;
        }
    }
    return complete;
}

static bool resume(struct bpf_rings *rings, int cpu, struct error *error)
{
    struct tap *tap = &rings->taps[cpu];
    if (!tap->ring.size) {
        tap->decoder = (struct bpf_decoder){.feed = rings->feed, .cpu = (uint16_t)cpu};
        if (!bpf_ring_open(&tap->ring, rings->ring_bytes, error) ||
            !bpf_hooks_set_ring(rings->hooks, cpu, tap->ring.fd, error))
            return false;
    }
    int64_t now_ns = units_now_ns();
    if (!bpf_hooks_open_gate(rings->hooks, cpu))
        return true;
    int64_t lost = take_lost(rings, cpu);
    if (lost && tap->flow == FLOW_OVERFLOW)
        add_gap(rings, cpu, now_ns, GAP_UNPLACED, lost);
    tap->flow = FLOW_ON;
    return true;
}

static void go_offline(struct bpf_rings *rings, int cpu)
{
    struct event resumed = {.time_ns = units_now_ns(), .kind = EVENT_RESUME, .cpu = (uint16_t)cpu};
    if (rings->taps[cpu].flow == FLOW_OVERFLOW)
        merge_add(&rings->feed->merge, feed_lane(cpu), &resumed);
    add_gap(rings, cpu, resumed.time_ns, GAP_OFFLINE, 0);
    rings->taps[cpu].flow = FLOW_OFF;
}

bool bpf_rings_follow(struct bpf_rings *rings, const proc_cpu_list *online, bool *resumed,
                      struct error *error)
{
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

void bpf_rings_count_skipped(struct bpf_rings *rings, int64_t time_ns)
{
    int64_t skipped = bpf_hooks_skipped(rings->hooks);
    if (skipped > rings->skipped)
        add_gap(rings, 0, time_ns, GAP_UNPLACED, skipped - rings->skipped);
    rings->skipped = skipped;
}

void bpf_rings_list_sleepers(struct bpf_rings *rings, event_list *answers)
{
    int fd = bpf_hooks_list_sleepers(rings->hooks);
    AUTO_FCLOSE FILE *file = fdopen(fd, "r");
    struct sleeper_record record;
    for (size_t count = 1; file && fread(&record, sizeof(record), 1, file) == 1; count++) {
        bpf_decode_sleeper(rings->feed, &record, answers);
        if (count % 256 == 0)
            bpf_rings_drain(rings);
    }
}

int64_t bpf_rings_patience_ns(const struct bpf_rings *rings)
{
    return max64(MS, min64(rings->all_stacks ? ALL_STACKS_PATIENCE_NS : MOST_PATIENCE_NS,
                           PATIENCE_NS_PER_MIB * (int64_t)rings->ring_bytes / (int64_t)MIB));
}

static bool start(struct bpf_rings *rings, const proc_cpu_list *online,
                  const struct live_options *options, struct error *error)
{
    bool resumed = false;
    if (!online->count)
        return error_set(error, "cannot read /proc/stat; mount /proc");
    rings->hooks =
        bpf_hooks_create((struct settings){options->stacks, options->frame_pointers,
                                           options->on_cpu_only, live_skips_interrupts(options)},
                         error);
    if (!rings->hooks)
        return false;
    rings->cpus = bpf_hooks_possible_cpus(rings->hooks);
    rings->taps = memory_zeroed((size_t)rings->cpus, sizeof(*rings->taps));
    /* The gates open one by one, and until the last has, a thread can run unseen. */
    vec_each (cpu, online) {
        if (cpu->cpu < rings->cpus) {
            add_gap(rings, cpu->cpu, units_now_ns(), GAP_OVERFLOW, 0);
            rings->taps[cpu->cpu].flow = FLOW_OVERFLOW;
        }
    }
    if (!bpf_rings_follow(rings, online, &resumed, error))
        return false;
    for (int cpu = 0; cpu < rings->cpus; cpu++)
        if (rings->taps[cpu].flow == FLOW_ON)
            return true;
    return error_set(error, "this kernel cannot run a BPF program on a chosen CPU; live tracing "
                            "needs Linux 5.10 or later");
}

struct bpf_rings *bpf_rings_create(struct feed *feed, const proc_cpu_list *online,
                                   const struct live_options *options, struct error *error)
{
    struct bpf_rings *rings = NEW(struct bpf_rings);
    rings->feed = feed;
    rings->all_stacks = options->stacks == STACKS_ALL;
    rings->ring_bytes = options->ring_bytes ? options->ring_bytes
                                            : default_ring_bytes(online->count, rings->all_stacks);
    if (start(rings, online, options, error))
        return rings;
    bpf_rings_destroy(rings);
    return NULL;
}

void bpf_rings_destroy(struct bpf_rings *rings)
{
    if (!rings)
        return;
    bpf_hooks_destroy(rings->hooks);
    for (int cpu = 0; cpu < rings->cpus; cpu++) {
        bpf_ring_close(&rings->taps[cpu].ring);
        bpf_decoder_free(&rings->taps[cpu].decoder);
    }
    free(rings->taps);
    free(rings);
}
