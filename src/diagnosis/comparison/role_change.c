#include "diagnosis/comparison/role_change.h"

#include <math.h>

/* Of the normal distribution, for 99%. */
#define Z 2.58
/* A round whose cost has changed by more than this factor may be another amount of work. */
#define SAME_COST_WITHIN 1.5
/* "The same" needs a range no wider than this factor on either side. */
#define SURE_WITHIN 1.5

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
    return change_of(measure, per_second, pow(1 / (Z * (double)fewer_of(count)), 2));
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

static struct work_change whole_change(const struct role_work *role)
{
    return time_change(role, WORK_CPU_TIME,
                       (int64_t[]){role->sums[BEFORE].samples, role->sums[AFTER].samples});
}

static struct work_change code_change(const struct role_work *role)
{
    return time_change(role, WORK_OWN_CODE,
                       (int64_t[]){role->sums[BEFORE].own_samples, role->sums[AFTER].own_samples});
}

bool role_work_has_grown(const struct role_work *role)
{
    vec_each (function, &role->functions)
        if (time_change(role, WORK_OWN_CODE, function->samples).trend == TREND_UP)
            return true;
    return whole_change(role).trend == TREND_UP;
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
    return obstacle && obstacle->reason == REASON_IO &&
           fewer_of(obstacle->count) >= LEAST_REPEATS &&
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
    struct work_change code = code_change(role);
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
    return EXCESS(role, lower, free_ns) <= A_LITTLE * EXCESS(role, !lower, on_cpu_ns);
}

/* Whether a round takes the CPU time that it took. Batches save calls, so the time in its own code
 * must allow that too. */
static bool has_same_cost(const struct role_work *role, const struct work_change *rounds)
{
    return allows(rounds->factor, whole_change(role).factor.value, SAME_WITHIN) &&
           (!role->sums[BEFORE].own_samples ||
            allows(code_change(role).factor, rounds->factor.value, SAME_WITHIN));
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
    bool may_follow = false, falls_behind = false;
    vec_each (function, &role->functions) {
        struct work_change change = time_change(role, WORK_OWN_CODE, function->samples);
        bool is_main = fewer_of(function->samples) >= LEAST_SAMPLES;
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
           moves_with(*cpu, rounds) || moves_with(whole_change(role), rounds);
}

/* Whether it has lost its CPU time to a lock, other than one that counts its rounds. */
static bool has_met_lock(const struct role_work *role)
{
    const struct site_work *obstacle = find_obstacle(role, AFTER);
    return whole_change(role).trend == TREND_DOWN && obstacle && obstacle->reason == REASON_LOCK &&
           obstacle != role_work_habit(role);
}

static void name_role(struct work_change *change, const struct role_work *role)
{
    change->comm = role->first->comm;
    change->thread = role->first->thread == role->first->program ? NULL : role->first->thread;
}

static struct work_change rounds_change(const struct role_work *role, const struct work_change *cpu)
{
    const int64_t jobs[SIDES] = {role->sums[BEFORE].jobs, role->sums[AFTER].jobs};
    if (fewer_of(jobs) >= LEAST_ROUNDS)
        return count_change(role, WORK_JOBS, jobs);
    const struct site_work *habit = role_work_habit(role);
    if (!habit)
        return (struct work_change){0};
    struct work_change rounds = count_change(role, WORK_ROUNDS, habit->count);
    rounds.call = habit->call;
    rounds.function = habit->function;
    rounds.is_paced = habit->reason == REASON_TIMER && rounds.trend == TREND_SAME;
    /* A thread may take a lock again and again while the others sleep on. */
    bool hides_work = habit->reason == REASON_LOCK && rounds.trend == TREND_SAME && cpu->trend &&
                      !allows(rounds.factor, cpu->factor.value, SAME_COST_WITHIN);
    rounds.measure = hides_work ? WORK_NOT_SHOWN : rounds.measure;
    return rounds;
}

struct work_change role_work_change(const struct role_work *role)
{
    struct work_change change = cpu_change(role), rounds = rounds_change(role, &change);
    if (!rounds.trend) {
        change.is_always_busy = change.trend == TREND_SAME;
        if (!change.is_always_busy && !was_kept_from_work(role, change.trend))
            change.trend = TREND_UNSURE;
    } else if (rounds.measure && follows_work(role, &rounds, &change)) {
        change = rounds;
        change.may_be_batches =
            rounds.trend == TREND_DOWN && !has_same_cost(role, &rounds) && !has_met_lock(role);
    } else if (rounds.trend == TREND_UP && change.trend == TREND_UP) {
        /* Its rounds have become cheaper or dearer, so only the lesser growth is sure. */
        change = rounds.factor.value < change.factor.value ? rounds : change;
        change.factor.high = INFINITY;
    } else if (rounds.trend == TREND_DOWN && change.trend == TREND_DOWN) {
        change = rounds;
        change.may_be_batches = true;
    } else {
        change.trend = TREND_UNSURE;
    }
    change.rounds_trend = rounds.trend;
    name_role(&change, role);
    return change;
}

static bool is_busy(const struct role_sums *sums)
{
    int64_t runnable_ns = sums->on_cpu_ns + sums->denied_ns;
    return ratio(runnable_ns, runnable_ns + sums->held_ns + sums->free_ns) >= MOST;
}

/* A barrier may look like a lock. Unlike a queue's own lock it is waited for at length, and unlike
 * a lock that is taken now and then, for a peer that never rests. */
static int64_t count_turns(const struct role_work *role, const struct role_work *waker,
                           enum side side)
{
    int64_t count = 0;
    vec_each (site, &role->sites)
        if (site->waker[side] == waker &&
            (!reason_is_harmful(site->reason) ||
             (role_work_is_usual(role, site, side) && is_busy(&waker->sums[side]))))
            count += site->count[side];
    return count;
}

/* How often a turn takes a wait depends on the CPUs and on what is queued, so the count holds only
 * if it costs `role` what it did. */
struct work_change role_work_turns(const struct role_work *role, const struct role_work *peer)
{
    int64_t count[SIDES];
    for (enum side side = 0; side < SIDES; side++)
        count[side] = count_turns(role, peer, side) + count_turns(peer, role, side);
    if (fewer_of(count) < LEAST_ROUNDS)
        return (struct work_change){0};
    struct work_change turns = count_change(role, WORK_ROUNDS, count);
    turns.trend = has_same_cost(role, &turns) ? turns.trend : TREND_UNSURE;
    turns.peer = peer->first->thread;
    name_role(&turns, role);
    return turns;
}
