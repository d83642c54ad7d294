/* The live source: it drains the rings, adds the task snapshot and the readings, and merges them
 * all.
 *
 * The start has two steps. First the hooks run during a task snapshot, which gives every thread
 * a state. Only when that has been delivered does the window open. */
#include "capture/live.h"

#include <errno.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/backend.h"
#include "capture/inspect/inspector.h"
#include "capture/mapping_poll.h"
#include "capture/perf/mappings.h"
#include "capture/prerequisite.h"
#include "capture/proc/ended_tasks.h"
#include "capture/proc/hypervisor.h"
#include "capture/proc/proc_poller.h"
#include "capture/proc/task_snapshot.h"
#include "capture/profiler/profiler.h"
#include "capture/resolver.h"
#include "capture/runtime_news.h"

#define BATCH_EVENTS 8192
/* With --small, a block of this size goes back to the kernel when it is freed. */
#define SMALL_MMAP_BYTES (64 << 10)
/* Of programs' symbol tables: with --small, and for an endless trace that takes no stacks. */
#define SMALL_SYMBOL_BYTES (2 << 20)
#define ENDLESS_SYMBOL_BYTES (12 << 20)
/* The rings of samples and mappings wake nobody. */
#define SYMBOLS_DOZE_NS (250 * MS)
/* Allows for the CPUs' clocks, and their stores, being slightly out of step. */
#define SLACK_NS (50 * US)
/* Task snapshots after losses get at most this share of the reader's time. */
#define TASK_SNAPSHOT_SHARE 10
/* A loss voids a task snapshot. The window waits for a good one, but not for ever. */
#define FIRST_TASK_SNAPSHOT_TRIES 4
/* Only a task snapshot tells of a thread whose end the kernel did not report. */
#define FORGETTING_TASK_SNAPSHOT_NS (600 * SECOND)
/* After a doze it polls this long before an edge, as the ledger says which threads to read there.
 */
#define LEAD_NS (4 * MS)

enum stage { STAGE_TASK_SNAPSHOT, STAGE_OPENING, STAGE_OPEN, STAGE_CLOSING };

struct live {
    struct source source;
    struct live_options options;
    struct feed feed;
    struct backend *backend;
    struct proc_poller poller;
    struct profiler *profiler;   /* or NULL */
    struct inspector *inspector; /* or NULL */
    struct mappings mappings;
    struct mapping_poll poll; /* where `mappings` is denied */
    struct resolver resolver;
    event_list merged, batch;

    enum stage stage;
    int64_t end_ns;
    int64_t safe_ns;  /* every event before this is in the feed */
    int64_t limit_ns; /* and this far they may leave it */
    bool delivered;   /* and have */
    int64_t opened_ns, polled_ns;
    int64_t cost_mark_ns;
    bool task_snapshot_due;
    int64_t task_snapshots;
    int64_t task_snapshot_allowed_ns;
    struct ended_tasks ended_tasks;
};

static void sleep_until(int64_t time_ns)
{
    struct timespec until = {.tv_sec = (time_t)(time_ns / SECOND),
                             .tv_nsec = (long)(time_ns % SECOND)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void live_stop(struct source *source, int64_t time_ns)
{
    struct live *live = (struct live *)source;
    if (live->stage == STAGE_OPEN)
        live->end_ns = min64(live->end_ns, max64(time_ns, live->polled_ns));
}

/* A profile that only comes with the trace must not cost the trace. */
static bool tolerate_profiler(struct live *live, const struct error *error)
{
    const struct sampling_request *request = &live->options.sampling;
    if (request->mode != SAMPLING_BACKGROUND || request->event)
        return false;
    AUTO_FREE char *message =
        memory_printf("the trace has no profile (--no-profile turns that off): %s", error->message);
    live->options.warn(message);
    profiler_destroy(live->profiler);
    live->profiler = NULL;
    return true;
}

static bool follow_with_profiler(struct live *live, struct error *error)
{
    return profiler_follow(live->profiler, &live->poller.cpus, error) ||
           tolerate_profiler(live, error);
}

static void open_window(struct live *live)
{
    int64_t start_ns = live->opened_ns = proc_poller_start(&live->poller, &live->feed);
    if (live->options.program)
        feed_add(&live->feed, (struct event){.time_ns = start_ns,
                                             .kind = EVENT_PROGRAM,
                                             .tid = live->options.program});
    feed_add(&live->feed, (struct event){.time_ns = start_ns, .kind = EVENT_WINDOW});
    live->end_ns =
        live->options.duration_ns ? start_ns + live->options.duration_ns : EVENT_MAX_TIME_NS;
    live->cost_mark_ns = units_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    live->stage = STAGE_OPEN;
    sleep_until(start_ns + 2 * SLACK_NS);
}

static void drain(void *live)
{
    struct backend *backend = ((struct live *)live)->backend;
    backend->drain(backend);
}

static void answer(void *live, event_list *answers)
{
    struct backend *backend = ((struct live *)live)->backend;
    backend->answer(backend, answers);
}

static void count_skipped(struct live *live, int64_t time_ns)
{
    if (live->backend->count_skipped)
        live->backend->count_skipped(live->backend, time_ns);
}

static void take_task_snapshot(struct live *live)
{
    int64_t start_ns = units_now_ns();
    task_snapshot(&live->feed,
                  &(struct snapshot_taker){drain, answer, live, live->backend->processes});
    live->task_snapshots++;
    live->task_snapshot_due = false;
    live->task_snapshot_allowed_ns = start_ns + (units_now_ns() - start_ns) * TASK_SNAPSHOT_SHARE;
}

void live_move_edge(struct source *source, int64_t edge_ns, int64_t interval_ns)
{
    proc_poller_set_grid(&((struct live *)source)->poller, edge_ns, interval_ns);
}

/* Returns when to poll, which is not before `poll_ns`. Stacks need their usual pace. */
static int64_t doze(struct live *live, int64_t poll_ns, int64_t due_ns)
{
    int64_t until_ns =
        proc_poller_is_at_edge(&live->poller) ? due_ns - LEAD_NS : due_ns + 2 * SLACK_NS;
    if (live->resolver.symbols)
        until_ns = min64(until_ns, live->polled_ns + min64(SYMBOLS_DOZE_NS,
                                                           profiler_patience_ns(live->profiler)));
    if (!live->backend->doze || live->options.stacks != STACKS_NONE || live->task_snapshot_due ||
        until_ns <= poll_ns)
        return poll_ns;
    return live->backend->doze(live->backend, until_ns) ? until_ns : poll_ns;
}

/* Sleeps until there is work, and takes the readings that are due. */
static void wait_and_sample(struct live *live)
{
    int64_t due_ns = min64(proc_poller_due_ns(&live->poller), live->end_ns);
    int64_t patience_ns = min64(live->backend->patience_ns, profiler_patience_ns(live->profiler));
    profiler_pace(live->profiler);
    sleep_until(min64(doze(live, live->polled_ns + patience_ns, due_ns), due_ns + 2 * SLACK_NS));
    int64_t now_ns = live->polled_ns = units_now_ns();
    if (now_ns >= live->end_ns) {
        proc_poller_finish(&live->poller, &live->feed, now_ns, live->end_ns);
        count_skipped(live, max64(live->end_ns - 1, live->safe_ns));
        profiler_read_counters(live->profiler, max64(live->end_ns - 1, live->safe_ns));
        live->source.info.cost_ns = units_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - live->cost_mark_ns;
        live->stage = STAGE_CLOSING;
    } else if (now_ns >= due_ns) {
        if (proc_poller_step(&live->poller, &live->feed, now_ns) || !live->options.is_endless)
            count_skipped(live, now_ns);
    }
}

static bool poll_rings(struct live *live, struct error *error)
{
    if (live->stage != STAGE_TASK_SNAPSHOT && !follow_with_profiler(live, error))
        return false;
    if (live->stage == STAGE_OPEN) {
        wait_and_sample(live);
    } else {
        if (live->stage == STAGE_OPENING)
            open_window(live);
        else
            sleep_until(units_now_ns() + 2 * SLACK_NS);
        live->polled_ns = units_now_ns();
    }

    /* A reading that is not taken yet will be stamped with the time it was due. */
    int64_t safe_ns = live->polled_ns - SLACK_NS;
    if (live->stage == STAGE_OPEN)
        safe_ns = min64(safe_ns, min64(proc_poller_due_ns(&live->poller), live->end_ns));
    live->feed.floor_ns = live->safe_ns;
    perf_features_sync(&live->feed.perf);
    live->task_snapshot_due |= !mappings_drain(&live->mappings);
    if (live->resolver.hears_of_mappings && !live->backend->processes)
        mappings_follow(&live->mappings, &live->poller.cpus);
    profiler_drain(live->profiler);
    if (live->backend->drain(live->backend))
        live->safe_ns = max64(live->safe_ns, safe_ns);
    if (!live->backend->follow(live->backend, &live->poller.cpus, &live->task_snapshot_due, error))
        return false;

    if (live->stage == STAGE_TASK_SNAPSHOT && live->task_snapshot_due &&
        live->task_snapshots < FIRST_TASK_SNAPSHOT_TRIES)
        take_task_snapshot(live);
    else if (live->stage == STAGE_TASK_SNAPSHOT && live->safe_ns == safe_ns)
        live->stage = STAGE_OPENING;
    if (live->stage == STAGE_OPEN && live->task_snapshot_due &&
        live->polled_ns >= live->task_snapshot_allowed_ns)
        take_task_snapshot(live);
    if (live->stage == STAGE_OPEN && live->inspector && live->limit_ns > live->opened_ns)
        inspector_step(live->inspector, live->opened_ns,
                       min64(proc_poller_due_ns(&live->poller), live->end_ns));
    return true;
}

static bool live_read(struct source *source, struct batch *batch, struct error *error)
{
    struct live *live = (struct live *)source;
    if (live->delivered && !poll_rings(live, error))
        return false;

    /* The last readings are stamped with the end itself; nothing else from then is inside. */
    bool closed = live->stage == STAGE_CLOSING && live->safe_ns > live->end_ns;
    int64_t lag_ns =
        live->stage == STAGE_OPEN && live->limit_ns > live->opened_ns ? live->backend->lag_ns : 0;
    int64_t limit_ns = closed ? live->end_ns + 1 : min64(live->safe_ns - lag_ns, live->end_ns);
    limit_ns = live->limit_ns = max64(limit_ns, live->limit_ns);
    event_list *events = &live->batch;
    events->count = live->merged.count = 0;
    live->delivered = merge_take(&live->feed.merge, limit_ns, &live->merged, BATCH_EVENTS);
    vec_each (event, &live->merged) {
        pids_find_event(&live->feed.pids, event);
        if (live->resolver.symbols && !live->resolver.hears_of_mappings)
            mapping_poll_feed(&live->poll, live->resolver.symbols, event);
        resolver_feed(&live->resolver, event, events);
        feed_release(&live->feed, event);
    }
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
    return true;
}

static void live_destroy(struct source *source)
{
    struct live *live = (struct live *)source;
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
    live->resolver.hears_of_mappings =
        live->backend->processes || mappings_follow(&live->mappings, &live->poller.cpus);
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

/* The kernel's symbols come first, because reading them takes longer than a ring takes to fill.
 * But where memory is short, they wait until the kernel's types have been let go. */
static bool start(struct live *live, struct error *error)
{
    const struct live_options *options = &live->options;
    struct source_info *info = &live->source.info;
    enum sampling_mode mode = options->sampling.mode;
    if (!options->small)
        feed_prepare(&live->feed, load_symbols, live);
    live->backend = backend_create(&live->feed, &live->poller.cpus, options, error);
    feed_await_preparation(&live->feed);
    if (!live->backend)
        return false;
    if (options->small) {
        mallopt(M_MMAP_THRESHOLD, SMALL_MMAP_BYTES);
        malloc_trim(0);
        load_symbols(live);
    }
    info->backend = live->backend->name;
    info->sees =
        SEES_PIDS | SEES_PROCSTAT | SEES_STEAL | SEES_CGROUPS | SEES_PIDNS | live->backend->sees;
    info->strict = live->backend->is_strict;
    info->per_task = live->backend->processes != NULL;
    if (live->resolver.symbols)
        follow_mappings(live);
    if (info->sees & SEES_WAKEUPS)
        live->inspector =
            inspector_create(&live->feed, live->backend, live->resolver.symbols, options);
    if (mode != SAMPLING_OFF)
        live->profiler = profiler_create(&live->feed, &live->source, options, error);
    return live->profiler || mode == SAMPLING_OFF || tolerate_profiler(live, error);
}

struct source *live_open(const struct live_options *options, struct error *error)
{
    setpriority(PRIO_PROCESS, 0, LIVE_READER_NICE);
    struct live *live = NEW(struct live);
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
    take_task_snapshot(live);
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
