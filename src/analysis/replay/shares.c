/* The model shares the CPUs out by nice values. The scheduler also goes by cgroups, favours threads
 * that have slept, and leaves some alone on a CPU. So each thread's weight is corrected until it
 * waits about as long in a replay as it did in the trace. */
#include "analysis/replay/replay.h"
#include "base/memory.h"

#define MOST_ROUNDS 3
/* Of the excerpt, in one thread's waits. */
#define TOLERANCE 0.02
/* In steps of nice, in one round. */
#define MOST_CORRECTION 8

struct queueing {
    double run_ns, traced_ns, replayed_ns;
};

/* `replay` may be NULL. */
static struct queueing queueing_of(const struct script *script, const struct sequence *sequence,
                                   const struct replay *replay)
{
    struct queueing sum = {0};
    if (sequence->loop || sequence->quota)
        return sum;
    sequence_each (action, script, sequence) {
        const struct action *last = script_action(script, action->previous);
        int64_t own_ns = action->run_ns + action->stall_ns;
        sum.run_ns += (double)action->run_ns;
        if (!action->previous)
            continue;
        sum.traced_ns += (double)(action->start_ns - last->end_ns - last->latency_ns - own_ns);
        if (replay)
            sum.replayed_ns += replay->progress[action - script->actions.items].reached_ns -
                               replay->progress[action->previous].passed_ns - (double)own_ns;
    }
    return sum;
}

/* Returns whether any weight has changed. */
static bool correct(struct script *script, const struct replay *replay)
{
    double tolerance_ns = TOLERANCE * (double)script->length_ns;
    bool has_changed = false;
    vec_each (sequence, &script->sequences) {
        struct queueing sum = queueing_of(script, sequence, replay);
        if (fabs(sum.replayed_ns - sum.traced_ns) < tolerance_ns)
            continue;
        double floor_ns = TOLERANCE * sum.run_ns + 1;
        double steps =
            log((fmax(0, sum.replayed_ns) + floor_ns) / (fmax(0, sum.traced_ns) + floor_ns)) /
            log(NICE_STEP);
        /* The others move the other way, which does the rest. */
        int correction = (int)round(fmax(-MOST_CORRECTION, fmin(MOST_CORRECTION, MOST * steps)));
        sequence->favour += correction;
        has_changed |= correction != 0;
    }
    return has_changed;
}

bool script_fit_shares(struct script *script, const struct scenario *unchanged)
{
    if (script->has_shares)
        return true;
    script->has_shares = true;
    AUTO_FREE uint32_t *last = memory_zeroed(script->sequences.count, sizeof(uint32_t));
    struct goal goal = {last, script->sequences.count};
    bool is_off = false;
    for (size_t i = 0; i < script->sequences.count; i++) {
        last[i] = script->sequences.items[i].last;
        is_off |= queueing_of(script, &script->sequences.items[i], NULL).traced_ns >=
                  TOLERANCE * (double)script->length_ns;
    }
    for (int rounds = 0; is_off && rounds < MOST_ROUNDS; rounds++) {
        struct replay replay = {script, unchanged, &goal, &(struct run_times){0}, OUTLOOK_LIKELY};
        replay_run(&replay);
        is_off = replay.last && correct(script, &replay);
        replay_free(&replay);
        if (replay.is_too_costly)
            return false;
    }
    return true;
}
