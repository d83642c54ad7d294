/* Has the real readers drain generated rings of the `bpf` back end, which fill in real time with
 * wake-ups and switches among 4 threads for each CPU. With "spool" nothing is analysed meanwhile,
 * so that every chunk is compressed and written. Prints the readers' CPU time for each event in
 * nanoseconds, the share of events that found no room, and the bytes written for each.
 *
 * Usage: rings CPUS READERS EVENTS_A_SECOND_ON_EACH_CPU memory|spool */
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/backend.h"
#include "capture/bpf/bpf_tap.h"

#define RUN_NS SECOND
#define THREADS_ON_CPU 4
#define FIRST_TID 1000
/* Those of a machine with many CPUs. The shortcut stands for its ring too, into which it spills. */
#define RING_BYTES ((size_t)1 << 20)
#define BLOCKS 1024

struct core {
    struct bpf_tap tap;
    struct gate gate;
    unsigned long ring_position;
    struct shortcut_block *blocks;
    int64_t offered; /* blocks */
};

static uint32_t pack(uint32_t high, uint32_t id)
{
    return high << RECORD_ID_BITS | id;
}

/* A thread has a few places where it sleeps. */
static struct site site_of(uint32_t tid, uint32_t place)
{
    return (struct site){.address = place ? 0x7f0000000000 + 64 * map_pair(tid, place) % 65536 : 0,
                         .pid = tid / 16 * 16,
                         .depth = 256 + 112 * place,
                         .call = place ? 202 : 0,
                         .cpus_allowed = 256,
                         .priority = DEFAULT_PRIORITY + 1};
}

/* The blocks are offered round and round. Returns how many records they hold. */
static int64_t fill(struct core *core, uint32_t threads, int64_t step_ns)
{
    uint64_t time_ns = (uint64_t)units_now_ns();
    uint32_t running = FIRST_TID;
    int64_t count = 0;
    core->blocks = memory_zeroed(BLOCKS, sizeof(*core->blocks));
    for (uint64_t at = 0; at < (uint64_t)BLOCKS * SHORTCUT_BLOCK_BYTES; count++) {
        struct departure_record *record = (void *)((uint8_t *)core->blocks + at);
        uint32_t other = FIRST_TID + (uint32_t)lrand48() % threads;
        bool is_switch = count % 2;
        time_ns += 1 + (uint64_t)(lrand48() % (2 * step_ns));
        record->head =
            (struct record){time_ns, pack(is_switch ? RECORD_DEPARTURE : RECORD_WAKING, other),
                            pack(is_switch ? TASK_SLEEPING : 0, running)};
        if (is_switch) {
            record->site = site_of(running, (uint32_t)lrand48() % 3);
            running = other;
        }
        at = shortcut_after(at, is_switch ? sizeof(*record) : sizeof(record->head));
    }
    return count;
}

static bool drain(void *cores, int cpu, struct chunk *chunk)
{
    return bpf_tap_drain(&((struct core *)cores)[cpu].tap, chunk);
}

/* Returns how many of the blocks that are due found no room. */
static int64_t offer(struct core *core, int64_t due)
{
    uint64_t head = core->gate.head, limit = __atomic_load_n(&core->gate.limit, __ATOMIC_ACQUIRE);
    int64_t wanted = due - core->offered;
    int64_t taken = min64(wanted, (int64_t)(limit - head) / SHORTCUT_BLOCK_BYTES);
    __atomic_store_n(&core->gate.head, head + (uint64_t)taken * SHORTCUT_BLOCK_BYTES,
                     __ATOMIC_RELEASE);
    core->offered = due;
    return wanted - taken;
}

static int64_t readers_cpu_ns(void)
{
    return units_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - units_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static int64_t written_bytes(void)
{
    char text[1024];
    const char *line =
        proc_read(text, sizeof(text), "/proc/self/io") ? strstr(text, "wchar:") : NULL;
    return line ? strtoll(line + strlen("wchar:"), NULL, 10) : 0;
}

int main(int count, char **words)
{
    static struct feed feed;
    static proc_cpu_list online;
    struct error error;
    int cpus = count == 5 ? (int)strtol(words[1], NULL, 10) : 0;
    int64_t rate = count == 5 ? strtoll(words[3], NULL, 10) : 0, records = 0;
    if (cpus <= 0 || rate <= 0) {
        fputs("usage: rings CPUS READERS EVENTS_A_SECOND_ON_EACH_CPU memory|spool\n", stderr);
        return 2;
    }
    bool spools = strcmp(words[4], "spool") == 0;
    struct core *cores = memory_zeroed((size_t)cpus, sizeof(*cores));
    for (struct core *core = cores; core < cores + cpus; core++) {
        records += fill(core, THREADS_ON_CPU * (uint32_t)cpus, SECOND / rate);
        core->tap = (struct bpf_tap){
            {{-1, RING_BYTES, &core->ring_position, &core->ring_position}, &core->gate},
            .decoder.feed = &feed};
        bpf_stream_open_shortcut(&core->tap.stream, core->blocks, 0, BLOCKS);
        vec_push(&online, (struct proc_cpu){(int)(core - cores)});
    }
    double in_block = ratio(records, (int64_t)cpus * BLOCKS);

    setpriority(PRIO_PROCESS, 0, LIVE_READER_NICE);
    struct readers *readers = readers_create(&online, strtoul(words[2], NULL, 10));
    readers_attach(readers, RINGS_OF_BACKEND, (struct rings){drain, NULL, cores});
    readers_start(readers, (struct readers_room){spools ? 0 : 2 * RING_BYTES, INT64_MAX},
                  backend_patience_ns(&(struct live_options){0}, RING_BYTES));
    int64_t start_ns = units_now_ns(), due = 0, lost = 0;
    for (int64_t now_ns = start_ns; now_ns < start_ns + RUN_NS; now_ns = units_now_ns()) {
        due = (int64_t)(ratio(now_ns - start_ns, SECOND) * (double)rate / in_block);
        for (int cpu = 0; cpu < cpus; cpu++)
            lost += offer(&cores[cpu], due);
        while (!spools && readers_have_more(readers) && readers_decode(readers, &error))
            continue;
        usleep(1000);
    }
    readers_set_end(readers, units_now_ns());
    usleep(100000);
    readers_hold(readers);
    bool has_failed = readers_take_failure(readers, &error) != INT64_MAX;
    readers_release(readers);
    double events = (double)(due * cpus - lost) * in_block;
    if (has_failed)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("%.1f %.4f %.1f\n", (double)readers_cpu_ns() / events, ratio(lost, due * cpus),
               (double)written_bytes() / events);
    readers_destroy(readers);
    return has_failed;
}
