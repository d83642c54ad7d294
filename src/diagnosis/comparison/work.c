#include "diagnosis/comparison/work.h"

#include <math.h>

#include "diagnosis/comparison/role_work.h"

struct comparer {
    VEC(struct role_work) roles;
    VEC(size_t) role_numbers[SIDES]; /* by thread */
    int64_t on_cpu_ns[SIDES];        /* of the scope's roles that both sides have */
};

typedef VEC(struct work_change) vote_list;

enum trend work_trend(double factor)
{
    return factor >= SAME_WITHIN ? TREND_UP : factor * SAME_WITHIN <= 1 ? TREND_DOWN : TREND_SAME;
}

static void add_threads(struct comparer *comparer, const struct work_side *const sides[SIDES],
                        const struct names *names)
{
    struct map numbers = {0};
    for (enum side side = 0; side < SIDES; side++) {
        vec_each (thread, &sides[side]->threads) {
            const char *program = names_shared(names, thread->program);
            uint64_t key = map_pair(
                map_pair((uintptr_t)program, (uintptr_t)names_shared(names, thread->thread)),
                map_pair((uintptr_t)names_shared(names, thread->entry), thread->in_scope));
            size_t index = map_index(&numbers, key, comparer->roles.count);
            struct role_work *role = vec_at(&comparer->roles, index);
            role->first = role->sums[side].threads ? role->first : thread;
            role->program = program;
            role_work_add(role, side, thread);
            vec_push(&comparer->role_numbers[side], index);
        }
    }
    vec_each (role, &comparer->roles)
        for (enum side side = 0; side < SIDES; side++)
            role->sums[side].seconds = ratio(sides[side]->length_ns, SECOND);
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
        if (habit->waker[side] == SIZE_MAX)
            return false;
        const struct role_work *waker =
            &comparer->roles.items[comparer->role_numbers[side].items[habit->waker[side]]];
        if (waker == role || !is_main(comparer, waker))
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

/* A role that is always busy takes the same time whatever it gets done, so it has no vote against
 * the rounds of those that it feeds. And CPU time alone decides nothing while a large role is
 * silent. */
static vote_list collect_votes(const struct comparer *comparer)
{
    vote_list votes = {0};
    bool has_fed_role = false, has_counts = false, lacks_large_role = false;
    vec_each (role, &comparer->roles) {
        bool is_fed = is_on_both_sides(role) && is_fed_by_main(comparer, role);
        if (!is_fed && !is_main(comparer, role))
            continue;
        struct work_change change = role_work_change(role);
        lacks_large_role |=
            !change.trend && is_main(comparer, role) && largest_share(comparer, role) >= A_PART;
        if (!change.trend || (!is_count(&change) && !is_main(comparer, role)) ||
            (change.is_always_busy && may_share_work(comparer, role)))
            continue;
        has_counts |= is_count(&change);
        has_fed_role |= is_fed && is_count(&change);
        vec_push(&votes, change);
    }
    size_t kept = 0;
    vec_each (vote, &votes)
        if ((has_counts || !lacks_large_role) && !(has_fed_role && vote->is_always_busy))
            votes.items[kept++] = *vote;
    votes.count = kept;
    return votes;
}

/* Counts are exact, and CPU time only stands in for them. Among those of one kind the median
 * speaks. */
static int compare_votes(const void *left, const void *right)
{
    const struct work_change *a = left, *b = right;
    return is_count(a) != is_count(b) ? is_count(b) - is_count(a)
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
        alike += is_count(vote) == is_count(votes->items);
    struct work_change change = votes->items[(alike - 1) / 2];
    for (size_t i = 0; i < alike; i++) {
        change.factor.low = fmin(change.factor.low, votes->items[i].factor.low);
        change.factor.high = fmax(change.factor.high, votes->items[i].factor.high);
    }
    return change;
}

struct work_change work_compare(const struct work_side *const sides[SIDES],
                                const struct names *names, bool is_scoped)
{
    struct comparer comparer = {0};
    add_threads(&comparer, sides, names);
    sum_cpu_time(&comparer);
    vote_list votes = collect_votes(&comparer);
    struct work_change change = count_votes(&votes, is_scoped);
    vec_free(&votes);
    vec_each (role, &comparer.roles)
        role_work_free(role);
    vec_free(&comparer.roles);
    for (enum side side = 0; side < SIDES; side++)
        vec_free(&comparer.role_numbers[side]);
    return change;
}
