/* The live source: it decodes what the readers have drained, adds the task snapshot and the
 * readings, and merges them all.
 *
 * Its polls keep to the present, between any two batches, however far behind the batches are.
 *
 * The start has two steps. First the hooks run during a task snapshot, which gives every thread
 * a state. Only when that has been delivered does the window open. */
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
#define SLACK_NS READERS_SLACK_NS
/* Chunks wait in memory until they take this many times the rings' own. */
#define WAITING_RINGS 2
/* Less of a trace is not worth the time that it takes to stop the hooks early. */
#define CATCH_UP_NS (1500 * MS)
#define SPOOL_BYTES (INT64_C(4) << 30)
/* Longer than it takes to load a large program's symbols. See the feed's `is_late`. */
#define LATE_NS (2 * SECOND)
/* Task snapshots after losses get at most this share of the reader's time. */
#define TASK_SNAPSHOT_SHARE 10
/* A loss voids a task snapshot. The window waits for a good one, but not for ever. */
#define FIRST_TASK_SNAPSHOT_TRIES 4
/* Only a task snapshot tells of a thread whose end the kernel did not report. */
#define FORGETTING_TASK_SNAPSHOT_NS (600 * SECOND)
/* After a doze it polls this long before an edge, as the ledger says which threads to read there.
 */
#define LEAD_NS (4 * MS)

/* Of the capture. Once it is closed, only the analysis goes on. */
enum stage { STAGE_TASK_SNAPSHOT, STAGE_OPENING, STAGE_OPEN, STAGE_CLOSING, STAGE_CLOSED };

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
    bool is_drained;     /* the last poll has had all that came before it */
    bool owes_follow_up; /* to that poll */
    int64_t catch_up_ns; /* where the analysis was when the capture closed, if it was behind */
    int usual_nice;
    int64_t cost_mark_ns;
    bool task_snapshot_due;
    int64_t task_snapshots;
    int64_t task_snapshot_allowed_ns;
    struct ended_tasks ended_tasks;
};

static void sleep_until(int64_t time_ns)
{
    struct timespec until = units_timespec(time_ns);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* It cannot be before what has been delivered. */
static void end_at(struct live *live, int64_t time_ns)
{
    live->end_ns = min64(live->end_ns, max64(time_ns, max64(live->limit_ns, live->opened_ns + 1)));
    readers_set_end(live->feed.readers, live->end_ns);
}

static void live_stop(struct source *source, int64_t time_ns)
{
    struct live *live = (struct live *)source;
    time_ns = live->feed.is_late ? time_ns : max64(time_ns, units_now_ns());
    if (live->stage >= STAGE_OPEN && time_ns < live->end_ns)
        end_at(live, time_ns);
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
    struct readers *readers = live->feed.readers;
    if (!live->profiler)
        return true;
    readers_hold(readers);
    bool follows = profiler_follow(live->profiler, &live->poller.cpus, error);
    readers_attach(readers, RINGS_OF_SAMPLES,
                   follows ? profiler_rings(live->profiler) : (struct rings){0});
    readers_release(readers);
    return follows || tolerate_profiler(live, error);
}

static void open_window(struct live *live)
{
    int64_t start_ns = live->opened_ns = proc_poller_start(&live->poller, &live->feed);
    if (live->options.program)
        feed_add(&live->feed, (struct event){.time_ns = start_ns,
                                             .kind = EVENT_PROGRAM,
                                             .tid = live->options.program});
    feed_add(&live->feed, (struct event){.time_ns = start_ns, .kind = EVENT_WINDOW});
    if (live->options.duration_ns)
        end_at(live, start_ns + live->options.duration_ns);
    live->cost_mark_ns = units_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    live->stage = STAGE_OPEN;
    sleep_until(start_ns + 2 * SLACK_NS);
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
    task_snapshot(&live->feed, &(struct snapshot_taker){answer, live, live->backend->processes});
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
    readers_expect(live->feed.readers, until_ns);
    return live->backend->doze(live->backend, until_ns) ? until_ns : poll_ns;
}

static int64_t patience_ns(const struct live *live)
{
    return min64(live->backend->patience_ns, profiler_patience_ns(live->profiler));
}

/* When the next reading is, in an open window. */
static int64_t reading_due_ns(const struct live *live)
{
    return min64(proc_poller_due_ns(&live->poller), live->end_ns);
}

/* Takes the readings that are due, if need be after a sleep until there is work. */
static void wait_and_sample(struct live *live, bool may_sleep)
{
    int64_t due_ns = reading_due_ns(live);
    profiler_pace(live->profiler);
    if (may_sleep)
        sleep_until(
            min64(doze(live, live->polled_ns + patience_ns(live), due_ns), due_ns + 2 * SLACK_NS));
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

/* While the analysis is busy, the readers keep their own time. */
static bool poll_rings(struct live *live, bool is_idle, struct error *error)
{
    if (live->stage != STAGE_TASK_SNAPSHOT && !follow_with_profiler(live, error))
        return false;
    if (live->stage == STAGE_OPEN) {
        wait_and_sample(live, is_idle);
    } else {
        if (live->stage == STAGE_OPENING)
            open_window(live);
        else
            sleep_until(units_now_ns() + 2 * SLACK_NS);
        live->polled_ns = units_now_ns();
    }
    perf_features_sync(&live->feed.perf);
    readers_set_patience(live->feed.readers, patience_ns(live));
    live->is_drained = (is_idle || live->stage != STAGE_OPEN) && readers_drain(live->feed.readers);
    live->owes_follow_up = true;
    return true;
}

static bool is_poll_due(const struct live *live, bool is_idle)
{
    if (live->stage < STAGE_OPEN)
        return live->delivered && !live->owes_follow_up;
    if (live->stage > STAGE_OPEN)
        return live->stage == STAGE_CLOSING;
    return is_idle ||
           units_now_ns() >= min64(reading_due_ns(live), live->polled_ns + patience_ns(live));
}

static bool decode_more(struct live *live, struct error *error)
{
    live->feed.floor_ns = live->safe_ns;
    if (!readers_decode(live->feed.readers, error))
        return false;
    /* A reading that is not taken yet will be stamped with the time it was due. */
    int64_t safe_ns = readers_decoded_ns(live->feed.readers);
    if (live->stage == STAGE_OPEN)
        safe_ns = min64(safe_ns, reading_due_ns(live));
    live->safe_ns = max64(live->safe_ns, safe_ns);
    return true;
}

/* What was drained until then is whole. Before the window, the rings overflow instead. */
static void end_for_lack_of_room(struct live *live, int64_t time_ns, const struct error *cause)
{
    if (live->stage < STAGE_OPEN || time_ns <= live->opened_ns || time_ns > live->end_ns)
        return;
    end_at(live, time_ns - 1);
    AUTO_FREE char *message =
        memory_printf("the trace ends early, after %s, because its analysis fell behind and %s",
                      units_duration(live->end_ns - live->opened_ns).text, cause->message);
    live->options.warn(message);
}

static bool follow_rings(struct live *live, struct error *error)
{
    struct readers *readers = live->feed.readers;
    const proc_cpu_list *online = &live->poller.cpus;
    struct error cause;
    live->task_snapshot_due |= live->mappings.has_lost;
    live->mappings.has_lost = false;
    live->resolver.online_cpus = online->count;
    readers_hold(readers);
    vec_each (cpu, online)
        readers_cover(readers, cpu->cpu);
    if (live->resolver.hears_of_mappings && !live->backend->processes)
        mappings_follow(&live->mappings, online);
    bool follows = live->backend->follow(live->backend, online, &live->task_snapshot_due, error);
    int64_t failed_ns = readers_take_failure(readers, &cause);
    readers_release(readers);
    end_for_lack_of_room(live, failed_ns, &cause);
    return follows;
}

/* If much is left to analyse, the machine is spared our hooks and our priority meanwhile. */
static void close_capture(struct live *live)
{
    live->stage = STAGE_CLOSED;
    readers_stop(live->feed.readers);
    if (live->end_ns - live->limit_ns < CATCH_UP_NS)
        return;
    if (live->backend->stop)
        live->backend->stop(live->backend);
    profiler_stop(live->profiler);
    live->catch_up_ns = live->limit_ns;
    if (live->options.is_endless)
        return;
    setpriority(PRIO_PROCESS, 0, live->usual_nice);
    progress_begin("catching up", live->end_ns - live->catch_up_ns);
}

/* What a poll calls for once its records are decoded, or at once if that would be too long. */
static bool follow_up(struct live *live, struct error *error)
{
    bool has_more = readers_have_more(live->feed.readers);
    bool is_decoded = !has_more || live->safe_ns >= live->polled_ns - SLACK_NS;
    if (live->stage < STAGE_OPEN && !is_decoded)
        return true;
    live->owes_follow_up = false;
    if (!follow_rings(live, error))
        return false;
    if (live->stage == STAGE_TASK_SNAPSHOT && live->task_snapshot_due &&
        live->task_snapshots < FIRST_TASK_SNAPSHOT_TRIES)
        take_task_snapshot(live);
    else if (live->stage == STAGE_TASK_SNAPSHOT && live->is_drained)
        live->stage = STAGE_OPENING;
    else if (live->stage == STAGE_CLOSING && readers_drained_ns(live->feed.readers) > live->end_ns)
        close_capture(live);
    /* Which processes a back end follows is known only as far as it has decoded. */
    if (live->stage == STAGE_OPEN && live->task_snapshot_due &&
        live->polled_ns >= live->task_snapshot_allowed_ns &&
        !(has_more && live->backend->processes))
        take_task_snapshot(live);
    if (live->stage == STAGE_OPEN && live->inspector && live->limit_ns > live->opened_ns)
        inspector_step(live->inspector, live->opened_ns, live->limit_ns, reading_due_ns(live));
    return true;
}

static bool advance(struct live *live, struct error *error)
{
    bool is_idle = live->delivered && !readers_have_more(live->feed.readers);
    if (is_poll_due(live, is_idle) && !poll_rings(live, is_idle, error))
        return false;
    if (live->delivered && !decode_more(live, error))
        return false;
    live->feed.is_late = live->resolver.is_late =
        live->stage >= STAGE_OPEN && live->limit_ns > live->opened_ns &&
        units_now_ns() - readers_decoded_ns(live->feed.readers) > LATE_NS;
    return !live->owes_follow_up || follow_up(live, error);
}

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
    if (!advance(live, error))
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
    return live->profiler || mode == SAMPLING_OFF || tolerate_profiler(live, error);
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
