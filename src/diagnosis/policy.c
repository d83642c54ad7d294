#include "diagnosis/policy.h"

#include <math.h>

#include "diagnosis/gains/gain.h"

/* The tick takes under 1% of a thread's time, and a busy server's wake-ups a few. */
#define INTERRUPT_TOLERANCE 0.08
/* A quota stops a thread for tens of milliseconds at a time, so a little of it shows in latency. */
#define QUOTA_TOLERANCE 0.05
/* Of the time that the victims would be working: they get under a third of their work done. */
#define CRITICAL_SHARE 0.7

enum nature {
    HARMLESS, /* it can be a limit, and is no fault */
    WAITING,  /* part of any work, and a fault only if the victims have none to spare or it is large
               */
    DENIED,   /* the victims had work and were kept from it, however much slack they have */
    WASTED,   /* CPU time that does no work; it is measured against the whole program's */
    CAPACITY, /* its cause has judged it */
};

/* The tolerance is both a share of the victims' working time, and a number of threads on average.
 */
static const struct {
    enum nature nature;
    double tolerance;
} policies[LOSS_CAUSES] = {
    [LOSS_LOCK] = {WAITING, A_PART},
    [LOSS_IO] = {WAITING, 2 * A_LITTLE},
    [LOSS_BOTTLENECK] = {WAITING, A_PART},
    [LOSS_MEMORY] = {DENIED, A_PART},
    [LOSS_HANDLER] = {DENIED, A_PART},
    [LOSS_STUCK] = {WAITING, 0},
    [LOSS_DEADLOCK] = {WAITING, 0},
    [LOSS_QUOTA] = {DENIED, QUOTA_TOLERANCE},
    [LOSS_REALTIME] = {DENIED, QUOTA_TOLERANCE / 2}, /* the usual limit takes just that much */
    [LOSS_CROWDING] = {DENIED, A_PART},
    [LOSS_PREEMPTION] = {DENIED, A_LITTLE},
    [LOSS_INVERSION] = {DENIED, A_LITTLE},
    [LOSS_AFFINITY] = {DENIED, A_PART},
    [LOSS_IDLE_ELSEWHERE] = {DENIED, A_PART},
    [LOSS_IDLE_HERE] = {DENIED, A_PART},
    [LOSS_INTERRUPT] = {DENIED, INTERRUPT_TOLERANCE},
    [LOSS_SWITCHES] = {WASTED, HALF},
    [LOSS_SPIN] = {WASTED, A_PART},
    [LOSS_PAUSE] = {WASTED, HALF}, /* code that allocates freely gives a collector a third */
    [LOSS_CHURN] = {WASTED, A_PART},
    [LOSS_LONG_HANDLER] = {DENIED, A_PART},
    [LOSS_FULL_THREAD] = {CAPACITY},
    [LOSS_UNEVEN] = {CAPACITY},
    [LOSS_SERIAL] = {CAPACITY},
};

bool policy_is_capacity(enum loss_cause cause)
{
    return policies[cause].nature == CAPACITY;
}

static int compare_victims(const void *left, const void *right)
{
    const struct victim *a = left, *b = right;
    int order = compare64((b->ns + b->hidden_ns) / activity_thread_count(b->thread),
                          (a->ns + a->hidden_ns) / activity_thread_count(a->thread));
    return order ? order : compare64((int64_t)a->thread->serial, (int64_t)b->thread->serial);
}

static int compare_vias(const void *left, const void *right)
{
    const struct via *a = left, *b = right;
    return a->ns != b->ns ? compare64(b->ns, a->ns)
                          : compare64(a->site->place->index, b->site->place->index);
}

/* Of the time lost and the time on a CPU together. An interrupt's or a handler's is part of the
 * latter. */
static double share_of(enum loss_cause cause, int64_t lost_ns, int64_t on_cpu_ns)
{
    return ratio(lost_ns, cause == LOSS_INTERRUPT || cause == LOSS_LONG_HANDLER
                              ? on_cpu_ns
                              : on_cpu_ns + lost_ns);
}

/* Threads that the cause hardly touches would only dilute it. */
static void keep_the_harmed(struct loss_group *group)
{
    enum loss_cause cause = group->root.cause;
    size_t kept = 0;
    vec_each (victim, &group->victims) {
        if (policies[cause].nature != WASTED &&
            share_of(cause, victim->ns + victim->hidden_ns, victim->thread->on_cpu_ns) <
                policies[cause].tolerance / 2)
            continue;
        group->ns += victim->ns;
        group->hidden_ns += victim->hidden_ns;
        group->behind_ns += victim->behind_ns;
        group->victims.items[kept++] = *victim;
    }
    group->victims.count = kept;
    vec_sort(&group->victims, compare_victims);
    vec_sort(&group->vias, compare_vias);
}

/* A role with slack beside a role of its program that has none, as a busy loop's helpers. */
static bool is_helper(const struct role *role)
{
    vec_each (other, &role->program->roles)
        if (role->busy < HALF && !role->serves && !role->are_jobs && (*other)->busy >= NEARLY_ALL &&
            ratio((*other)->on_cpu_ns, (*other)->life_ns) >= MOST)
            return true;
    return false;
}

/* A loss holds nothing up if all who bear it work in the background. */
static bool is_in_background(const struct loss_group *group, double threads)
{
    enum loss_cause cause = group->root.cause;
    vec_each (victim, &group->victims) {
        const struct role *role = victim->thread->role;
        bool is_queued = cause == LOSS_CROWDING || cause == LOSS_IDLE_ELSEWHERE;
        if (is_queued ? threads >= 1 || !is_helper(role)
                      : !role->is_background || (cause != LOSS_IO && !policy_is_capacity(cause)))
            return false;
    }
    return true;
}

static enum severity weigh(const struct diagnosis_input *input, const struct loss_group *group)
{
    enum loss_cause cause = group->root.cause;
    enum nature nature = policies[cause].nature;
    double tolerance = policies[cause].tolerance;
    const struct role *worst = group->victims.items[0].thread->role;
    int64_t lost_ns = group->ns + group->hidden_ns;
    double threads = ratio(lost_ns, input->wall_ns);
    double share = nature == WASTED ? ratio(lost_ns, worst->program->on_cpu_ns)
                                    : share_of(cause, lost_ns, group_on_cpu_ns(group));
    bool has_slack = nature == WAITING && cause != LOSS_BOTTLENECK && worst->busy < NEARLY_ALL;
    int64_t least_ns =
        tolerance > 0 ? min64(LEAST_LOSS_NS, (int64_t)(tolerance * SECOND)) : LEAST_LOSS_NS;
    if (nature == HARMLESS || lost_ns < least_ns || share < tolerance ||
        threads < (has_slack && tolerance > 0 ? HALF : tolerance))
        return SEVERITY_NONE;
    if (group->root.is_doubtful || is_in_background(group, threads))
        return SEVERITY_INFO;
    /* A program that hardly runs has lost much by waiting only if whole threads stand still. */
    bool is_critical =
        nature == DENIED ? share >= CRITICAL_SHARE &&
                               threads >= (cause == LOSS_LONG_HANDLER ? CRITICAL_SHARE : A_PART)
        : nature == WAITING
            ? share_of(cause, lost_ns, max64(group_on_cpu_ns(group), input->wall_ns)) >=
                  CRITICAL_SHARE
            : false;
    if (cause == LOSS_DEADLOCK)
        is_critical = group->root.detail;
    return is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

void policy_judge(const struct diagnosis_input *input, struct loss_group *group)
{
    keep_the_harmed(group);
    group->severity = group->victims.count ? weigh(input, group) : SEVERITY_NONE;
}

/* A program with goroutines has slack as a rule. */
enum severity policy_judge_goroutines(enum loss_cause cause, double waiting, double running)
{
    double share = waiting / (waiting + fmax(running, 1));
    return waiting < HALF || share < policies[cause].tolerance ? SEVERITY_NONE
           : share >= CRITICAL_SHARE                           ? SEVERITY_CRITICAL
                                                               : SEVERITY_WARNING;
}

/* A thread that writes in the background is done sooner too, but nobody waits for that. */
bool policy_is_harmless_wait(const struct loss_group *group, const struct estimate *estimate)
{
    enum loss_cause cause = group->root.cause;
    bool is_awaited = cause != LOSS_IO || estimate->next_limit == BOUND_DEMAND;
    /* A lock is excused only by something else that is full, and not by its own holder's waits. */
    bool is_other_full = estimate->next_limit == BOUND_CPU || estimate->next_limit == BOUND_SERIAL;
    vec_each (victim, &group->victims)
        is_awaited |= victim->thread->role->serves || victim->behind_ns;
    return (cause == LOSS_LOCK ? is_other_full : cause == LOSS_IO) &&
           estimate->high < pow(LEAST_GAIN, 3) && estimate->speedup < LEAST_GAIN &&
           !(is_awaited && gain_is_latency(estimate));
}
