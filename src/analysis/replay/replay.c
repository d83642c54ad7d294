#include "analysis/replay/replay.h"

#include "base/memory.h"

/* Widths are rounded to this, so that few classes share the CPUs. */
#define WIDTH_STEP 0.0625

/* Each event costs a step for each class that runs, and many hundreds do where every CPU has its
 * own pinned threads. This many take about half a second. */
#define MOST_STEPS 20000000

static const struct thread_change *change_of(const struct replay *replay, uint32_t action)
{
    return scenario_change_of(replay->scenario, script_sequence_of(replay->script, action)->thread);
}

/* What a sequence did, and for how long it had anything to do. */
static void measure_work(const struct replay *replay, const struct sequence *sequence,
                         double *work_ns, double *time_ns)
{
    *work_ns = 0;
    *time_ns =
        (double)(sequence->end_ns - script_action(replay->script, sequence->first)->start_ns +
                 script_action(replay->script, sequence->first)->run_ns);
    sequence_each (action, replay->script, sequence) {
        double sleep_ns = (double)action_sleep_ns(action);
        *work_ns += replay_run_ns(replay, (uint32_t)(action - replay->script->actions.items));
        if (action_is_own_delay(action))
            *work_ns += sleep_ns * scenario_sleep(replay->scenario, action->site);
        else if (scenario_sleep(replay->scenario, action->site) > 0)
            *time_ns -= sleep_ns;
    }
}

/* An unfair lock lets one thread do the work of all. Without it each would do its share, so the one
 * that did more is replayed as several. */
static void find_widths(struct replay *replay)
{
    const struct script *script = replay->script;
    size_t count = script->sequences.count;
    AUTO_FREE double *work_ns = memory_zeroed(2 * count, sizeof(double));
    double *time_ns = work_ns + count, all_work_ns = 0, all_time_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const struct sequence *sequence = &script->sequences.items[i];
        if (scenario_change_of(replay->scenario, sequence->thread)->shares_work && !sequence->loop)
            measure_work(replay, sequence, &work_ns[i], &time_ns[i]);
        all_work_ns += work_ns[i];
        all_time_ns += time_ns[i];
    }
    for (size_t i = 0; i < count; i++) {
        double shares = work_ns[i] > 0 && time_ns[i] > 0
                            ? work_ns[i] / time_ns[i] * all_time_ns / all_work_ns
                            : 1;
        replay->widths[i] =
            scenario_change_of(replay->scenario, script->sequences.items[i].thread)->width *
            fmax(1, WIDTH_STEP * round(shares / WIDTH_STEP));
    }
}

static double share_left(const struct replay *replay, uint32_t index)
{
    const struct thread_change *change = change_of(replay, index);
    return change->run * (replay->outlook == OUTLOOK_HIGH ? 1 - change->hidden : 1) *
           run_times_left(replay->run_times, index, script_action(replay->script, index),
                          replay->outlook);
}

double replay_run_ns(const struct replay *replay, uint32_t action)
{
    return (double)script_action(replay->script, action)->run_ns * share_left(replay, action);
}

/* Of a wait beside an idle CPU. */
static double delay_ns(const struct replay *replay, uint32_t index, int64_t ns)
{
    return !ns || change_of(replay, index)->is_well_placed
               ? 0
               : (double)ns / replay->widths[script_action(replay->script, index)->sequence];
}

static void begin(struct replay *replay, uint32_t index, double at_ns)
{
    const struct action *action = script_action(replay->script, index);
    if (action->stall_ns)
        at_ns += delay_ns(replay, index, action->stall_ns) * share_left(replay, index);
    replay->progress[index].phase = at_ns > replay->now_ns ? PHASE_STALLED : PHASE_AHEAD;
    if (at_ns > replay->now_ns)
        event_queue_add(&replay->timers, at_ns, index);
    else
        cpu_model_start(&replay->model, action->sequence, replay_run_ns(replay, index));
}

/* Its wait is over at `at_ns`, which may be past or to come. */
static void pass(struct replay *replay, uint32_t index, double at_ns, uint32_t cause)
{
    struct progress *progress = &replay->progress[index];
    const struct action *action = script_action(replay->script, index);
    if (scenario_sleep(replay->scenario, action->site) > 0)
        at_ns += delay_ns(replay, index, action->latency_ns);
    progress->phase = PHASE_PASSED;
    progress->passed_ns = fmax(at_ns, replay->now_ns);
    progress->cause = at_ns > progress->reached_ns ? cause : 0;
    if (action->next)
        begin(replay, action->next, progress->passed_ns);
}

static void await(struct replay *replay, uint32_t index, uint32_t other)
{
    struct progress *awaited = &replay->progress[other];
    if (awaited->phase >= PHASE_WAITING) {
        pass(replay, index, awaited->reached_ns, other);
    } else {
        replay->progress[index].next_waiter = awaited->first_waiter;
        awaited->first_waiter = index;
    }
}

static bool counts(const struct replay *replay, uint32_t action)
{
    return replay->goal->last[script_action(replay->script, action)->sequence];
}

/* Whether it holds in this replay's outlook. */
static bool holds(struct replay *replay, unsigned outlooks)
{
    bool is_held = outlooks & IN_OUTLOOK(replay->outlook);
    replay->differing |= is_held ? ~outlooks : outlooks;
    return is_held;
}

static bool overlaps(struct replay *replay, uint32_t index, const struct action *action)
{
    return replay->widths[action->sequence] > 1 && change_of(replay, index)->calls_overlap &&
           action->site && action->site->purpose != FOR_WORK &&
           action->site->reason != REASON_LOCK && holds(replay, ~IN_OUTLOOK(OUTLOOK_LOW));
}

/* For a thread that is only load, the outlooks need not differ. */
static bool is_fixed(struct replay *replay, uint32_t index, const struct action *action)
{
    return counts(replay, index) || script_sequence_of(replay->script, index)->exchanges
               ? holds(replay, action->outlooks)
               : action->outlooks & IN_OUTLOOK(OUTLOOK_LIKELY);
}

/* What a wake-up must wait for because its queue is full, or 0. */
static uint32_t lack_of_room(struct replay *replay, uint32_t index, const struct action *wake)
{
    if (!wake->room[OUTLOOK_LOW] || !counts(replay, index) || !counts(replay, wake->other) ||
        change_of(replay, index)->calls_overlap)
        return 0;
    unsigned full = 0;
    for (enum outlook outlook = 0; outlook < OUTLOOK_HIGH; outlook++)
        if (wake->room[outlook] && replay->progress[wake->room[outlook]].phase < PHASE_WAITING)
            full |= IN_OUTLOOK(outlook);
    return holds(replay, full) ? wake->room[replay->outlook] : 0;
}

static void sleep_at(struct replay *replay, uint32_t index, const struct action *action)
{
    double share = scenario_sleep(replay->scenario, action->site);
    double width = replay->widths[action->sequence];
    double end_ns = replay->now_ns + (double)action_sleep_ns(action) * share / width;
    if (!action->other || share == 0) {
        bool keeps_time = share == 1 && width == 1 && is_fixed(replay, index, action);
        pass(replay, index, keeps_time ? (double)action->end_ns : end_ns, 0);
        return;
    }
    /* Waiting for a thread in the background would tie it to that one's clock. */
    if (action->times_out || overlaps(replay, index, action) ||
        (action->is_incidental && !counts(replay, action->other)))
        event_queue_add(&replay->timers, end_ns, index);
    await(replay, index, action->other);
}

static void reach(struct replay *replay, uint32_t index)
{
    const struct action *action = script_action(replay->script, index);
    struct progress *progress = &replay->progress[index];
    progress->phase = PHASE_WAITING;
    progress->reached_ns = replay->now_ns;
    if (replay->goal->last[action->sequence] == index && !--replay->unfinished)
        replay->last = index;
    for (uint32_t waiter = progress->first_waiter; waiter;
         waiter = replay->progress[waiter].next_waiter)
        if (replay->progress[waiter].phase == PHASE_WAITING)
            pass(replay, waiter, replay->now_ns, index);

    if (action->kind == ACTION_SLEEP) {
        sleep_at(replay, index, action);
        return;
    }
    uint32_t awaited = action->kind == ACTION_WAKE ? lack_of_room(replay, index, action) : 0;
    if (action->kind == ACTION_AWAIT && replay->progress[action->other].phase < PHASE_WAITING &&
        (!action->is_incidental || counts(replay, action->other)) &&
        !overlaps(replay, index, action) && holds(replay, action->outlooks))
        awaited = action->other;
    if (awaited)
        await(replay, index, awaited);
    else
        pass(replay, index, replay->now_ns, 0);
}

static void fire_timer(struct replay *replay)
{
    uint32_t index = event_queue_take(&replay->timers);
    struct progress *progress = &replay->progress[index];
    if (progress->phase == PHASE_WAITING) {
        pass(replay, index, replay->now_ns, 0);
    } else if (progress->phase == PHASE_STALLED) {
        progress->phase = PHASE_AHEAD;
        cpu_model_start(&replay->model, script_action(replay->script, index)->sequence,
                        replay_run_ns(replay, index));
    }
}

void replay_run(struct replay *replay)
{
    const struct script *script = replay->script;
    replay->progress = memory_zeroed(script->actions.count, sizeof(struct progress));
    replay->widths = memory_zeroed(script->sequences.count, sizeof(double));
    replay->unfinished = replay->goal->count;
    replay->differing = replay->run_times->saved ? IN_ALL_OUTLOOKS : 0;
    vec_each (sequence, &script->sequences)
        if (scenario_change_of(replay->scenario, sequence->thread)->hidden > 0)
            replay->differing |= IN_OUTLOOK(OUTLOOK_HIGH);
    find_widths(replay);
    cpu_model_init(&replay->model, script, replay->scenario, replay->widths);
    AUTO_FREE uint32_t *next = memory_zeroed(script->sequences.count, sizeof(uint32_t));
    for (size_t i = 0; i < script->sequences.count; i++) {
        next[i] = script->sequences.items[i].first;
        begin(replay, next[i], (double)script->sequences.items[i].start_ns);
    }
    while (replay->unfinished) {
        replay->is_too_costly = replay->model.steps > MOST_STEPS;
        if (replay->is_too_costly)
            break;
        uint32_t ended = 0;
        double timer_ns = event_queue_first(&replay->timers);
        double ns = cpu_model_advance(&replay->model, fmax(0, timer_ns - replay->now_ns), &ended);
        if (isinf(ns))
            break;
        if (ended) {
            uint32_t index = next[ended - 1];
            next[ended - 1] = script_action(script, index)->next;
            replay->now_ns += ns;
            reach(replay, index);
        } else if (ns >= timer_ns - replay->now_ns) {
            replay->now_ns = fmax(replay->now_ns, timer_ns);
            fire_timer(replay);
        } else {
            replay->now_ns += ns;
        }
    }
}

void replay_free(struct replay *replay)
{
    free(replay->progress);
    free(replay->widths);
    cpu_model_free(&replay->model);
    vec_free(&replay->timers);
}
