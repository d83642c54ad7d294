#include "analysis/replay/estimate.h"

#include "analysis/replay/replay.h"
#include "base/parallel.h"
#include "base/sort.h"

/* The same work takes another time on a CPU beside other threads, or with warmer caches. No replay
 * knows that, so the range is wider by this much, and by this part of the gain's logarithm. */
#define LEAST_MARGIN 0.05
#define GAIN_MARGIN 0.18

/* Less than this part of a turn is below what a trace resolves. */
#define MOST_LATENCY_GAIN 1000

/* Over the excerpts, each by its weight. */
struct totals {
    double trace_ns, unchanged_ns, changed_ns[OUTLOOKS];
    double home_ns, busy_in_trace_ns, busy_unchanged_ns, busy_changed_ns; /* of the targets */
    bool has_turns; /* a clock or a client sets them, so that their length matters by itself */
    struct critical_path path;
    bool is_stuck; /* the unchanged replay never met its goal */
    bool is_too_costly;
};

/* The targets' time between their waits for work, in the replay or in the trace. For the trace it
 * also adds those waits to `*home_ns`. */
static double busy_ns(const struct replay *replay, const struct scenario *scenario, bool in_trace,
                      double *home_ns)
{
    const struct script *script = replay->script;
    double sum_ns = 0;
    for (size_t i = 0; i < script->sequences.count; i++) {
        const struct sequence *sequence = &script->sequences.items[i];
        if (!scenario_change_of(scenario, sequence->thread)->is_target || sequence->loop)
            continue;
        double left_ns = NAN; /* when it last left home */
        sequence_each (action, script, sequence) {
            const struct progress *progress = &replay->progress[action - script->actions.items];
            if (!action_is_at_home(action) || (!in_trace && progress->phase < PHASE_WAITING))
                continue;
            if (!isnan(left_ns))
                sum_ns += (in_trace ? (double)action->start_ns : progress->reached_ns) - left_ns;
            left_ns = in_trace ? (double)action->end_ns : progress->passed_ns;
            if (in_trace)
                *home_ns += (double)action_sleep_ns(action) * script->weight;
            else if (!scenario_change_of(replay->scenario, sequence->thread)->is_well_placed)
                left_ns -= (double)action->latency_ns;
        }
    }
    return sum_ns * script->weight;
}

struct piece {
    int64_t time_ns, step;
};

/* For how long those that count waited for any I/O that stays. A device that is no faster for
 * having more to do at once needs that time whatever else changes. */
static double device_ns(const struct replay *replay)
{
    const struct script *script = replay->script;
    VEC(struct piece) pieces = {0};
    vec_each (action, &script->actions) {
        if (action->kind != ACTION_SLEEP || !action_has_reason(action, REASON_IO) ||
            !replay->goal->last[action->sequence] ||
            scenario_sleep(replay->scenario, action->site) < 1)
            continue;
        vec_push(&pieces, (struct piece){action->start_ns, 1});
        vec_push(&pieces,
                 (struct piece){
                     min64(action->end_ns, max64(action->start_ns, replay->goal->trace_ns)), -1});
    }
    vec_sort_by_key(&pieces);
    int64_t waiting = 0, sum_ns = 0;
    vec_each (piece, &pieces) {
        sum_ns += waiting > 0 ? piece->time_ns - piece[-1].time_ns : 0;
        waiting += piece->step;
    }
    vec_free(&pieces);
    return (double)sum_ns;
}

/* INFINITY if it never met it. Threads that share the work, and go on past the excerpt, would not
 * wait for the last of them. */
static double time_to_goal(const struct replay *replay)
{
    if (!replay->last)
        return INFINITY;
    double others_ns = 0, sum_ns = 0, count = 0;
    for (size_t i = 0; i < replay->script->sequences.count; i++) {
        const struct sequence *sequence = &replay->script->sequences.items[i];
        double ns = replay->progress[replay->goal->last[i]].reached_ns;
        if (!replay->goal->last[i])
            continue;
        bool shares = scenario_change_of(replay->scenario, sequence->thread)->shares_work &&
                      sequence->end_ns == replay->script->length_ns &&
                      !sequence->thread->has_ended && ns >= MOST * replay->now_ns;
        others_ns = shares ? others_ns : fmax(others_ns, ns);
        sum_ns += shares ? ns : 0;
        count += shares;
    }
    return count > 0 ? fmax(others_ns, sum_ns / count) : others_ns;
}

static void run_one(void *replays, size_t index)
{
    replay_run((struct replay *)replays + index);
}

static void run(struct totals *totals, struct replay *replays, size_t count)
{
    parallel_each(count, run_one, replays);
    for (size_t i = 0; i < count; i++)
        totals->is_too_costly |= replays[i].is_too_costly;
}

static void add_unchanged(struct totals *totals, const struct replay *replay,
                          const struct scenario *scenario)
{
    const struct script *script = replay->script;
    totals->is_stuck |= isinf(time_to_goal(replay));
    totals->trace_ns += script->weight * (double)replay->goal->trace_ns;
    totals->unchanged_ns += script->weight * replay->now_ns;
    totals->busy_in_trace_ns += busy_ns(replay, scenario, true, &totals->home_ns);
    totals->busy_unchanged_ns += busy_ns(replay, scenario, false, NULL);
    vec_each (sequence, &script->sequences)
        totals->has_turns |= scenario_change_of(scenario, sequence->thread)->is_target &&
                             sequence->home_ns &&
                             (sequence->thread->role->program->listens ||
                              ratio(sequence->paced_ns, sequence->home_ns) >= HALF);
}

/* Frees `likely` before it replays the outlooks that differ from it. */
static void add_changed(struct totals *totals, struct replay *likely)
{
    const struct script *script = likely->script;
    struct replay others[OUTLOOKS];
    double ns[OUTLOOKS], least_low_ns = device_ns(likely), likely_ns = time_to_goal(likely);
    size_t count = 0;
    totals->busy_changed_ns += busy_ns(likely, likely->scenario, false, NULL);
    if (likely->last)
        critical_path_add(&totals->path, likely, script->weight);
    for (enum outlook outlook = 0; outlook < OUTLOOKS; outlook++) {
        ns[outlook] = likely_ns;
        if (outlook != OUTLOOK_LIKELY && likely->last && likely->differing & IN_OUTLOOK(outlook))
            others[count++] =
                (struct replay){script, likely->scenario, likely->goal, likely->run_times, outlook};
    }
    replay_free(likely);

    run(totals, others, count);
    for (struct replay *other = others; other < others + count; other++) {
        /* An outlook whose waits form a cycle is not how the program works. */
        double other_ns = time_to_goal(other);
        ns[other->outlook] = isinf(other_ns) ? likely_ns : other_ns;
        replay_free(other);
    }
    for (enum outlook outlook = 0; outlook < OUTLOOKS; outlook++)
        totals->changed_ns[outlook] +=
            script->weight * fmax(ns[outlook], outlook == OUTLOOK_LOW ? least_low_ns : 0);
}

static void add_script(struct totals *totals, const struct script *script,
                       const struct scenario *unchanged, const struct scenario *scenario,
                       const struct goal *goal)
{
    struct run_times as_traced = {0}, run_times = {0};
    run_times_find(&run_times, script, scenario);
    struct replay replays[] = {{script, unchanged, goal, &as_traced, OUTLOOK_LIKELY},
                               {script, scenario, goal, &run_times, OUTLOOK_LIKELY}};
    run(totals, replays, COUNT_OF(replays));
    add_unchanged(totals, &replays[0], scenario);
    replay_free(&replays[0]);
    add_changed(totals, &replays[1]);
    run_times_free(&run_times);
}

static void find_next_limit(struct estimate *estimate, const struct critical_path *path,
                            const struct activity *activity)
{
    for (enum bound bound = 0; bound < BOUNDS; bound++)
        if (path->ns[bound] > path->ns[estimate->next_limit])
            estimate->next_limit = bound;
    double most_ns = 0;
    vec_each (ns, &path->serial_ns) {
        /* Rounding must not decide between roles that ran equally long. */
        if (round(*ns) > most_ns) {
            most_ns = round(*ns);
            estimate->next_thread = &activity->threads.items[ns - path->serial_ns.items];
        }
    }
}

static struct estimate conclude(const struct totals *totals, const struct scenario *scenario)
{
    struct estimate estimate = {totals->trace_ns > 0 && !totals->is_too_costly};
    if (!estimate.has_run)
        return estimate;
    estimate.replay_error =
        totals->is_stuck ? 1 : round(1e4 * fabs(totals->unchanged_ns / totals->trace_ns - 1)) / 1e4;
    estimate.low = estimate.high = estimate.speedup =
        totals->unchanged_ns / totals->changed_ns[OUTLOOK_LIKELY];
    for (enum outlook outlook = 0; outlook < OUTLOOKS; outlook++) {
        estimate.low = fmin(estimate.low, totals->unchanged_ns / totals->changed_ns[outlook]);
        estimate.high = fmax(estimate.high, totals->unchanged_ns / totals->changed_ns[outlook]);
    }
    /* The low outlook's dependencies may slow even the unchanged replay. */
    estimate.low = fmax(estimate.low, fmin(1, estimate.speedup));
    double margin = fmax(LEAST_MARGIN, estimate.replay_error);
    estimate.low /= exp(margin + GAIN_MARGIN * fabs(log(estimate.low)));
    estimate.high *= exp(margin + GAIN_MARGIN * fabs(log(estimate.high)));

    /* The model gives a thread its share of a CPU at once, where the scheduler has it wait its
     * turn. */
    double before_ns =
        scenario->is_about_cpus ? totals->busy_in_trace_ns : totals->busy_unchanged_ns;
    find_next_limit(&estimate, &totals->path, scenario->graph->activity);
    bool waits_for_work = totals->home_ns >= A_LITTLE * totals->busy_changed_ns &&
                          (totals->has_turns || estimate.next_limit == BOUND_DEMAND ||
                           estimate.next_limit == BOUND_TIMER);
    estimate.latency =
        waits_for_work && before_ns > 0
            ? before_ns / fmax(totals->busy_changed_ns, before_ns / MOST_LATENCY_GAIN)
            : NAN;
    return estimate;
}

static struct script *script_at(struct replayer *replayer, size_t index)
{
    struct script *script = script_store_take(&replayer->scripts, index);
    if (!script->graph)
        script_build(script, replayer->graph, &replayer->cpus, replayer->log,
                     &replayer->log->excerpts.items[index]);
    return script;
}

struct estimate replayer_estimate(struct replayer *replayer, const struct scenario *scenario)
{
    struct scenario unchanged;
    scenario_init(&unchanged, replayer->graph);
    struct totals totals = {.is_too_costly = replayer->is_too_costly};
    for (size_t i = 0; i < replayer->log->excerpts.count && !totals.is_too_costly; i++) {
        struct script *script = script_at(replayer, i);
        struct goal goal;
        goal_find(&goal, script, scenario);
        totals.is_too_costly = goal.count && !script_fit_shares(script, &unchanged);
        if (goal.count && !totals.is_too_costly)
            add_script(&totals, script, &unchanged, scenario, &goal);
        free(goal.last);
    }
    scenario_free(&unchanged);
    struct estimate estimate = conclude(&totals, scenario);
    replayer->is_too_costly = totals.is_too_costly;
    vec_free(&totals.path.serial_ns);
    return estimate;
}

void replayer_free(struct replayer *replayer)
{
    script_store_free(&replayer->scripts);
    vec_free(&replayer->cpus.list);
}
