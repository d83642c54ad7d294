/* The live source: it sets up what captures, and merges and resolves what that has decoded. */
#include "capture/live.h"

#include <errno.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/live_poll.h"
#include "capture/prerequisite.h"
#include "capture/proc/hypervisor.h"
#include "capture/runtime_news.h"

#define BATCH_EVENTS 8192
/* With --small, a block of this size goes back to the kernel when it is freed. */
#define SMALL_MMAP_BYTES (64 << 10)
#define KEPT_HEAP_BYTES (16 << 20)
/* Of programs' symbol tables: with --small, and for an endless trace that takes no stacks. */
#define SMALL_SYMBOL_BYTES (2 << 20)
#define ENDLESS_SYMBOL_BYTES (12 << 20)
/* Chunks wait in memory until they take this many times the rings' own. */
#define WAITING_RINGS 2
#define SPOOL_BYTES (INT64_C(4) << 30)
/* Only a task snapshot tells of a thread whose end the kernel did not report. */
#define FORGETTING_TASK_SNAPSHOT_NS (600 * SECOND)

static void resolve(struct live *live, event_list *events)
{
    struct symbols *symbols = live->resolver.symbols;
    if (symbols)
        symbols_set_late(symbols, live->feed.is_late);
    vec_each (event, &live->merged) {
        pids_find_event(&live->feed.pids, event, live->feed.is_late);
        if (symbols && !live->resolver.hears_of_mappings)
            mapping_poll_feed(&live->poll, symbols, event);
        resolver_feed(&live->resolver, event, events);
        feed_release(&live->feed, event);
    }
    if (symbols)
        symbols_set_late(symbols, false); /* what the inspector copies is fresh */
}

static bool live_read(struct source *source, struct batch *batch, struct error *error)
{
    struct live *live = (struct live *)source;
    if (!live_advance(live, error))
        return false;

    /* The last readings are stamped with the end itself; nothing else from then is inside. */
    bool closed = live->stage == STAGE_CLOSED && live->safe_ns > live->end_ns;
    int64_t lag_ns =
        live->stage >= STAGE_OPEN && live->limit_ns > live->opened_ns ? live->backend->lag_ns : 0;
    int64_t limit_ns = closed ? live->end_ns + 1 : min64(live->safe_ns - lag_ns, live->end_ns);
    limit_ns = live->limit_ns = max64(limit_ns, live->limit_ns);
    event_list *events = &live->batch;
    events->count = live->merged.count = 0;
    live->delivered = merge_take(&live->feed.merge, limit_ns, &live->merged, BATCH_EVENTS);
    resolve(live, events);
    while (events->count && events->items[events->count - 1].time_ns >= live->end_ns &&
           events->items[events->count - 1].kind != EVENT_COUNTER)
        events->count--;

    *batch = (struct batch){
        .events = events->items,
        .count = events->count,
        .watermark_ns =
            min64(live->delivered ? limit_ns : live->merged.items[live->merged.count - 1].time_ns,
                  live->end_ns),
        .last = closed && live->delivered,
    };
    if (live->catch_up_ns && batch->last)
        progress_end();
    else if (live->catch_up_ns)
        progress_update(batch->watermark_ns - live->catch_up_ns, live->end_ns - live->catch_up_ns);
    return true;
}

static void live_destroy(struct source *source)
{
    struct live *live = (struct live *)source;
    if (live->feed.readers)
        readers_stop(live->feed.readers);
    backend_destroy(live->backend);
    profiler_destroy(live->profiler);
    inspector_destroy(live->inspector);
    proc_poller_free(&live->poller);
    mappings_free(&live->mappings);
    mapping_poll_free(&live->poll);
    resolver_free(&live->resolver);
    if (live->resolver.symbols)
        symbols_destroy(live->resolver.symbols);
    feed_free(&live->feed);
    ended_tasks_free(&live->ended_tasks);
    vec_free(&live->merged);
    vec_free(&live->batch);
}

static void describe_machine(struct source *source)
{
    struct source_info *info = &source->info;
    struct utsname names;
    uname(&names);

    info->hostname = strpool_add_text(&source->strings, names.nodename);
    info->kernel = strpool_add_text(&source->strings, names.release);
    info->arch = strpool_add_text(&source->strings, names.machine);
    info->tick_ns = units_tick_ns();
    info->is_guest = hypervisor_is_present();
}

static void follow_mappings(struct live *live)
{
    live->mappings = (struct mappings){&live->feed, live->options.small};
    readers_hold(live->feed.readers);
    live->resolver.hears_of_mappings =
        live->backend->processes || mappings_follow(&live->mappings, &live->poller.cpus);
    readers_attach(live->feed.readers, RINGS_OF_MAPPINGS, mappings_rings(&live->mappings));
    readers_release(live->feed.readers);
    if (live->resolver.hears_of_mappings)
        return;
    struct error denial;
    prerequisite_perf_denied("follow what programs load", PERF_OF_CPUS, &denial);
    source_warn(&live->source,
                "names come from /proc, up to a second late, so a brief program may lack them, "
                "and a library that replaces another may get that one's: %s",
                denial.message);
}

static bool on_runtime(void *context, int32_t pid, const struct runtime *runtime, bool is_known)
{
    struct live *live = context;
    return runtime_news_tell(&live->feed, live->backend, live->profiler, pid, runtime, is_known);
}

static void *load_symbols(void *argument)
{
    struct live *live = argument;
    const struct live_options *options = &live->options;
    size_t most_bytes = options->small                 ? SMALL_SYMBOL_BYTES
                        : live_reads_runtimes(options) ? 0
                                                       : ENDLESS_SYMBOL_BYTES;
    if (live_wants_names(options))
        live->resolver.symbols =
            symbols_create(&(struct symbol_options){.live = true,
                                                    .most_bytes = most_bytes,
                                                    .lines = options->sampling.lines,
                                                    .no_lines = options->is_endless,
                                                    .on_runtime = on_runtime,
                                                    .context = live},
                           &live->source.strings);
    return NULL;
}

/* A trace without an end could never catch up. Where memory is short, /tmp is often in it. */
static void start_readers(struct live *live)
{
    const struct live_options *options = &live->options;
    struct readers_room room = {WAITING_RINGS * live->backend->ring_bytes, options->spool_bytes};
    if (!room.spool_bytes && !options->is_endless && !options->small)
        room.spool_bytes = SPOOL_BYTES;
    readers_start(live->feed.readers, room, live->backend->patience_ns);
}

/* The kernel's symbols come first, because reading them takes longer than a ring takes to fill.
 * But where memory is short, they wait until the kernel's types have been let go. */
static bool start(struct live *live, struct error *error)
{
    const struct live_options *options = &live->options;
    struct source_info *info = &live->source.info;
    enum sampling_mode mode = options->sampling.mode;
    if (options->small) /* the kernel takes 2 MiB more while it makes one of small pages */
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    else
        feed_prepare(&live->feed, load_symbols, live);
    live->backend = backend_create(&live->feed, &live->poller.cpus, options, error);
    feed_await_preparation(&live->feed);
    if (!live->backend)
        return false;
    start_readers(live);
    if (options->small) {
        mallopt(M_MMAP_THRESHOLD, SMALL_MMAP_BYTES);
        malloc_trim(0);
        load_symbols(live);
    } else {
        /* Each poll frees its chunk and its stacks, and the next would fault their pages in again.
         */
        mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_BYTES);
        mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
    }
    info->backend = live->backend->name;
    info->sees =
        SEES_PIDS | SEES_PROCSTAT | SEES_STEAL | SEES_CGROUPS | SEES_PIDNS | live->backend->sees;
    info->strict = live->backend->is_strict;
    info->per_task = live->backend->processes != NULL;
    if (live->resolver.symbols)
        follow_mappings(live);
    info->unwanted = live_unwanted(options);
    live->resolver.follows_bare_switches =
        options->spared & SPARE_SITES && !(options->spared & SPARE_QUOTA_CLOCKS);
    if (info->sees & SEES_WAKEUPS && !(options->spared & SPARE_INSPECTION))
        live->inspector =
            inspector_create(&live->feed, live->backend, live->resolver.symbols, options);
    if (mode != SAMPLING_OFF)
        live->profiler = profiler_create(&live->feed, &live->source, options, error);
    return live->profiler || mode == SAMPLING_OFF || live_tolerate_profiler(live, error);
}

struct source *live_open(const struct live_options *options, struct error *error)
{
    struct live *live = NEW(struct live);
    live->usual_nice = getpriority(PRIO_PROCESS, 0);
    setpriority(PRIO_PROCESS, 0, LIVE_READER_NICE);
    source_init(&live->source, "live");
    describe_machine(&live->source);
    live->source.read = live_read;
    live->source.stop = live_stop;
    live->source.destroy = live_destroy;
    live->options = *options;
    live->options.sampling.is_dense = options->is_detailed;
    feed_init(&live->feed, &live->source.strings);
    live->source.info.realtime_offset_ns = live->feed.realtime_offset_ns;
    live->resolver.strings = &live->source.strings;
    live->resolver.program = options->program;
    live->end_ns = EVENT_MAX_TIME_NS;
    live->delivered = true;
    proc_poller_init(&live->poller, &live->options);
    if (!start(live, error)) {
        source_close(&live->source);
        return NULL;
    }
    strpool_pin_all(&live->source.strings);
    live_take_task_snapshot(live);
    return &live->source;
}

void live_forget(struct source *source)
{
    struct live *live = (struct live *)source;
    int64_t now_ns = units_now_ns();
    live->task_snapshot_due |=
        now_ns > live->task_snapshot_allowed_ns + FORGETTING_TASK_SNAPSHOT_NS;
    /* The date may have been set, or the machine have slept. */
    source->info.realtime_offset_ns = live->feed.realtime_offset_ns =
        units_clock_ns(CLOCK_REALTIME) - now_ns;
    if (!live->feed.is_late)
        ended_tasks_forget(&live->ended_tasks, &live->feed.pids, &live->resolver, now_ns);

    strpool_keep(&source->strings, source->info.program);
    strpool_keep(&source->strings, source->info.warning);
    vec_each (event, &live->batch)
        strpool_keep(&source->strings, event->name);
    if (live->backend->keep_names)
        live->backend->keep_names(live->backend);
    feed_keep_names(&live->feed);
    resolver_keep_names(&live->resolver);
    strpool_sweep(&source->strings);
    malloc_trim(0);
}
