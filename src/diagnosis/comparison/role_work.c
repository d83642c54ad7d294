#include "diagnosis/comparison/role_work.h"

void role_work_add(struct role_work *role, enum side side, const struct thread_work *thread,
                   struct role_work *const *roles)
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
            site->waker[side] = rounds->waker == SIZE_MAX ? NULL : roles[rounds->waker];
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

/* A role that hardly waits finds its next work ready, and then its waits count no rounds. */
bool role_work_is_usual(const struct role_work *role, const struct site_work *site, enum side side)
{
    return ratio(site->ns[side], site->ns[side] + role->sums[side].on_cpu_ns) >= A_PART;
}

/* Waits for a file are what a fix takes away. So are those for a lock, but while its threads
 * still queue for it, each passes it on once in a round. */
const struct site_work *role_work_habit(const struct role_work *role)
{
    const struct site_work *wait = NULL, *lock = NULL;
    vec_each (site, &role->sites) {
        bool is_own_lock = site->reason == REASON_LOCK && site->waker[BEFORE] == role &&
                           site->waker[AFTER] == role;
        const struct site_work **best = is_own_lock ? &lock : &wait;
        if ((is_own_lock || !reason_is_harmful(site->reason)) &&
            role_work_is_usual(role, site, BEFORE) && role_work_is_usual(role, site, AFTER) &&
            fewer_of(site->count) >= (*best ? fewer_of((*best)->count) + 1 : LEAST_ROUNDS))
            *best = site;
    }
    return wait ? wait : lock;
}
