#include "diagnosis/comparison/role_work.h"

#include <math.h>

/* Of the normal distribution, for 99%. */
#define Z 2.58
/* Fewer on a side say little of a rate. */
#define LEAST_ROUNDS 20
/* A round whose cost has changed by more than this factor may be another amount of work. */
#define SAME_COST_WITHIN 1.5
/* "The same" needs a range no wider than this factor on either side. */
#define SURE_WITHIN 1.5

void role_work_add(struct role_work *role, enum side side, const struct thread_work *thread)
{
    struct role_sums *sums = &role->sums[side];
    role->in_scope |= thread->in_scope;
    sums->threads++;
    sums->jobs += thread->jobs;
    sums->on_cpu_ns += thread->on_cpu_ns;
    sums->denied_ns += thread->denied_ns;
    sums->held_ns += thread->held_ns;
    sums->free_ns += thread->free_ns;
    sums->samples += thread->samples;
    sums->wasted_samples += thread->wasted_samples;
    vec_each (own, &thread->own) {
        size_t index =
            map_index(&role->function_numbers, (uintptr_t)own->function, role->functions.count);
        vec_at(&role->functions, index)->samples[side] += own->count;
        sums->own_samples += own->count;
    }
    vec_each (rounds, &thread->rounds) {
        uint64_t key = map_pair((uintptr_t)rounds->call, (uintptr_t)rounds->function);
        size_t index = map_index(&role->site_numbers, key, role->sites.count);
        struct site_work *site = vec_at(&role->sites, index);
        if (rounds->count > site->count[side])
            site->waker[side] = rounds->waker;
        site->reason = reason_is_harmful(site->reason) ? site->reason : rounds->reason;
        site->call = rounds->call;
        site->function = rounds->function;
        site->count[side] += rounds->count;
        site->ns[side] += rounds->ns;
    }
}

void role_work_free(struct role_work *role)
{
    vec_free(&role->functions);
    vec_free(&role->sites);
    map_free(&role->function_numbers);
    map_free(&role->site_numbers);
}

static int64_t fewer(const int64_t count[SIDES])
{
    return min64(count[BEFORE], count[AFTER]);
}

/* A role that hardly waits finds its next work ready, and then its waits count no rounds. Nor
 * do those for a lock or a file, which are what a fix takes away. */
const struct site_work *role_work_habit(const struct role_work *role)
{
    const struct site_work *habit = NULL;
    vec_each (site, &role->sites) {
        bool is_habit = !reason_is_harmful(site->reason) &&
                        fewer(site->count) >= (habit ? fewer(habit->count) + 1 : LEAST_ROUNDS);
        for (enum side side = 0; side < SIDES; side++)
            is_habit &=
                ratio(site->ns[side], site->ns[side] + role->sums[side].on_cpu_ns) >= A_PART;
        habit = is_habit ? site : habit;
    }
    return habit;
}

/* `variance` is that of its logarithm. */
static struct work_change change_of(enum work_measure measure, const double per_second[SIDES],
                                    double variance)
{
    double value = per_second[AFTER] / per_second[BEFORE], spread = exp(Z * sqrt(variance));
    struct work_change change = {measure,
                                 work_trend(value),
                                 {value, value / spread, value * spread},
                                 {per_second[BEFORE], per_second[AFTER]}};
    bool is_sure = change.trend == TREND_SAME ? spread <= SURE_WITHIN
                                              : change.factor.low > 1 || change.factor.high < 1;
    change.trend = is_sure && isfinite(value) && value > 0 ? change.trend : TREND_UNSURE;
    return change;
}

static bool allows(struct factor factor, double value, double within)
{
    return factor.low <= value * within && value <= factor.high * within;
}

/* Rounds are no random events: only the ones at the two edges are in doubt. */
static struct work_change count_change(const struct role_work *role, enum work_measure measure,
                                       const int64_t count[SIDES])
{
    double per_second[SIDES];
    for (enum side side = 0; side < SIDES; side++)
        per_second[side] = (double)count[side] / role->sums[side].seconds;
    return change_of(measure, per_second, pow(1 / (Z * (double)fewer(count)), 2));
}

/* Of the time on a CPU, the part that these samples stand for. Half a sample is added, so that
 * none at all has a ratio. */
static struct work_change time_change(const struct role_work *role, enum work_measure measure,
                                      const int64_t samples[SIDES])
{
    double per_second[SIDES], variance = 0;
    for (enum side side = 0; side < SIDES; side++) {
        const struct role_sums *sums = &role->sums[side];
        double count = (double)samples[side] + HALF, share = count / ((double)sums->samples + HALF);
        per_second[side] = share * ratio(sums->on_cpu_ns, SECOND) / sums->seconds;
        variance += (1 - share) / count;
    }
    return change_of(measure, per_second, variance);
}

/* How much more of each second the role spent so on one side than on the other. */
#define EXCESS(role, side, member) \
    ((double)(role)->sums[side].member / (role)->sums[side].seconds - \
     (double)(role)->sums[!(side)].member / (role)->sums[!(side)].seconds)

/* The site that has most of the CPU time which the role lacks on the `lower` side; or NULL. */
static const struct site_work *find_obstacle(const struct role_work *role, enum side lower)
{
    const struct site_work *obstacle = NULL;
    double most = A_PART * EXCESS(role, !lower, on_cpu_ns);
    vec_each (site, &role->sites) {
        double excess = (double)site->ns[lower] / role->sums[lower].seconds -
                        (double)site->ns[!lower] / role->sums[!lower].seconds;
        if (reason_is_harmful(site->reason) && excess > most) {
            obstacle = site;
            most = excess;
        }
    }
    return obstacle;
}

/* Fewer flushes beside more CPU time may be larger batches, or else slower code between them. */
static bool has_other_batches(const struct role_work *role, const struct site_work *obstacle,
                              enum trend trend)
{
    return obstacle && obstacle->reason == REASON_IO && fewer(obstacle->count) >= LEAST_REPEATS &&
           count_change(role, WORK_ROUNDS, obstacle->count).trend != trend;
}

/* If some of its functions grew and others did not, its code has changed, and either kind may be
 * the one that still follows the work. With `has_moved`, one that has all but gone is no such sign.
 */
static bool has_same_mix(const struct role_work *role, const struct work_change *own,
                         bool has_moved)
{
    int64_t strays[SIDES] = {0};
    vec_each (function, &role->functions) {
        struct work_change change = time_change(role, WORK_OWN_CODE, function->samples);
        if (allows(change.factor, own->factor.value, SAME_WITHIN) || change.trend == own->trend ||
            (has_moved && change.factor.value < A_LITTLE))
            continue;
        for (enum side side = 0; side < SIDES; side++)
            strays[side] += function->samples[side];
    }
    return fmax(ratio(strays[BEFORE], role->sums[BEFORE].own_samples),
                ratio(strays[AFTER], role->sums[AFTER].own_samples)) <
           (own->trend == TREND_SAME ? A_LITTLE : A_PART);
}

/* Its time in its own code, or all but its waste where that is as good and has no sampling error.
 * Own code that only traded time with system calls may be the faster or the slower for it. */
static struct work_change cpu_change(const struct role_work *role)
{
    int64_t useful[SIDES], own[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        useful[side] = role->sums[side].samples - role->sums[side].wasted_samples;
        own[side] = role->sums[side].own_samples;
    }
    struct work_change all = time_change(role, WORK_CPU_TIME, useful);
    struct work_change code = time_change(role, WORK_OWN_CODE, own);
    enum side lower = all.factor.value < 1 ? AFTER : BEFORE;
    const struct site_work *obstacle = all.trend == TREND_SAME ? NULL : find_obstacle(role, lower);
    bool was_denied = all.trend != TREND_SAME &&
                      EXCESS(role, lower, denied_ns) >= HALF * EXCESS(role, !lower, on_cpu_ns);
    bool was_freed = obstacle && all.trend == TREND_UP;
    bool has_code = max64(own[BEFORE], own[AFTER]) >= LEAST_SAMPLES;
    bool agrees = !has_code || allows(code.factor, all.factor.value, 1);
    /* Work that is taken out of a lock often gets a function of its own. */
    if (!has_same_mix(role, &code, was_freed && obstacle->reason == REASON_LOCK) ||
        has_other_batches(role, obstacle, all.trend))
        return (struct work_change){0};
    if (was_denied && agrees)
        return all;
    if (has_code && code.trend == all.trend && (agrees || obstacle))
        return code;
    /* The calls that went took CPU time too, so the rest has grown by more than the whole. */
    all.factor.high = INFINITY;
    return was_freed && agrees ? all : (struct work_change){0};
}

/* Less CPU time is less work only if something kept the role from it. If it waited for work or
 * for a peer instead, it may as well have been quicker. */
static bool was_kept_from_work(const struct role_work *role, enum trend trend)
{
    enum side lower = trend == TREND_DOWN ? AFTER : BEFORE;
    double kept = EXCESS(role, lower, denied_ns) + EXCESS(role, lower, held_ns);
    return EXCESS(role, lower, free_ns) <= fmax(kept, A_LITTLE * EXCESS(role, !lower, on_cpu_ns));
}

static bool moves_with(struct work_change change, const struct work_change *rounds)
{
    return change.trend == rounds->trend &&
           allows(rounds->factor, change.factor.value, SAME_COST_WITHIN);
}

/* Rounds that keep their pace are the same work, whatever they cost. Otherwise they may have been
 * batched or split, unless its CPU time has kept step with them, or a main function's has. */
static bool follows_work(const struct role_work *role, const struct work_change *rounds,
                         const struct work_change *cpu)
{
    const int64_t samples[SIDES] = {role->sums[BEFORE].samples, role->sums[AFTER].samples};
    bool may_follow = false, falls_behind = false;
    vec_each (function, &role->functions) {
        struct work_change change = time_change(role, WORK_OWN_CODE, function->samples);
        bool is_main = fewer(function->samples) >= LEAST_SAMPLES;
        if (is_main && moves_with(change, rounds))
            return true;
        bool is_allowed = allows(change.factor, rounds->factor.value, 1);
        bool is_same_way = (change.factor.value > 1) == (rounds->factor.value > 1);
        may_follow |= is_main && is_allowed && is_same_way;
        falls_behind |= !is_allowed && !is_same_way && change.trend != TREND_UNSURE &&
                        change.trend != TREND_SAME;
    }
    /* Few samples prove little of one function, but with another that went the other way they tell
     * of changed code, and not of changed rounds. */
    return rounds->trend == TREND_SAME || (may_follow && falls_behind) ||
           moves_with(*cpu, rounds) ||
           moves_with(time_change(role, WORK_CPU_TIME, samples), rounds);
}

struct work_change role_work_change(const struct role_work *role)
{
    const int64_t jobs[SIDES] = {role->sums[BEFORE].jobs, role->sums[AFTER].jobs};
    const struct site_work *habit = role_work_habit(role);
    struct work_change change = cpu_change(role), rounds = {0};
    if (fewer(jobs) >= LEAST_ROUNDS) {
        rounds = count_change(role, WORK_JOBS, jobs);
    } else if (habit) {
        rounds = count_change(role, WORK_ROUNDS, habit->count);
        rounds.call = habit->call;
        rounds.function = habit->function;
    }
    if (rounds.trend && follows_work(role, &rounds, &change))
        change = rounds;
    else if (rounds.trend ? rounds.trend != change.trend
                          : change.trend != TREND_SAME && !was_kept_from_work(role, change.trend))
        change.trend = TREND_UNSURE;
    change.comm = role->first->comm;
    change.thread = role->first->thread == role->first->program ? NULL : role->first->thread;
    change.is_always_busy = change.trend == TREND_SAME && !rounds.trend;
    return change;
}
