/* Walks back from the end of a replay, through whatever each action last waited for. */
#include "analysis/replay/replay.h"

struct walk {
    struct critical_path *path;
    double weight;
    double locked_ns; /* from then on, a thread further along the path waited for a lock */
};

/* While a thread waits for a lock, the holder's runs and sleeps count as the lock's time. Not so
 * its wait for a disk, which would be there without the lock. */
static void add(struct walk *walk, enum bound bound, double from_ns, double to_ns)
{
    bool is_locks = bound == BOUND_SERIAL || bound == BOUND_TIMER || bound == BOUND_PEER;
    double held_ns = is_locks ? fmax(0, to_ns - fmax(from_ns, walk->locked_ns)) : 0;
    walk->path->ns[BOUND_LOCK] += walk->weight * held_ns;
    walk->path->ns[bound] += walk->weight * (to_ns - from_ns - held_ns);
}

static enum bound bound_of_sleep(const struct action *sleep, enum outlook outlook)
{
    if (!sleep->site)
        return BOUND_UNKNOWN;
    if (sleep->outlooks & IN_OUTLOOK(outlook))
        return BOUND_DEMAND;
    if (sleep->site->reason == REASON_TIMER || sleep->site->purpose == FOR_PACE)
        return BOUND_TIMER;
    enum bound bound = bound_of_reason(sleep->site->reason);
    /* An event loop that waits for its next timer waits for nobody. */
    return bound == BOUND_PEER && sleep->is_paced && sleep->ending == ENDED_BY_TIMER ? BOUND_TIMER
                                                                                     : bound;
}

/* Returns the action before it, whose wait it goes on with; or 0. */
static uint32_t add_run(struct walk *walk, const struct replay *replay, uint32_t index)
{
    const struct action *action = script_action(replay->script, index);
    const struct sequence *sequence = script_sequence_of(replay->script, index);
    double start_ns = action->previous ? replay->progress[action->previous].passed_ns : 0;
    double end_ns = replay->progress[index].reached_ns;
    add(walk, BOUND_SERIAL, start_ns, end_ns);
    if (sequence->thread) {
        ptrdiff_t first = sequence->thread->role->threads.items[0] -
                          replay->script->graph->activity->threads.items;
        *vec_at(&walk->path->serial_ns, first) += walk->weight * (end_ns - start_ns);
    }
    return action->previous;
}

void critical_path_add(struct critical_path *path, const struct replay *replay, double weight)
{
    const struct script *script = replay->script;
    enum bound full = cpu_model_bound(&replay->model, script_action(script, replay->last)->sequence,
                                      replay->now_ns);
    if (full != BOUND_UNKNOWN) {
        path->ns[full] += weight * replay->now_ns;
        return;
    }
    struct walk walk = {path, weight, INFINITY};
    for (uint32_t index = add_run(&walk, replay, replay->last); index;) {
        const struct action *action = script_action(script, index);
        const struct progress *progress = &replay->progress[index];
        if (progress->cause && action_has_reason(action, REASON_LOCK))
            walk.locked_ns = fmin(walk.locked_ns, progress->reached_ns);
        if (progress->cause)
            add(&walk, BOUND_SERIAL, replay->progress[progress->cause].reached_ns,
                progress->passed_ns);
        else if (action->kind == ACTION_SLEEP)
            add(&walk, bound_of_sleep(action, replay->outlook), progress->reached_ns,
                progress->passed_ns);
        index = add_run(&walk, replay, progress->cause ? progress->cause : index);
    }
}
