/* The parts that no command can reach on its own: containers, arithmetic, and /proc's formats. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <linux/bpf.h>
#include <unistd.h>

#include "analysis/periodic/rhythm.h"
#include "analysis/stalls/entry_list.h"
#include "analysis/waits/chain.h"
#include "base/bytes.h"
#include "base/histogram.h"
#include "base/memory.h"
#include "base/paged_list.h"
#include "base/paged_map.h"
#include "base/strpool.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/bpf/bpf_packing.h"
#include "capture/bpf/bpf_stream.h"
#include "capture/perf/stack_memo.h"
#include "capture/proc/proc.h"
#include "event/merge.h"
#include "formats/perf/perf_backlog.h"
#include "formats/time_check.h"
#include "render/escape.h"

static uint32_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*state >> 33);
}

static void map_agrees_with_an_array(void **unused)
{
    struct map map = {0};
    int64_t values[300] = {0};
    uint64_t random = 1;
    for (int step = 1; step < 100000; step++) {
        uint32_t key = next_random(&random) % COUNT_OF(values);
        const struct map_entry *entry = map_find(&map, key);
        assert_int_equal(entry ? entry->number : 0, values[key]);
        values[key] = next_random(&random) % 2 ? step : 0;
        if (values[key])
            map_put(&map, key)->number = step;
        else
            map_remove(&map, key);
    }
    map_free(&map);
}

static void strpool_tells_colliding_strings_apart(void **unused)
{
    struct strpool pool = {0};
    const char *first = strpool_add_text(&pool, "b\001");
    assert_string_equal(strpool_add_text(&pool, "a\204"), "a\204"); /* the same hash */
    assert_ptr_equal(strpool_add(&pool, "b\001 and more", 2), first);
    strpool_free(&pool);
}

static void cursor_stays_inside(void **unused)
{
    bytes data = {0};
    bytes_put_varint(&data, UINT64_MAX);
    bytes_put_fixed(&data, 0x0201, 2);
    struct cursor cursor = {.at = data.items, .left = data.count};
    assert_int_equal(cursor_varint(&cursor), UINT64_MAX);
    assert_false(cursor.failed);
    assert_int_equal(cursor_fixed(&cursor, 4), 0);
    assert_true(cursor.failed);
    vec_free(&data);
}

static void percentiles_hold_at_every_size(void **unused)
{
    for (int64_t value = 1; value < INT64_C(1) << 58; value += value / 7 + 1) {
        struct histogram histogram = {0};
        histogram_add(&histogram, 4 * value);
        histogram_add(&histogram, value);
        histogram_add(&histogram, 0);
        assert_in_range(histogram_percentile(&histogram, 50), value - value / 100,
                        value + value / 100);
        histogram_free(&histogram);
    }
}

static void durations_are_read_exactly(void **unused)
{
    int64_t ns = 0;
    assert_true(units_parse_duration("1234567.123456789", &ns));
    assert_int_equal(ns, INT64_C(1234567123456789));
    assert_true(units_parse_duration(".5m", &ns));
    assert_int_equal(ns, 30 * SECOND);
    assert_false(units_parse_duration("1.2.3", &ns));
    assert_false(units_parse_duration("ms", &ns));
    assert_string_equal(units_duration(4002000).text, "4.002 ms");
    assert_string_equal(units_count(-128000).text, "-128,000");
}

static void merge_orders_lanes_and_holds_back(void **unused)
{
    struct merge merge = {0};
    event_list out = {0};
    uint64_t random = 2;
    for (int64_t round = 0; round < 50; round++) {
        for (int64_t i = 0; i < 100; i++)
            merge_add(&merge, next_random(&random) % 9,
                      &(struct event){.time_ns = round * 100 + i + next_random(&random) % 20});
        assert_true(merge_take(&merge, round * 100 + 100, &out, SIZE_MAX));
        assert_true(out.count && out.items[out.count - 1].time_ns < round * 100 + 100);
    }
    merge_take(&merge, INT64_MAX, &out, SIZE_MAX);
    assert_int_equal(out.count, 5000);
    for (size_t i = 1; i < out.count; i++)
        assert_true(out.items[i - 1].time_ns <= out.items[i].time_ns);
    vec_free(&out);
    merge_free(&merge);
}

/* Times are shared, and further apart than one key reaches. */
static void merge_orders_many_lanes_in_small_batches(void **unused)
{
    struct merge merge = {0};
    event_list out = {0};
    uint64_t random = 4;
    for (int32_t i = 0; i < 20000; i++) {
        struct event event = {.time_ns = (int64_t)(next_random(&random) % 64) << 55,
                              .tid = i,
                              .cpu = (uint16_t)(next_random(&random) % 1000)};
        merge_add(&merge, event.cpu, &event);
    }
    for (size_t most = 77; !merge_take(&merge, INT64_MAX, &out, most); most += 77)
        assert_int_equal(out.count, most);
    assert_int_equal(out.count, 20000);
    for (const struct event *a = out.items, *b = a + 1; b < out.items + out.count; a++, b++)
        assert_true(a->time_ns != b->time_ns ? a->time_ns < b->time_ns
                    : a->cpu != b->cpu       ? a->cpu < b->cpu
                                             : a->tid < b->tid);
    vec_free(&out);
    merge_free(&merge);
}

static bool goes_before(const struct tracepoint *a, const struct tracepoint *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns
           : a->cpu != b->cpu       ? a->cpu < b->cpu
                                    : a->number < b->number;
}

/* Runs are longer than a block, overlap, share times, and sometimes step back. */
static void backlog_orders_by_time_then_cpu_then_arrival(void **unused)
{
    struct perf_backlog backlog = {0};
    struct tracepoint last = {.time_ns = -1};
    uint64_t random = 3;
    int64_t held = 0, taken = 0;
    for (int64_t limit_ns = 1000; limit_ns <= 50000; limit_ns += 1000) {
        for (int run = 0; run < 30 && limit_ns < 50000; run++) {
            int64_t cpu = next_random(&random) % 2 ? run % 4 : EVENT_MAX_CPUS - 1;
            for (int64_t i = next_random(&random) % 500; i < 1000; i++) {
                struct waiting *waiting = perf_backlog_vacancy(&backlog);
                *waiting = (struct waiting){.number = held++};
                int64_t late_ns = next_random(&random) % 300 ? 0 : 9;
                perf_backlog_hold(&backlog, waiting, limit_ns - 200 + i / 3 - late_ns, cpu);
            }
        }
        while (perf_backlog_has_due(&backlog, limit_ns)) {
            struct waiting *due = NULL;
            size_t most = 1 + next_random(&random) % 5;
            struct tracepoint point = {0};
            size_t count = perf_backlog_take(&backlog, limit_ns, most, &due, &point.cpu);
            assert_in_range(count, 1, most);
            for (; count; count--, due++, taken++) {
                waiting_unpack(due, &point);
                assert_true(point.time_ns < limit_ns && goes_before(&last, &point));
                last = point;
            }
        }
    }
    assert_int_equal(taken, held);
    perf_backlog_free(&backlog);
}

static void sum_outcome(void *sums_ns, const struct link *link, enum outcome outcome, int64_t ns)
{
    ((int64_t *)sums_ns)[outcome] += ns;
}

/* Places 0 and 1 begin every chain of one site. One goes on through place 2; the rest, which are
 * rare, through place 3 or, a quarter of them, place 4. Another site has far more time. */
static void thinning_keeps_common_chains_and_the_share_of_rare_ones(void **unused)
{
    static struct place places[1000];
    for (unsigned i = 0; i < COUNT_OF(places); i++)
        places[i] = (struct place){.key.term = TERM_BLOCKED, .index = i};
    static struct place ends[] = {{.key.term = TERM_RUNNING}, {.key.term = TERM_QUEUED}};
    struct chains chains = {0};
    struct link *root = chains_add_root(&chains);
    struct step steps[] = {{&places[0]}, {&places[1]}, {&places[2]}, {0}, {0}, {0}};
    chains_add(&chains, root, &steps[2], 1, SECOND);
    chains_add(&chains, root, steps, 3, 50000);
    uint64_t random = 5;
    for (int i = 0; i < 100000; i++) {
        steps[2].place = &places[i % 4 ? 3 : 4];
        steps[3].place = &places[next_random(&random) % COUNT_OF(places)];
        steps[4].place = &places[next_random(&random) % COUNT_OF(places)];
        steps[5].place = &ends[i % 5 == 0];
        chains_add(&chains, root, steps, COUNT_OF(steps), 1);
        chains_thin(&chains);
    }
    assert_in_range(chains.links.count, 1000, 30000);
    vec_each (link, &chains.links)
        assert_true(link_own_ns(*link) >= 0);
    const struct link *second = root->children->children;
    assert_int_equal(second->ns, 150000);
    assert_int_equal(link_own_ns(second), 0);
    assert_int_equal(chains_find(&chains, second, &places[2])->ns, 50000);
    assert_in_range(chains_find(&chains, second, &places[4])->ns, 24500, 25500);
    int64_t sums_ns[OUTCOMES] = {0};
    link_each_outcome(second->parent, sum_outcome, sums_ns);
    assert_int_equal(sums_ns[OUTCOME_RUNNING], 80000);
    assert_int_equal(sums_ns[OUTCOME_QUEUED], 20000);
    chains_free(&chains);
}

static void append_keeps_the_order_of_an_interrupted_writer(void **unused)
{
    static const int64_t written[] = {10, 50, 20, 50, 60};
    static const int64_t expected[] = {10, 20, 20, 50, 60};
    struct merge merge = {0};
    event_list out = {0};
    for (int32_t i = 0; i < 5; i++)
        merge_append(&merge, 0, &(struct event){.time_ns = written[i], .tid = i});
    merge_take(&merge, INT64_MAX, &out, SIZE_MAX);
    for (int32_t i = 0; i < 5; i++) {
        assert_int_equal(out.items[i].tid, i);
        assert_int_equal(out.items[i].time_ns, expected[i]);
    }
    vec_free(&out);
    merge_free(&merge);
}

/* Stands in for the hooks. Each record's time is its number. */
struct hooks {
    struct bpf_stream stream;
    struct shortcut_block blocks[2];
    unsigned long *producer;
    uint64_t written, read, spilled;
};

static struct record *write_to_ring(struct hooks *hooks)
{
    char *header = (char *)hooks->producer + getpagesize() + *hooks->producer;
    *(uint32_t *)header = sizeof(struct record);
    *hooks->producer += BPF_RINGBUF_HDR_SZ + sizeof(struct record);
    hooks->stream.gate->ring_is_ahead = true;
    return (struct record *)(header + BPF_RINGBUF_HDR_SZ);
}

static struct record *write_to_shortcut(struct hooks *hooks, enum record_type type)
{
    struct gate *gate = hooks->stream.gate;
    uint64_t offset = gate->head % SHORTCUT_BLOCK_BYTES;
    if (!offset && gate->head + SHORTCUT_BLOCK_BYTES > gate->limit)
        return NULL;
    struct record *record =
        (void *)(hooks->blocks[shortcut_block_of(gate->head, 2)].bytes + offset);
    *record = (struct record){.type_and_tid = type << RECORD_ID_BITS};
    gate->head = shortcut_after(
        gate->head, type == RECORD_DEPARTURE ? sizeof(struct departure_record) : sizeof(*record));
    return record;
}

static struct record *write_switch(struct hooks *hooks, enum record_type type)
{
    struct gate *gate = hooks->stream.gate;
    struct record *mark = gate->ring_is_ahead ? write_to_shortcut(hooks, RECORD_RING_MARK) : NULL;
    if (mark) {
        mark->time_ns = *hooks->producer;
        gate->ring_is_ahead = false;
    }
    struct record *record = write_to_shortcut(hooks, type);
    hooks->spilled += !record;
    return record ? record : write_to_ring(hooks);
}

static void expect_next(void *hooks, const void *record, size_t size)
{
    assert_int_equal(((const struct record *)record)->time_ns, ++((struct hooks *)hooks)->read);
}

static void stream_keeps_the_order_across_ring_and_shortcut(void **unused)
{
    unsigned long consumer = 0;
    struct gate gate = {0};
    struct hooks hooks = {.producer = test_calloc(2, 1 << 20)};
    struct bpf_stream *stream = &hooks.stream;
    *stream = (struct bpf_stream){{-1, 1 << 20, &consumer, hooks.producer}, &gate};
    bpf_stream_open_shortcut(stream, hooks.blocks, 0, COUNT_OF(hooks.blocks));
    uint64_t random = 1;
    for (int step = 0; step < 20000; step++) {
        uint32_t kind = next_random(&random) % 3;
        struct record *record =
            kind ? write_switch(&hooks, kind == 1 ? RECORD_DEPARTURE : RECORD_WAKING)
                 : write_to_ring(&hooks);
        bool drains = next_random(&random) % 64 == 0;
        if (drains) {
            uint32_t *length = gate.ring_is_ahead ? (uint32_t *)record - 2 : &kind;
            *length |= BPF_RINGBUF_BUSY_BIT;
            assert_false(bpf_stream_drain(stream, expect_next, &hooks));
            assert_int_equal(hooks.read, hooks.written);
            *length &= ~BPF_RINGBUF_BUSY_BIT;
        }
        record->time_ns = ++hooks.written;
        if (drains) {
            assert_true(bpf_stream_drain(stream, expect_next, &hooks));
            assert_int_equal(hooks.read, hooks.written);
        }
    }
    assert_in_range(hooks.spilled, 1000, 10000);
    test_free(hooks.producer);
}

static void rhythm_survives_jitter_and_skipped_cycles(void **unused)
{
    struct rhythm steady = {0};
    struct rhythm irregular = {0};
    uint64_t random = 3;
    for (int64_t cycle = 0, time_ns = 0; cycle < 2000; cycle++) {
        if (next_random(&random) % 20)
            rhythm_add(&steady, cycle * 4002 * US + next_random(&random) % (200 * US));
        time_ns += next_random(&random) % (8 * MS);
        rhythm_add(&irregular, time_ns);
    }
    assert_in_range((int64_t)rhythm_period_ns(&steady), 4001900, 4002100);
    assert_true(rhythm_period_ns(&irregular) == 0);
    rhythm_free(&steady);
    rhythm_free(&irregular);
}

#define STAT_TAIL \
    " 7 1 1 0 -1 2097152 0 0 0 0 30 40 0 0 20 0 1 0 5 0 0 18446744073709551615 0 0 0 0 0 0 0 0 0 " \
    "0 0 0 17 3 0 0\n"

static void thread_stat_with_awkward_names(void **unused)
{
    struct proc_thread thread;
    assert_true(proc_parse_thread("9 (a) R 1 (b) D" STAT_TAIL, &thread));
    assert_string_equal(thread.comm, "a) R 1 (b");
    assert_int_equal(thread.state, 'D');
    assert_int_equal(thread.parent, 7);
    assert_int_equal(thread.cpu, 3);
    assert_int_equal(thread.system_ns, 40 * proc_tick_ns());
    assert_true(proc_parse_thread("9 (kworker/0:1-events) I" STAT_TAIL, &thread));
    assert_string_equal(thread.comm, "kworker/0:1");
    assert_false(proc_parse_thread("9 (cut) S 7 1", &thread));
}

static void cpu_and_cgroup_lines(void **unused)
{
    struct proc_cpu cpu;
    enum cgroup_hierarchy hierarchy = CGROUP_UNIFIED;
    assert_false(proc_parse_cpu("cpu  1 2 3 4 5 6 7 8 0 0", &cpu));
    assert_true(proc_parse_cpu("cpu12 1 2 3 4 5 6 7 8 0 0", &cpu));
    assert_int_equal(cpu.cpu, 12);
    assert_int_equal(cpu.counters_ns[COUNTER_USER], 3 * proc_tick_ns());
    assert_int_equal(cpu.counters_ns[COUNTER_STEAL], 8 * proc_tick_ns());
    assert_string_equal(proc_parse_cgroup("4:cpuacct,cpu:/a:b", &hierarchy), "/a:b");
    assert_int_equal(hierarchy, CGROUP_V1_CPU);
    assert_null(proc_parse_cgroup("3:cpuset:/a", &hierarchy));
    assert_string_equal(proc_parse_cgroup("0::/a", &hierarchy), "/a");
    assert_int_equal(hierarchy, CGROUP_UNIFIED);
}

static void escaping_keeps_the_cause_of_a_failed_write(void **unused)
{
    errno = ENOSPC;
    escape_terminal_text(NULL, "\xc3\xa9t\xff");
    assert_int_equal(errno, ENOSPC);
}

/* One letter a time: believed, contradicted, or going back. */
static void assert_verdicts(const char *expected, const int64_t *times_ms)
{
    struct time_check check = {.slack_ns = MS, .is_whole = true};
    size_t count = strlen(expected);
    int64_t times_ns[16];
    char verdicts[COUNT_OF(times_ns) + 1] = "";
    for (size_t i = 0; i < count; i++)
        times_ns[i] = times_ms[i] * MS;
    for (size_t i = 0; i < count; i++)
        verdicts[i] = ".x<"[time_check_passes(&check, times_ns[i])
                                ? TIME_BELIEVED
                                : time_check_judge(&check, times_ns[i], times_ns + i + 1,
                                                   count - i - 1, true)];
    assert_string_equal(verdicts, expected);
}

static void a_time_is_judged_by_its_neighbours(void **unused)
{
    const int64_t day = 86400000;
    assert_verdicts(".....", (int64_t[]){10, 20, 19, 30, 40});
    assert_verdicts(".....", (int64_t[]){10, 20, day, day + 10, 3 * day});
    assert_verdicts("..x..", (int64_t[]){10, 20, 900, 30, 40});
    assert_verdicts("..x..", (int64_t[]){10, 20, 5, 30, 40});
    assert_verdicts("..x..", (int64_t[]){10, 20, -1, 30, 40});
    assert_verdicts("...x.", (int64_t[]){10, 20, 900, 400, 910});
    assert_verdicts("..x.x.", (int64_t[]){10, 20, 900, 30, 800, 40});
    assert_verdicts("..xx..", (int64_t[]){10, 20, 900, 900, 30, 40});
    assert_verdicts("x...", (int64_t[]){900, 20, 30, 40});
    assert_verdicts(".x..", (int64_t[]){910, 20, 930, 940});
    assert_verdicts("x...", (int64_t[]){10, day, day + 10, day + 20});
    assert_verdicts("..x.", (int64_t[]){10, 20, 900, 30});
    assert_verdicts("...x", (int64_t[]){10, 20, 30, day});
    assert_verdicts("....", (int64_t[]){10, 20, 30, 60000});
    assert_verdicts("...<<x", (int64_t[]){100, 110, 120, 10, 20, 30});
}

static void a_stack_that_is_kept_keeps_its_frames_and_their_names(void **state)
{
    struct strpool pool = {0};
    const struct frame frames[] = {{FRAME_KERNEL, "schedule", KERNEL_IMAGE},
                                   {FRAME_INLINED, "take", "/bin/a", .file = "a.c", .line = 7},
                                   {FRAME_NATIVE, "main", "/bin/a"}};
    const struct stack *kept = stack_intern(&pool, frames, 2);
    assert_ptr_equal(stack_intern(&pool, frames, 3)->frames[1], kept->frames[1]);
    strpool_keep(&pool, kept);
    strpool_sweep(&pool);
    assert_int_equal(pool.strings.count, 5);
    assert_int_equal(pool.records.count, 3);
    assert_ptr_equal(stack_intern(&pool, frames, 2), kept);
    assert_int_equal(kept->kernel_count, 1);
    assert_string_equal(frame_source_line(kept->frames[1], &pool), "a.c:7");
    strpool_free(&pool);
}

/* Large, so that few of them fill the runs of two rounds of merging. */
struct numbered {
    uint32_t key, number;
    char padding[1000];
};

static int compare_numbered(const void *left, const void *right)
{
    const struct numbered *a = left, *b = right;
    return a->key != b->key ? compare64(a->key, b->key) : compare64(a->number, b->number);
}

static void check_paged(uint32_t count, bool has_file)
{
    struct paged paged = PAGED(struct numbered);
    AUTO_FREE uint32_t *keys = memory_zeroed(count + 1, sizeof(*keys));
    uint64_t random = 1;
    for (uint32_t i = 0; i < count; i++)
        paged_push(&paged, &(struct numbered){.number = i});
    for (uint32_t i = count; i-- > 0;)
        ((struct numbered *)paged_edit(&paged, i))->key = keys[i] = next_random(&random) % 999;
    paged_sort(&paged, compare_numbered);
    assert_int_equal(paged.count, count);
    assert_int_equal(paged.file != NULL, has_file);
    struct numbered last = {0};
    for (uint32_t i = 0; i < count; i++) {
        const struct numbered *item = paged_get(&paged, i);
        assert_int_equal(item->key, keys[item->number]);
        assert_true(i == 0 || compare_numbered(&last, item) < 0);
        last = *item;
    }
    for (uint32_t i = 0; i < count; i += 97)
        assert_non_null(paged_find(&paged, &(struct numbered){keys[i], i}, compare_numbered));
    assert_null(paged_find(&paged, &(struct numbered){5, count}, compare_numbered));
    paged_free(&paged);
}

static void paged_array_sorts_with_a_file_and_without(void **unused)
{
    check_paged(0, false);
    check_paged(256, false);
    check_paged(257, true);
    check_paged(8000, true);
    const char *given = getenv("TMPDIR");
    AUTO_FREE char *folder = memory_printf("%s", given ? given : "/tmp");
    setenv("TMPDIR", "/absent", true);
    check_paged(3000, false);
    setenv("TMPDIR", folder, true);
}

/* A switch-out at the place, whose stack has those two frames, or no kernel's for 0. */
static uint32_t depth_of_sleep(struct stack_memo *memo, struct strpool *pool, int64_t place,
                               uint64_t kernel, uint64_t user)
{
    struct frame frames[] = {{FRAME_KERNEL, .address = kernel}, {FRAME_NATIVE, .address = user}};
    struct sample sample = {0};
    struct event deferred = {.value = place, .tid = 7, .kind = DEFERRED_STACK};
    deferred_wrap(&deferred, &sample);
    stack_memo_learn(memo, &deferred, stack_intern(pool, frames + !kernel, kernel ? 2 : 1));
    return stack_memo_recall(memo, place, 7, TASK_SLEEPING).site.depth;
}

static void a_wait_keeps_its_site_whatever_comes_between(void **unused)
{
    struct strpool pool = {0};
    struct stack_memo memo = {0};
    uint32_t depth = depth_of_sleep(&memo, &pool, 1, 100, 1);
    assert_int_equal(depth_of_sleep(&memo, &pool, 1, 0, 2), depth);
    assert_int_not_equal(depth_of_sleep(&memo, &pool, 1, 200, 1), depth);
    for (int64_t place = 2; place < 50000; place++) {
        assert_int_equal(depth_of_sleep(&memo, &pool, 1, 100, 2), depth);
        assert_int_not_equal(depth_of_sleep(&memo, &pool, place, 100, 3), depth);
    }
    assert_int_equal(stack_memo_recall(&memo, 1, 7, TASK_SLEEPING).site.depth, depth);
    assert_int_equal(stack_memo_recall(&memo, 2, 7, TASK_SLEEPING).site.depth, 0);
    stack_memo_free(&memo);
    strpool_free(&pool);
}

static void paged_lists_keep_their_own_order(void **unused)
{
    struct paged store = PAGED(uint8_t);
    struct paged_list lists[3] = {0};
    struct paged_list_reader reader = {0};
    uint64_t random = 1, counts[COUNT_OF(lists)] = {0};
    for (int step = 0; step < 400000; step++) {
        size_t which = next_random(&random) % 2;
        bytes_put_varint(&lists[which].unsaved, counts[which]++);
        if (next_random(&random) % (which ? 20 : 9000) == 0)
            paged_list_save(&store, &lists[which]);
    }
    assert_non_null(store.file);
    for (size_t which = 0; which < COUNT_OF(lists); which++) {
        uint64_t count = 0;
        for (paged_list_rewind(&reader, &store, &lists[which]); paged_list_has_more(&reader);)
            assert_int_equal(cursor_varint(&reader.chunk), count++);
        assert_int_equal(count, counts[which]);
        vec_free(&lists[which].unsaved);
    }
    paged_list_reader_free(&reader);
    paged_free(&store);
}

/* Entry n lasts from 10 n to 10 n + 5. */
static void entry_list_finds_saved_and_recent_entries(void **unused)
{
    struct entry_store store = {PAGED(struct log_entry), .most = 101, .chunk = 8};
    struct entry_list list = {0};
    for (int64_t count = 0, first = 0; count < 500;) {
        first += count - first == 101 ? 50 : 0;
        entry_list_add(&store, &list, (struct log_entry){10 * count, 10 * count + 5});
        count++;
        for (int64_t time_ns = 0; time_ns <= 10 * count; time_ns += 5) {
            int64_t until_ns = INT64_MAX, next = max64(first, (time_ns + 5) / 10);
            const struct log_entry *entry = entry_list_at(&store, &list, time_ns, &until_ns);
            assert_int_equal(entry != NULL, next < count && time_ns == 10 * next);
            assert_int_equal(until_ns, next == count ? INT64_MAX : 10 * next + (entry ? 5 : 0));
        }
    }
    assert_true(store.entries.count <= store.most + store.chunk);
    entry_list_free(&list);
    paged_free(&store.entries);
}

struct counted {
    struct paged_record record;
    int64_t count;
};

static uint64_t key_with_gaps(uint64_t index)
{
    return index % 100 ? 3 * index : UINT64_MAX - 1000 * index;
}

static void paged_map_keeps_records_open_or_closed(void **unused)
{
    const uint64_t keys = 30000;
    struct paged_map map = PAGED_MAP(struct counted);
    struct counted *first = paged_map_at(&map, key_with_gaps(0));
    first->count = 2;
    for (uint64_t i = 1; i < keys; i++) {
        ((struct counted *)paged_map_at(&map, key_with_gaps(i)))->count = (int64_t)i;
        paged_map_close(&map, key_with_gaps(i));
    }
    for (uint64_t i = keys; --i;)
        ((struct counted *)paged_map_at(&map, key_with_gaps(i)))->count++;
    assert_int_equal(map.open.count, 1);
    assert_non_null(map.records.file);
    for (uint64_t i = 1; i < keys; i++)
        ((struct counted *)paged_map_open(&map, key_with_gaps(i)))->count++;
    assert_ptr_equal(paged_map_numbered(&map, 1), first);
    for (uint64_t i = 0; i < keys; i++) {
        if (i % 2)
            paged_map_close(&map, key_with_gaps(i));
        const struct counted *counter = paged_map_numbered(&map, (size_t)i + 1);
        assert_int_equal(counter->record.key, key_with_gaps(i));
        assert_int_equal(counter->count, i + 2);
    }
    paged_map_free(&map);
}

/* Of every type, with steps in time of every size and sign, and more sites than have slots. */
static size_t random_record(uint64_t *random, struct departure_record *record)
{
    struct record *head = &record->head;
    uint32_t type =
        next_random(random) % 2 ? RECORD_DEPARTURE : next_random(random) % RECORD_RING_MARK;
    uint32_t other = next_random(random) % 2 ? head->type_and_tid : next_random(random);
    head->time_ns += (next_random(random) >> next_random(random) % 32) - UINT64_C(3);
    head->type_and_tid = type << RECORD_ID_BITS | (next_random(random) & RECORD_ID_MASK);
    head->detail_and_other = next_random(random) << RECORD_ID_BITS | (other & RECORD_ID_MASK);
    record->site.address = next_random(random) % 700;
    record->site.short_of_memory = next_random(random) % 2;
    if (type == RECORD_DEPARTURE)
        return sizeof(*record);
    return sizeof(*head) +
           (next_random(random) % 4 ? 0 : next_random(random) % sizeof(record->site));
}

static void packed_records_come_back_whole(void **unused)
{
    enum { RECORDS = 20000 };
    static struct packing packing, unpacking;
    static struct departure_record record, room;
    AUTO_FREE uint8_t *packed = memory_zeroed(RECORDS, sizeof(record) + PACKED_EXTRA_BYTES);
    uint8_t *end = packed, *at = packed;
    uint64_t random = 1;
    for (int i = 0; i < RECORDS; i++) {
        size_t size = random_record(&random, &record);
        end = packing_pack(&packing, end, &record.head, size);
        assert_memory_equal(packing_unpack(&unpacking, &at, &room), &record, size);
        assert_ptr_equal(at, end);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(paged_array_sorts_with_a_file_and_without),
        cmocka_unit_test(paged_lists_keep_their_own_order),
        cmocka_unit_test(paged_map_keeps_records_open_or_closed),
        cmocka_unit_test(entry_list_finds_saved_and_recent_entries),
        cmocka_unit_test(strpool_tells_colliding_strings_apart),
        cmocka_unit_test(cursor_stays_inside),
        cmocka_unit_test(percentiles_hold_at_every_size),
        cmocka_unit_test(durations_are_read_exactly),
        cmocka_unit_test(merge_orders_lanes_and_holds_back),
        cmocka_unit_test(merge_orders_many_lanes_in_small_batches),
        cmocka_unit_test(backlog_orders_by_time_then_cpu_then_arrival),
        cmocka_unit_test(thinning_keeps_common_chains_and_the_share_of_rare_ones),
        cmocka_unit_test(append_keeps_the_order_of_an_interrupted_writer),
        cmocka_unit_test(stream_keeps_the_order_across_ring_and_shortcut),
        cmocka_unit_test(packed_records_come_back_whole),
        cmocka_unit_test(a_wait_keeps_its_site_whatever_comes_between),
        cmocka_unit_test(rhythm_survives_jitter_and_skipped_cycles),
        cmocka_unit_test(thread_stat_with_awkward_names),
        cmocka_unit_test(a_time_is_judged_by_its_neighbours),
        cmocka_unit_test(cpu_and_cgroup_lines),
        cmocka_unit_test(a_stack_that_is_kept_keeps_its_frames_and_their_names),
        cmocka_unit_test(escaping_keeps_the_cause_of_a_failed_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
