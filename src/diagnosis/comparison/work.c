#include "diagnosis/comparison/work.h"

#include <math.h>

#include "diagnosis/comparison/role_change.h"

struct comparer {
    VEC(struct role_work) roles;
    int64_t on_cpu_ns[SIDES]; /* of the scope's roles that both sides have */
};

typedef VEC(struct work_change) vote_list;

enum trend work_trend(double factor)
{
    return factor >= SAME_WITHIN ? TREND_UP : factor * SAME_WITHIN <= 1 ? TREND_DOWN : TREND_SAME;
}

static size_t role_number(struct comparer *comparer, struct map *numbers,
                          const struct thread_work *thread, const struct names *names)
{
    const char *program = names_shared(names, thread->program);
    uint64_t key =
        map_pair(map_pair((uintptr_t)program, (uintptr_t)names_shared(names, thread->thread)),
                 map_pair((uintptr_t)names_shared(names, thread->entry), thread->in_scope));
    size_t number = map_index(numbers, key, comparer->roles.count);
    vec_at(&comparer->roles, number)->program = program;
    return number;
}

/* The roles point to each other, so all are made first. */
static void add_threads(struct comparer *comparer, const struct work_side *const sides[SIDES],
                        const struct names *names)
{
    struct map numbers = {0};
    for (enum side side = 0; side < SIDES; side++)
        vec_each (thread, &sides[side]->threads)
            role_number(comparer, &numbers, thread, names);
    for (enum side side = 0; side < SIDES; side++) {
        const thread_work_list *threads = &sides[side]->threads;
        VEC(struct role_work *) roles = {0};
        vec_each (thread, threads)
            vec_push(&roles,
                     &comparer->roles.items[role_number(comparer, &numbers, thread, names)]);
        for (size_t i = 0; i < roles.count; i++) {
            struct role_work *role = roles.items[i];
            role->first = role->sums[side].threads ? role->first : &threads->items[i];
            role_work_add(role, side, &threads->items[i], roles.items);
        }
        vec_free(&roles);
        vec_each (role, &comparer->roles)
            role->sums[side].seconds = ratio(sides[side]->length_ns, SECOND);
    }
    map_free(&numbers);
}

static bool is_on_both_sides(const struct role_work *role)
{
    return role->sums[BEFORE].on_cpu_ns && role->sums[AFTER].on_cpu_ns;
}

static void sum_cpu_time(struct comparer *comparer)
{
    vec_each (role, &comparer->roles)
        for (enum side side = 0; side < SIDES; side++)
            if (role->in_scope && is_on_both_sides(role))
                comparer->on_cpu_ns[side] += role->sums[side].on_cpu_ns;
}

static double largest_share(const struct comparer *comparer, const struct role_work *role)
{
    return fmax(ratio(role->sums[BEFORE].on_cpu_ns, comparer->on_cpu_ns[BEFORE]),
                ratio(role->sums[AFTER].on_cpu_ns, comparer->on_cpu_ns[AFTER]));
}

static bool is_main(const struct comparer *comparer, const struct role_work *role)
{
    return role->in_scope && is_on_both_sides(role) && largest_share(comparer, role) >= A_LITTLE;
}

/* As a pipeline's last stage, or the client of a server. */
static bool is_fed_by_main(const struct comparer *comparer, const struct role_work *role)
{
    const struct site_work *habit = role->first->is_servant ? NULL : role_work_habit(role);
    for (enum side side = 0; habit && side < SIDES; side++) {
        const struct role_work *waker = habit->waker[side];
        if (!waker || waker == role || !is_main(comparer, waker))
            return false;
    }
    return habit;
}

/* A role that only one side has may have taken over work from the others of its program. */
static bool may_share_work(const struct comparer *comparer, const struct role_work *role)
{
    vec_each (other, &comparer->roles)
        if (other->program == role->program && other->in_scope && !is_on_both_sides(other) &&
            largest_share(comparer, other) >= A_PART)
            return true;
    return false;
}

static bool is_count(const struct work_change *change)
{
    return change->measure >= WORK_ROUNDS;
}

/* Without rounds of its own, it may have those that it takes in turns with a main role. */
static struct work_change vote_of(const struct comparer *comparer, const struct role_work *role)
{
    struct work_change own = role_work_change(role);
    if (own.trend && is_count(&own))
        return own;
    vec_each (peer, &comparer->roles) {
        if (peer == role || !is_main(comparer, peer))
            continue;
        struct work_change turns = role_work_turns(role, peer);
        turns = turns.trend ? turns : role_work_turns(peer, role);
        if (turns.trend)
            return turns;
    }
    return own;
}

/* A role that is always busy takes the same time whatever it gets done, so it has no vote against
 * the rounds of those that it feeds. Nor has one that a timer paces against the CPU time of the
 * rest of its program, or a minor one that keeps its pace against a main one's rounds. And CPU time
 * alone decides nothing while a large role is silent, unless that role's rounds have grown too. */
static vote_list collect_votes(const struct comparer *comparer, bool is_scoped)
{
    vote_list votes = {0};
    bool has_fed_role = false, has_counts = false, has_other_time = false, has_other_rounds = false;
    bool doubts[TRENDS] = {0};
    vec_each (role, &comparer->roles) {
        bool is_fed = is_on_both_sides(role) && is_fed_by_main(comparer, role);
        if (!is_fed && !is_main(comparer, role))
            continue;
        struct work_change change = vote_of(comparer, role);
        if (!change.trend && is_main(comparer, role) && largest_share(comparer, role) >= A_PART) {
            doubts[TREND_DOWN] = doubts[TREND_SAME] = true;
            doubts[TREND_UP] |= change.rounds_trend != TREND_UP;
        }
        if (!change.trend || (!is_count(&change) && !is_main(comparer, role)) ||
            (change.is_always_busy && may_share_work(comparer, role)))
            continue;
        has_counts |= is_count(&change);
        has_fed_role |= is_fed && is_count(&change);
        change.is_minor = !is_main(comparer, role);
        if (!change.is_minor && change.trend != TREND_SAME)
            *(is_count(&change) ? &has_other_rounds : &has_other_time) = true;
        vec_push(&votes, change);
    }
    size_t kept = 0;
    vec_each (vote, &votes)
        if ((has_counts || !doubts[vote->trend]) && !(has_fed_role && vote->is_always_busy) &&
            !(is_scoped && has_other_time && vote->is_paced) &&
            !(is_scoped && has_other_rounds && vote->is_minor && vote->trend == TREND_SAME))
            votes.items[kept++] = *vote;
    votes.count = kept;
    return votes;
}

/* Jobs are counted themselves, rounds by their waits, and CPU time only stands in for either. */
static int exactness(const struct work_change *change)
{
    return is_count(change) ? (int)change->measure : 0;
}

/* Among the most exact, the median speaks. */
static int compare_votes(const void *left, const void *right)
{
    const struct work_change *a = left, *b = right;
    return exactness(a) != exactness(b) ? exactness(b) - exactness(a)
                                        : compare_reals(a->factor.value, b->factor.value);
}

static struct work_change dispute_of(const vote_list *votes)
{
    struct work_change change = {0};
    vec_each (vote, votes) {
        struct role_factor role = {vote->thread ? vote->thread : vote->comm, vote->factor.value};
        if (vote == votes->items || role.value < change.extremes[0].value)
            change.extremes[0] = role;
        if (role.value > change.extremes[1].value)
            change.extremes[1] = role;
    }
    return change;
}

/* What one gains, another may have lost. On a whole machine they may have nothing to do with each
 * other, so there all must agree. */
static struct work_change count_votes(vote_list *votes, bool is_scoped)
{
    size_t counts[TRENDS] = {0}, kept = 0, alike = 0;
    vec_each (vote, votes)
        counts[vote->trend]++;
    size_t needed = is_scoped && !(counts[TREND_UP] && counts[TREND_DOWN]) ? votes->count / 2 + 1
                                                                           : votes->count;
    vec_each (vote, votes)
        if (counts[vote->trend] >= needed)
            votes->items[kept++] = *vote;
    if (!kept)
        return dispute_of(votes);
    votes->count = kept;
    vec_sort(votes, compare_votes);
    vec_each (vote, votes)
        alike += exactness(vote) == exactness(votes->items);
    struct work_change change = votes->items[(alike - 1) / 2];
    for (size_t i = 0; i < alike; i++) {
        change.factor.low = fmin(change.factor.low, votes->items[i].factor.low);
        change.factor.high = fmax(change.factor.high, votes->items[i].factor.high);
    }
    return change;
}

/* Fewer rounds beside more CPU time somewhere are what slower code and larger batches both leave.
 */
static void doubt_fewer_rounds(const struct comparer *comparer, struct work_change *change)
{
    if (change->trend != TREND_DOWN || !is_count(change))
        return;
    vec_each (role, &comparer->roles)
        change->may_be_batches |= is_main(comparer, role) && role_work_has_grown(role);
    change->trend = change->may_be_batches ? TREND_UNSURE : TREND_DOWN;
}

struct work_change work_compare(const struct work_side *const sides[SIDES],
                                const struct names *names, bool is_scoped)
{
    struct comparer comparer = {0};
    add_threads(&comparer, sides, names);
    sum_cpu_time(&comparer);
    vote_list votes = collect_votes(&comparer, is_scoped);
    struct work_change change = count_votes(&votes, is_scoped);
    doubt_fewer_rounds(&comparer, &change);
    vec_each (role, &comparer.roles) {
        enum trend trend =
            !change.trend && is_main(&comparer, role) && largest_share(&comparer, role) >= A_PART
                ? role_work_change(role).rounds_trend
                : TREND_SAME;
        change.has_other_rounds |=
            (trend == TREND_UP || trend == TREND_DOWN) &&
            work_trend(ratio(comparer.on_cpu_ns[AFTER], comparer.on_cpu_ns[BEFORE])) != TREND_SAME;
    }
    vec_free(&votes);
    vec_each (role, &comparer.roles)
        role_work_free(role);
    vec_free(&comparer.roles);
    return change;
}
