/* The live source: it drains the rings, adds the roll call and the readings, and merges them all.
 *
 * The start has two steps. First the hooks run while the roll is called, which gives every thread
 * a state. Only when that has been delivered does the window open. */
#include "capture/live.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/memory.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/bpf_rings.h"
#include "capture/mappings.h"
#include "capture/prerequisite.h"
#include "capture/profiler.h"
#include "capture/resolver.h"
#include "capture/roll_call.h"
#include "capture/sampler.h"

#define BATCH_EVENTS 8192
/* Allows for the CPUs' clocks, and their stores, being slightly out of step. */
#define SLACK_NS (50 * US)
/* Roll calls after losses get at most this share of the reader's time. */
#define ROLL_CALL_SHARE 10
/* A loss voids a roll call. The window waits for a good one, but not for ever. */
#define FIRST_ROLL_CALL_TRIES 4

enum stage { STAGE_ROLL_CALL, STAGE_OPENING, STAGE_OPEN, STAGE_CLOSING };

struct live {
    struct source source;
    struct live_options options;
    struct feed feed;
    struct bpf_rings *rings;
    struct sampler sampler;
    struct profiler *profiler; /* or NULL */
    struct mappings mappings;
    struct resolver resolver;
    event_list merged, batch;

    enum stage stage;
    int64_t end_ns;
    int64_t safe_ns; /* every event before this is in the feed */
    bool delivered;  /* and has left it */
    int64_t polled_ns;
    int64_t cost_mark_ns;
    bool roll_call_due;
    int64_t roll_calls;
    int64_t roll_call_allowed_ns;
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
    return profiler_follow(live->profiler, &live->sampler.cpus, error) ||
           tolerate_profiler(live, error);
}

static void open_window(struct live *live)
{
    int64_t start_ns = sampler_start(&live->sampler, &live->feed);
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
    bpf_rings_drain(((struct live *)live)->rings);
}

static void list_sleepers(void *live, event_list *answers)
{
    bpf_rings_list_sleepers(((struct live *)live)->rings, answers);
}

static void call_roll(struct live *live)
{
    int64_t start_ns = units_now_ns();
    roll_call(&live->feed, &(struct roll_caller){drain, list_sleepers, live});
    live->roll_calls++;
    live->roll_call_due = false;
    live->roll_call_allowed_ns = start_ns + (units_now_ns() - start_ns) * ROLL_CALL_SHARE;
}

/* Sleeps until there is work, and takes the readings that are due. */
static void wait_and_sample(struct live *live)
{
    int64_t due_ns = min64(sampler_due_ns(&live->sampler), live->end_ns);
    int64_t patience_ns =
        min64(bpf_rings_patience_ns(live->rings), profiler_patience_ns(live->profiler));
    profiler_pace(live->profiler);
    sleep_until(min64(live->polled_ns + patience_ns, due_ns + 2 * SLACK_NS));
    int64_t now_ns = live->polled_ns = units_now_ns();
    if (now_ns >= live->end_ns) {
        sampler_finish(&live->sampler, &live->feed, now_ns, live->end_ns);
        bpf_rings_count_skipped(live->rings, max64(live->end_ns - 1, live->safe_ns));
        profiler_read_counters(live->profiler, max64(live->end_ns - 1, live->safe_ns));
        live->source.info.cost_ns = units_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - live->cost_mark_ns;
        live->stage = STAGE_CLOSING;
    } else if (now_ns >= due_ns) {
        sampler_step(&live->sampler, &live->feed, now_ns);
        bpf_rings_count_skipped(live->rings, now_ns);
    }
}

static bool poll_rings(struct live *live, struct error *error)
{
    if (live->stage != STAGE_ROLL_CALL && !follow_with_profiler(live, error))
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
        safe_ns = min64(safe_ns, min64(sampler_due_ns(&live->sampler), live->end_ns));
    live->roll_call_due |= !mappings_drain(&live->mappings);
    if (live->resolver.hears_of_mappings)
        mappings_follow(&live->mappings, &live->sampler.cpus);
    profiler_drain(live->profiler, live->safe_ns);
    if (bpf_rings_drain(live->rings))
        live->safe_ns = max64(live->safe_ns, safe_ns);
    if (!bpf_rings_follow(live->rings, &live->sampler.cpus, &live->roll_call_due, error))
        return false;

    if (live->stage == STAGE_ROLL_CALL && live->roll_call_due &&
        live->roll_calls < FIRST_ROLL_CALL_TRIES)
        call_roll(live);
    else if (live->stage == STAGE_ROLL_CALL && live->safe_ns == safe_ns)
        live->stage = STAGE_OPENING;
    if (live->stage == STAGE_OPEN && live->roll_call_due &&
        live->polled_ns >= live->roll_call_allowed_ns)
        call_roll(live);
    return true;
}

static bool live_read(struct source *source, struct batch *batch, struct error *error)
{
    struct live *live = (struct live *)source;
    if (live->delivered && !poll_rings(live, error))
        return false;

    /* The last readings are stamped with the end itself; nothing else from then is inside. */
    bool closed = live->stage == STAGE_CLOSING && live->safe_ns > live->end_ns;
    int64_t limit_ns = closed ? live->end_ns + 1 : min64(live->safe_ns, live->end_ns);
    event_list *events = &live->batch;
    events->count = live->merged.count = 0;
    live->delivered = merge_take(&live->feed.merge, limit_ns, &live->merged, BATCH_EVENTS);
    vec_each (event, &live->merged)
        resolver_feed(&live->resolver, event, events);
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
    bpf_rings_destroy(live->rings);
    profiler_destroy(live->profiler);
    sampler_free(&live->sampler);
    mappings_free(&live->mappings);
    live->merged.count = 0;
    merge_take(&live->feed.merge, INT64_MAX, &live->merged, SIZE_MAX);
    vec_each (event, &live->merged)
        parcel_free(event);
    resolver_free(&live->resolver);
    if (live->resolver.symbols)
        symbols_destroy(live->resolver.symbols);
    merge_free(&live->feed.merge);
    map_free(&live->feed.paths);
    vec_free(&live->merged);
    vec_free(&live->batch);
}

static void describe_machine(struct source *source, const struct live_options *options)
{
    struct source_info *info = &source->info;
    struct utsname names;
    uname(&names);
    info->backend = "bpf";
    info->hostname = strpool_add_text(&source->strings, names.nodename);
    info->kernel = strpool_add_text(&source->strings, names.release);
    info->arch = strpool_add_text(&source->strings, names.machine);
    info->tick_ns = units_tick_ns();
    info->realtime_offset_ns = units_clock_ns(CLOCK_REALTIME) - units_now_ns();
    info->sees = SEES_PIDS | SEES_PROCSTAT | SEES_STEAL | SEES_CGROUPS | SEES_PIDNS |
                 (options->on_cpu_only ? 0 : SEES_WAKEUPS | SEES_THROTTLING | SEES_SITES) |
                 (live_skips_interrupts(options) ? 0 : SEES_HARDIRQS | SEES_SOFTIRQS) |
                 (options->stacks != STACKS_NONE ? SEES_STACKS : 0);
    info->strict = 1;
}

static void prepare_symbols(struct live *live)
{
    struct source *source = &live->source;
    live->resolver.symbols = symbols_create(
        &(struct symbol_options){.live = true, .lines = live->options.sampling.lines},
        &source->strings);
    live->mappings = (struct mappings){&live->feed, source->info.realtime_offset_ns};
    live->resolver.hears_of_mappings = mappings_follow(&live->mappings, &live->sampler.cpus);
    if (!live->resolver.hears_of_mappings)
        source_warn(
            source,
            "cannot follow what programs load (perf_event_open: %s), so the stacks of those "
            "that start or load code during the trace may lack names",
            strerror(errno));
}

struct source *live_open(const struct live_options *options, struct error *error)
{
    if (!prerequisite_check_all(error))
        return NULL;
    setpriority(PRIO_PROCESS, 0, LIVE_READER_NICE);
    struct live *live = NEW(struct live);
    source_init(&live->source, "live");
    describe_machine(&live->source, options);
    live->source.read = live_read;
    live->source.stop = live_stop;
    live->source.destroy = live_destroy;
    live->options = *options;
    live->feed.strings = live->resolver.strings = &live->source.strings;
    live->feed.wants_sleeper = options->wants_sleeper;
    live->feed.context = options->context;
    live->resolver.program = options->program;
    live->end_ns = EVENT_MAX_TIME_NS;
    live->delivered = true;
    sampler_init(&live->sampler, &live->options);

    enum sampling_mode mode = options->sampling.mode;
    if (mode != SAMPLING_OFF) {
        live->profiler = profiler_create(&live->feed, &live->source, &live->options, error);
        if (!live->profiler && !tolerate_profiler(live, error)) {
            source_close(&live->source);
            return NULL;
        }
    }

    if (options->stacks != STACKS_NONE || (live->profiler && mode != SAMPLING_EXPERIMENT))
        prepare_symbols(live);
    live->rings = bpf_rings_create(&live->feed, &live->sampler.cpus, options, error);
    if (!live->rings) {
        source_close(&live->source);
        return NULL;
    }
    call_roll(live);
    return &live->source;
}
