#include "analysis/replay/goal.h"

#include <math.h>

#include "base/memory.h"

/* A role in one excerpt. */
struct role_sum {
    const struct role *role;
    int64_t run_ns, most_run_ns, most_work_ns; /* of all its sequences, and of one */
    int64_t life_ns, paced_ns, own_ns; /* of those that take part, without waits for locks */
    int64_t start_ns, end_ns, delays, exchanges;
    int64_t sleeps, fed; /* those that a thread that counts ended, without waiting for an answer */
    int64_t first_fed_ns, last_fed_ns;
    bool is_target, is_culprit, counts;
};

struct finder {
    const struct script *script;
    const struct scenario *scenario;
    VEC(struct role_sum) roles;
    uint32_t *role_numbers; /* by sequence */
    int64_t most_lock_ns;   /* of the sequences that share the work */
};

static struct role_sum *role_of(const struct finder *finder, size_t sequence)
{
    return finder->script->sequences.items[sequence].thread
               ? &finder->roles.items[finder->role_numbers[sequence]]
               : NULL;
}

/* A pool's idle threads, or one that answers a health check, would set the pace of the busy ones.
 */
static bool takes_part(const struct role_sum *sum, const struct sequence *sequence)
{
    return sequence->run_ns &&
           (sum->role->are_jobs || ratio(sequence->run_ns, sum->most_run_ns) >= A_LITTLE);
}

/* It has the lock while it waits for a slow client of its own, and its peers queue meanwhile. */
static bool holds_at_home(const struct finder *finder, const struct sequence *sequence)
{
    return scenario_thread(finder->scenario, sequence->thread)->shares_work &&
           ratio(min64(finder->most_lock_ns, sequence->home_ns), finder->script->length_ns) >=
               HALF &&
           ratio(sequence->lock_ns, finder->most_lock_ns) < A_PART;
}

static void sum_roles(struct finder *finder)
{
    const struct script *script = finder->script;
    struct map numbers = {0};
    vec_each (sequence, &script->sequences)
        if (scenario_change_of(finder->scenario, sequence->thread)->shares_work)
            finder->most_lock_ns = max64(finder->most_lock_ns, sequence->lock_ns);
    for (size_t i = 0; i < script->sequences.count; i++) {
        const struct sequence *sequence = &script->sequences.items[i];
        if (!sequence->thread)
            continue;
        const struct thread_change *change = scenario_thread(finder->scenario, sequence->thread);
        finder->role_numbers[i] =
            (uint32_t)map_index(&numbers, (uintptr_t)sequence->thread->role, finder->roles.count);
        struct role_sum *sum = vec_at(&finder->roles, finder->role_numbers[i]);
        sum->role = sequence->thread->role;
        sum->run_ns += sequence->run_ns;
        sum->most_run_ns = max64(sum->most_run_ns, sequence->run_ns);
        sum->most_work_ns = max64(sum->most_work_ns, sequence->run_ns + sequence->own_ns);
        sum->is_target |= change->is_target && !holds_at_home(finder, sequence);
        sum->is_culprit |= change->is_culprit || holds_at_home(finder, sequence);
    }
    for (size_t i = 0; i < script->sequences.count; i++) {
        const struct sequence *sequence = &script->sequences.items[i];
        struct role_sum *sum = role_of(finder, i);
        if (!sum || !takes_part(sum, sequence))
            continue;
        int64_t start_ns = script_action(script, sequence->first)->start_ns;
        sum->start_ns = sum->life_ns ? min64(sum->start_ns, start_ns) : start_ns;
        sum->end_ns = max64(sum->end_ns, sequence->end_ns);
        sum->life_ns += sequence->end_ns - sequence->start_ns - sequence->lock_ns;
        sum->paced_ns += sequence->paced_ns;
        sum->own_ns += sequence->own_ns;
        sum->delays += sequence->delays;
        sum->exchanges += sequence->exchanges;
    }
    map_free(&numbers);
}

static bool is_paced(const struct role_sum *sum)
{
    return ratio(sum->paced_ns, sum->life_ns) >= A_PART;
}

static const struct program *parent_of(const struct graph *graph, const struct program *program)
{
    const struct thread_activity *parent = graph_thread_by_id(graph, program->first->process.ppid);
    return parent && parent->in_scope && parent->role->program->is_batch ? parent->role->program
                                                                         : NULL;
}

/* Another part of the target's program, or another step of the script that runs it. */
static bool is_related(const struct finder *finder, const struct role_sum *sum,
                       const struct role_sum *target)
{
    const struct graph *graph = finder->script->graph;
    const struct program *own = sum->role->program, *other = target->role->program;
    const struct program *parent = parent_of(graph, own), *others = parent_of(graph, other);
    int64_t beside_ns = min64(sum->end_ns, target->end_ns) - max64(sum->start_ns, target->start_ns);
    return own == other || ((parent == other || own == others || (parent && parent == others)) &&
                            (finder->scenario->counts_siblings ||
                             ratio(beside_ns, sum->end_ns - sum->start_ns) < HALF));
}

/* As a logger does: it mostly waits for a device, and nobody waits for it or hands it work. */
static bool works_aside(const struct role_sum *sum)
{
    return sum->own_ns - sum->paced_ns > sum->run_ns && sum->role->count == 1 &&
           ratio(sum->exchanges, sum->delays) < A_LITTLE;
}

/* It has work of its own that must be done too. */
static bool does_a_part(const struct role_sum *sum, const struct role_sum *target,
                        int64_t targets_ns)
{
    double least = is_paced(sum)      ? (works_aside(target) ? A_PART : INFINITY)
                   : works_aside(sum) ? 1
                                      : A_LITTLE;
    return !sum->role->is_background && !sum->role->is_collector &&
           ratio(sum->run_ns, targets_ns) >= least;
}

/* One that has next to none, such as a parent that joins the others, only follows them. */
static bool has_work(const struct finder *finder, const struct role_sum *sum)
{
    return ratio(max64(sum->most_work_ns, sum->run_ns), finder->script->length_ns) >=
           A_LITTLE * A_LITTLE;
}

static void choose_roles(struct finder *finder)
{
    int64_t targets_ns = 0, unpaced_ns = 0, largest_ns = 0;
    vec_each (sum, &finder->roles) {
        targets_ns += sum->is_target ? sum->run_ns : 0;
        largest_ns = max64(largest_ns, sum->is_target ? sum->run_ns : 0);
        unpaced_ns += sum->is_target && !is_paced(sum) ? sum->run_ns : 0;
    }
    bool are_paced = ratio(unpaced_ns, targets_ns) < A_LITTLE;
    /* On a large machine there may be many targets, and all small. */
    double least_ns = fmin(A_LITTLE * (double)targets_ns, (double)largest_ns) / 2;
    vec_each (target, &finder->roles) {
        if (!target->is_target || !target->run_ns)
            continue;
        target->counts = (are_paced || !is_paced(target)) &&
                         (double)(target->run_ns + target->own_ns) >= least_ns;
        vec_each (sum, &finder->roles)
            if (!sum->is_target && !sum->counts &&
                (!sum->is_culprit || (are_paced && sum->run_ns > max64(targets_ns, sum->own_ns))))
                sum->counts = has_work(finder, sum) && does_a_part(sum, target, targets_ns) &&
                              is_related(finder, sum, target);
    }
}

static bool brings_work(const struct role *role, const struct action *sleep)
{
    return sleep->site && !sleep->is_call && !sleep->times_out &&
           sleep->site->purpose != FOR_CHILD &&
           (role->are_jobs || !place_call_is(sleep->site->place, "birth"));
}

/* A stage that the others hand work to, or make room for, must keep up with them. A helper with
 * little to do could not fall behind, and may follow a clock too. Waits that all come at once, as
 * for each new thread to say that it runs, are no flow of work. */
static bool add_fed_roles(struct finder *finder)
{
    const struct script *script = finder->script;
    vec_each (sum, &finder->roles)
        sum->sleeps = sum->fed = sum->last_fed_ns = 0;
    for (size_t i = 0; i < script->sequences.count; i++) {
        struct role_sum *sum = role_of(finder, i);
        if (!sum || sum->counts || sum->is_culprit || sum->role->is_collector ||
            sum->role->threads.items[0]->kernel ||
            (is_paced(sum) && !sum->role->program->in_scope) ||
            ratio(sum->most_work_ns, script->length_ns) < A_LITTLE)
            continue;
        sequence_each (sleep, script, &script->sequences.items[i]) {
            if (sleep->kind != ACTION_SLEEP || action_has_reason(sleep, REASON_LOCK))
                continue;
            const struct role_sum *waker =
                sleep->other ? role_of(finder, script_action(script, sleep->other)->sequence)
                             : NULL;
            sum->sleeps += !action_is_own_delay(sleep);
            if (!waker || !waker->counts || !brings_work(sum->role, sleep))
                continue;
            sum->first_fed_ns =
                sum->fed++ ? min64(sum->first_fed_ns, sleep->start_ns) : sleep->start_ns;
            sum->last_fed_ns = max64(sum->last_fed_ns, sleep->end_ns);
        }
    }
    bool has_added = false;
    vec_each (sum, &finder->roles) {
        bool is_fed =
            sum->fed >= LEAST_REPEATS && ratio(sum->fed, sum->sleeps) >= HALF &&
            ratio(sum->last_fed_ns - sum->first_fed_ns, sum->end_ns - sum->start_ns) >= A_LITTLE;
        sum->counts |= is_fed;
        has_added |= is_fed;
    }
    return has_added;
}

/* No work came, so what follows is none either. A process that exits ends its idle threads' waits,
 * and the last of them frees its memory. */
static bool is_idle_to_the_end(const struct script *script, const struct action *sleep)
{
    return action_is_at_home(sleep) && !sleep->other && sleep->ending == ENDED_BY_NOTHING &&
           !action_is_own_delay(sleep) && ratio(action_sleep_ns(sleep), script->length_ns) >= HALF;
}

/* It may end with a long wait, such as for the word to stop, and next to no work. */
static uint32_t last_of(const struct script *script, const struct sequence *sequence)
{
    uint32_t last = sequence->last;
    int64_t work_ns = 0;
    double best = 0;
    for (uint32_t index = last; index; index = script_action(script, index)->previous) {
        const struct action *action = script_action(script, index);
        work_ns = is_idle_to_the_end(script, action) ? 0 : work_ns;
        work_ns += action_is_own_delay(action) ? action_sleep_ns(action) : 0;
        double score = ratio(sequence->end_ns - action->start_ns, script->length_ns) -
                       ratio(work_ns, sequence->run_ns + sequence->own_ns) / A_LITTLE;
        if (action->kind == ACTION_SLEEP && !action_is_own_delay(action) && score > best) {
            best = score;
            last = index;
        }
        work_ns += action->run_ns;
    }
    return last;
}

void goal_find(struct goal *goal, const struct script *script, const struct scenario *scenario)
{
    AUTO_FREE uint32_t *role_numbers = memory_zeroed(script->sequences.count, sizeof(uint32_t));
    struct finder finder = {script, scenario, .role_numbers = role_numbers};
    *goal = (struct goal){memory_zeroed(script->sequences.count, sizeof(uint32_t))};
    sum_roles(&finder);
    choose_roles(&finder);
    for (int links = 0; links < CHAIN_MOST_LINKS && add_fed_roles(&finder); links++)
        continue;
    for (size_t i = 0; i < script->sequences.count; i++) {
        const struct sequence *sequence = &script->sequences.items[i];
        const struct role_sum *sum = role_of(&finder, i);
        if (!sum || !sum->counts || !takes_part(sum, sequence) || holds_at_home(&finder, sequence))
            continue;
        goal->last[i] = last_of(script, sequence);
        goal->count++;
        goal->trace_ns = max64(goal->trace_ns, script_action(script, goal->last[i])->start_ns);
    }
    vec_free(&finder.roles);
}
