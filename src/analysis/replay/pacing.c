/* The sleeps that no thread ends. One that lasts for a time moves with the thread's work. One that
 * lasts until a time, or until input comes from outside, does not, and a thread that gets there
 * sooner only waits longer. The trace tells which it is only by how regular they are. */
#include "analysis/replay/script.h"

/* Over this many periods, wake-ups drift four times as far as over one, unless a clock sets them.
 */
#define LAG 16
#define MOST_DRIFT 2

/* A thread's sleeps at one site. */
struct habit {
    const struct wait_site *site;
    index_list unwoken; /* those that no thread ended */
    int64_t unwoken_ns, timers, woken, awaited;
};

static int64_t end_of(const struct script *script, const struct habit *habit, size_t index)
{
    return script_action(script, habit->unwoken.items[index])->end_ns;
}

/* How far wake-ups that are `lag` apart stray from their mean distance. */
static double drift_ns(const struct script *script, const struct habit *habit, size_t lag)
{
    size_t count = habit->unwoken.count;
    int64_t usual_ns = (end_of(script, habit, count - 1) - end_of(script, habit, 0)) *
                       (int64_t)lag / (int64_t)(count - 1);
    int64_t sum_ns = 0;
    for (size_t i = lag; i < count; i++)
        sum_ns += llabs(end_of(script, habit, i) - end_of(script, habit, i - lag) - usual_ns);
    return ratio(sum_ns, (int64_t)(count - lag));
}

/* Whether most of them last as long as the one before, give or take so much. */
static bool are_alike(const struct script *script, const struct habit *habit, double within_ns)
{
    int64_t alike = 0;
    for (size_t i = 1; i < habit->unwoken.count; i++)
        alike +=
            (double)llabs(action_sleep_ns(script_action(script, habit->unwoken.items[i])) -
                          action_sleep_ns(script_action(script, habit->unwoken.items[i - 1]))) <
            within_ns;
    return ratio(alike, (int64_t)habit->unwoken.count) >= MOST;
}

static unsigned outlooks_of_timer(const struct script *script, const struct sequence *sequence,
                                  const struct habit *habit, int64_t woken)
{
    double step_ns = habit->unwoken.count >= 2 * (size_t)LAG ? drift_ns(script, habit, 1) : 0;
    double mean_ns = ratio(habit->unwoken_ns, (int64_t)habit->unwoken.count);
    bool keeps_time = step_ns > 1 && step_ns < A_PART * mean_ns &&
                      drift_ns(script, habit, LAG) < MOST_DRIFT * step_ns;
    if (step_ns > 1 && are_alike(script, habit, keeps_time ? A_LITTLE * step_ns : A_PART * mean_ns))
        return 0;
    if (keeps_time)
        return IN_ALL_OUTLOOKS;
    /* A thread that is handed a job for each sleep more likely sleeps as a part of that. */
    bool is_fed = habit->site->reason == REASON_TIMER && 2 * woken >= (int64_t)habit->unwoken.count;
    bool has_slack = ratio(habit->unwoken_ns, sequence->end_ns - sequence->start_ns) >= HALF;
    return IN_OUTLOOK(OUTLOOK_LOW) | (has_slack && !is_fed ? IN_OUTLOOK(OUTLOOK_LIKELY) : 0);
}

/* A peer on another host may ask again as soon as it has its answer, or by a clock of its own. */
static unsigned outlooks_of_input(const struct sequence *sequence, const struct habit *habit)
{
    const struct role *role = sequence->thread->role;
    bool is_server = role->program->listens || habit->site->reason == REASON_POLL;
    return IN_OUTLOOK(OUTLOOK_LOW) |
           (is_server && role->busy < MOST ? IN_OUTLOOK(OUTLOOK_LIKELY) : 0);
}

/* Its next act is to wake one that has waited meanwhile, in the middle of work. */
static bool is_awaited(const struct script *script, const struct action *sleep)
{
    const struct action *next = script_action(script, sleep->next);
    return next->kind == ACTION_WAKE && next->site && !site_is_home(next->site) &&
           next->site->purpose != FOR_CHILD &&
           script_action(script, next->other)->start_ns < sleep->end_ns;
}

/* It timed out, did nothing that shows, and slept there again: it was waiting for the same thing. A
 * wait for a lock may go on at another site, and take an inner lock on the way. */
static void join_retries(const struct script *script, const struct sequence *sequence)
{
    const struct action *next = NULL; /* a sleep with a waker, from which nothing parts this one */
    for (uint32_t index = sequence->last; index; index = script_action(script, index)->previous) {
        struct action *action = script_action(script, index);
        bool is_lock =
            next && action_has_reason(next, REASON_LOCK) && action_has_reason(action, REASON_LOCK);
        if (action->kind != ACTION_SLEEP) {
            next = is_lock ? next : NULL;
            continue;
        }
        if (next && action->ending == ENDED_BY_TIMER && action->site &&
            (is_lock || (action->site->reason != REASON_TIMER && next->site == action->site))) {
            action->other = next->other;
            action->times_out = true;
        }
        next = action->other ? action : NULL;
    }
}

static void judge(const struct script *script, const struct sequence *sequence,
                  const struct habit *habit, int64_t woken)
{
    int64_t count = (int64_t)habit->unwoken.count;
    if (!count || !site_is_home(habit->site) || 2 * habit->awaited >= count)
        return;
    bool is_timer = habit->site->purpose == FOR_PACE || 2 * habit->timers >= count;
    unsigned outlooks = ratio(count, count + habit->woken) < A_PART ? 0
                        : is_timer ? outlooks_of_timer(script, sequence, habit, woken)
                                   : outlooks_of_input(sequence, habit);
    vec_each (index, &habit->unwoken) {
        script_action(script, *index)->outlooks = (uint8_t)outlooks;
        script_action(script, *index)->is_paced = true;
    }
}

static void find_in(const struct script *script, const struct sequence *sequence)
{
    VEC(struct habit) habits = {0};
    struct map numbers = {0};
    int64_t woken = 0;
    sequence_each (sleep, script, sequence) {
        if (sleep->kind != ACTION_SLEEP || !sleep->site ||
            (sleep->ending == ENDED_BY_NOTHING && sleep->site->purpose != FOR_PACE))
            continue;
        size_t number = map_index(&numbers, (uintptr_t)sleep->site, habits.count);
        struct habit *habit = vec_at(&habits, number);
        habit->site = sleep->site;
        habit->woken += sleep->other != 0;
        woken += sleep->other && sleep->site->reason != REASON_LOCK;
        if (sleep->other)
            continue;
        vec_push(&habit->unwoken, (uint32_t)(sleep - script->actions.items));
        habit->unwoken_ns += action_sleep_ns(sleep);
        habit->timers += sleep->ending == ENDED_BY_TIMER;
        habit->awaited += is_awaited(script, sleep);
    }
    vec_each (habit, &habits) {
        judge(script, sequence, habit, woken);
        vec_free(&habit->unwoken);
    }
    vec_free(&habits);
    map_free(&numbers);
}

void script_find_pacing(struct script *script)
{
    vec_each (sequence, &script->sequences) {
        join_retries(script, sequence);
        if (sequence->thread)
            find_in(script, sequence);
    }
}
