/* The start has two steps. First the hooks run during a task snapshot, which gives every thread a
 * state. Only when that has been delivered does the window open. */
#include "capture/live_poll.h"

#include <sys/resource.h>
#include <time.h>

#include "base/memory.h"
#include "base/progress.h"
#include "base/units.h"
#include "base/util.h"
#include "capture/proc/task_snapshot.h"

#define SLACK_NS READERS_SLACK_NS
/* The rings of samples and mappings wake nobody. */
#define SYMBOLS_DOZE_NS (250 * MS)
/* After a doze it polls this long before an edge, as the ledger says which threads to read there.
 */
#define LEAD_NS (4 * MS)
/* Task snapshots after losses get at most this share of the reader's time. */
#define TASK_SNAPSHOT_SHARE 10
/* A loss voids a task snapshot. The window waits for a good one, but not for ever. */
#define FIRST_TASK_SNAPSHOT_TRIES 4
/* Less of a trace is not worth the time that it takes to stop the hooks early. */
#define CATCH_UP_NS (1500 * MS)
/* Longer than it takes to load a large program's symbols. See the feed's `is_late`. */
#define LATE_NS (2 * SECOND)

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

void live_stop(struct source *source, int64_t time_ns)
{
    struct live *live = (struct live *)source;
    time_ns = live->feed.is_late ? time_ns : max64(time_ns, units_now_ns());
    if (live->stage >= STAGE_OPEN && time_ns < live->end_ns)
        end_at(live, time_ns);
}

/* A profile that only comes with the trace must not cost the trace. */
bool live_tolerate_profiler(struct live *live, const struct error *error)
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
    return follows || live_tolerate_profiler(live, error);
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

void live_take_task_snapshot(struct live *live)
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
        live_take_task_snapshot(live);
    else if (live->stage == STAGE_TASK_SNAPSHOT && live->is_drained)
        live->stage = STAGE_OPENING;
    else if (live->stage == STAGE_CLOSING && readers_drained_ns(live->feed.readers) > live->end_ns)
        close_capture(live);
    /* Which processes a back end follows is known only as far as it has decoded. */
    if (live->stage == STAGE_OPEN && live->task_snapshot_due &&
        live->polled_ns >= live->task_snapshot_allowed_ns &&
        !(has_more && live->backend->processes))
        live_take_task_snapshot(live);
    if (live->stage == STAGE_OPEN && live->inspector && live->limit_ns > live->opened_ns)
        inspector_step(live->inspector, live->opened_ns, live->limit_ns, reading_due_ns(live));
    return true;
}

bool live_advance(struct live *live, struct error *error)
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
