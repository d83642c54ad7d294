#include "analysis/stalls/stall.h"

#include "base/memory.h"

/* Periodic threads that are kept without a stall. */
#define MOST_PERIODIC 1024
#define FEWEST_SWEPT 256

const char *stall_kind_name(enum stall_kind kind)
{
    static const char *const names[] = {"wakeup", "turn", "wait"};
    return names[kind];
}

const struct stall_part *stall_largest_part(const struct stall *stall)
{
    const struct stall_part *largest = stall->parts.items;
    vec_each (part, &stall->parts)
        largest = part_weight(part) > part_weight(largest) ? part : largest;
    return largest;
}

const struct identity *stall_culprit(const struct stall *stall, const struct stall_part *part)
{
    if (part->preemptor)
        return &part->preemptor_who;
    if (part->holder && part->kind != PART_INTERRUPT && part->kind != PART_HYPERVISOR)
        return &part->holder_who;
    return part->kind == PART_RUNNING || part->kind == PART_BLOCKED ? &stall->thread->who : NULL;
}

const char *stall_culprit_name(const struct stall *stall, const struct stall_part *part)
{
    const struct identity *thread = stall_culprit(stall, part);
    if (thread)
        return thread->comm;
    if (part->kind == PART_THROTTLED && !priority_is_realtime(stall->thread->priority))
        return stall->thread->cgroup;
    return part->irq ? part->irq->name : part->kind == PART_HYPERVISOR ? "hypervisor" : NULL;
}

int64_t stall_part_ns(const struct stall *stall, enum part_kind kind)
{
    int64_t ns = 0;
    vec_each (part, &stall->parts)
        ns += part->kind == kind ? part->ns : 0;
    return ns;
}

int64_t stall_usual_ns(const struct stall *stall)
{
    return stall->kind == STALL_WAIT ? NO_VALUE
                                     : habit_usual_ns(&stall->thread->habits[stall->kind]);
}

int64_t stalled_thread_period_ns(const struct stalled_thread *thread)
{
    return ratio(thread->cycles.count, (int64_t)thread->habits[STALL_TURN].count) >= MOST
               ? thread->cycles.period_ns
               : 0;
}

bool stall_is_overrun(const struct stall *stall)
{
    int64_t period_ns = stalled_thread_period_ns(stall->thread);
    return period_ns && stall->response_ns > period_ns;
}

/* In a gap, the thread may have been home many times. */
static bool stands_out(const struct stall *stall)
{
    int64_t usual_ns = stall_usual_ns(stall);
    return stall_is_overrun(stall) ||
           (usual_ns != NO_VALUE && stall->sure_ns >= STALL_FACTOR * usual_ns);
}

static int compare_lengths(const void *left, const void *right)
{
    const struct stall *a = left, *b = right;
    int order = compare64(b->ns, a->ns);
    order = order ? order : compare64(a->start_ns, b->start_ns);
    order = order ? order : compare64(a->kind, b->kind);
    return order ? order : compare64((int64_t)a->thread->serial, (int64_t)b->thread->serial);
}

/* An outer stall comes before those inside it. */
static int compare_places(const void *left, const void *right)
{
    const struct stall *a = left, *b = right;
    int order = compare64((int64_t)a->thread->serial, (int64_t)b->thread->serial);
    order = order ? order : compare64(a->start_ns, b->start_ns);
    return order ? order : compare_lengths(a, b);
}

static void drop(struct stall *stall)
{
    stall->thread->stalls--;
    parts_free(&stall->parts);
}

static void free_thread(struct stalled_thread *thread)
{
    cycles_free(&thread->cycles);
    free(thread);
}

static void drop_idle_threads(struct stall_list *list)
{
    size_t kept = 0;
    vec_each (thread, &list->threads) {
        if ((*thread)->stalls || (stalled_thread_period_ns(*thread) && kept < MOST_PERIODIC))
            list->threads.items[kept++] = *thread;
        else
            free_thread(*thread);
    }
    list->threads.count = kept;
}

static bool may_be_stall(const struct stall_list *list, const struct stall *stall)
{
    const struct stalled_thread *thread = stall->thread;
    bool is_judged = thread->is_done || stall_usual_ns(stall) != NO_VALUE;
    return (thread->in_scope || !thread->is_done) &&
           (list->over_ns || !is_judged || stands_out(stall));
}

/* The candidates of threads that have ended are judged for good, and most were no stalls. */
static void sweep(struct stall_list *list)
{
    size_t kept = 0;
    vec_each (stall, &list->stalls) {
        if (stall->thread->is_done && !may_be_stall(list, stall))
            drop(stall);
        else
            list->stalls.items[kept++] = *stall;
    }
    list->stalls.count = kept;
    drop_idle_threads(list);
    list->swept_threads = list->threads.count;
}

/* Keeps the longest of those that are stalls as far as is known. */
static void keep_longest(struct stall_list *list, size_t most)
{
    vec_sort(&list->stalls, compare_lengths);
    size_t kept = 0;
    vec_each (stall, &list->stalls) {
        bool is_stall = may_be_stall(list, stall);
        if (is_stall && kept < most) {
            list->stalls.items[kept++] = *stall;
            continue;
        }

        list->floor_ns = is_stall ? max64(list->floor_ns, stall->ns) : list->floor_ns;
        drop(stall);
    }
    list->stalls.count = list->candidates = kept;
    drop_idle_threads(list);
}

static void save_parts(struct paged *parts, struct stall *stall)
{
    stall->first_part = parts->count;
    stall->part_count = stall->parts.count;
    paged_append(parts, stall->parts.items, stall->parts.count);
    vec_free(&stall->parts);
}

static void load_parts(struct paged *parts, struct stall *stall)
{
    vec_reserve(&stall->parts, stall->part_count);
    stall->parts.count = stall->part_count;
    paged_copy(parts, stall->first_part, stall->part_count, stall->parts.items);
}

static void forget_dropped_parts(struct stall_list *list)
{
    struct paged kept = PAGED(struct stall_part);
    vec_each (stall, &list->stalls) {
        load_parts(&list->parts, stall);
        save_parts(&kept, stall);
    }
    paged_free(&list->parts);
    list->parts = kept;
}

void stall_list_add(struct stall_list *list, struct stall stall)
{
    parts_close(&stall.parts);
    stall.sure_ns =
        stall.ns - stall_part_ns(&stall, PART_UNKNOWN) - stall_part_ns(&stall, PART_SLACK);
    save_parts(&list->parts, &stall);
    stall.thread->stalls++;
    vec_push(&list->stalls, stall);
    if (++list->candidates < 2 * list->most)
        return;
    keep_longest(list, list->most);
    forget_dropped_parts(list);
}

void stall_list_add_thread(struct stall_list *list, struct stalled_thread *thread)
{
    thread->is_done = true;
    cycles_free(&thread->cycles);
    if (thread->stalls || (thread->in_scope && stalled_thread_period_ns(thread) &&
                           list->threads.count < MOST_PERIODIC))
        vec_push(&list->threads, thread);
    else
        free_thread(thread);
    if (list->threads.count >= 2 * list->swept_threads + FEWEST_SWEPT)
        sweep(list);
}

/* A pool's followers wait for work on a mutex, which only the whole trace shows. */
static bool was_home(const struct stall *stall, const struct graph *graph)
{
    vec_each (part, &stall->parts) {
        const struct wait_site *site = part->wait ? graph_site(graph, part->wait) : NULL;
        if (site && part->wait->reason == REASON_LOCK && site_is_home(site))
            return true;
    }
    return false;
}

static void drop_repeats(struct stall_list *list, const struct graph *graph)
{
    vec_sort(&list->stalls, compare_places);
    size_t kept = 0;
    vec_each (stall, &list->stalls) {
        const struct stall *last = kept ? &list->stalls.items[kept - 1] : NULL;
        if (was_home(stall, graph) || (last && last->thread == stall->thread &&
                                       stall->start_ns + stall->ns <= last->start_ns + last->ns))
            drop(stall);
        else
            list->stalls.items[kept++] = *stall;
    }
    list->stalls.count = kept;
}

/* The holder of a lock has the same root as those that wait for it. */
static uint64_t root_of(const struct stall *stall, const struct graph *graph)
{
    const struct stall_part *part = stall_largest_part(stall);
    const struct thread_activity *thread =
        graph_thread(graph, part_culprit(part) ? part_culprit(part) : stall->thread->serial);
    uint64_t role = thread ? (uintptr_t)thread->role : part_culprit(part);
    switch (part->kind) {
    case PART_RUNNING:
        return map_pair(role, part->kind);
    case PART_PREEMPTED:
        return map_pair(part->preemptor ? role : 0, part->kind);
    case PART_THROTTLED:
        return map_pair((uintptr_t)stall->thread->cgroup, part->kind);
    default:
        return map_pair((uintptr_t)part->place + (uintptr_t)part->irq, part->kind);
    }
}

/* One without a sample goes with the others of its root. */
static size_t group_of(struct stall_list *list, const struct stall *stall, uint64_t root,
                       struct map *numbers)
{
    const struct stall_part *part = stall_largest_part(stall);
    const char *function =
        part->kind == PART_RUNNING ? known_users_function(part->stack, NULL) : NULL;
    size_t count = list->groups.count;
    size_t first = map_index(numbers, root, count);
    if (!function)
        return first;
    const struct stack *known =
        first < count ? stall_largest_part(list->groups.items[first].stalls.items[0])->stack : NULL;
    return known_users_function(known, function) == function
               ? first
               : map_index(numbers, map_pair(root, (uintptr_t)function), count);
}

void stall_list_finish(struct stall_list *list, const struct graph *graph)
{
    keep_longest(list, 2 * list->most);
    vec_each (stall, &list->stalls)
        load_parts(&list->parts, stall);
    paged_free(&list->parts);
    drop_repeats(list, graph);
    keep_longest(list, list->most);
    struct map numbers = {0};
    vec_each (stall, &list->stalls) {
        stall->group = group_of(list, stall, root_of(stall, graph), &numbers);
        struct stall_group *group = vec_at(&list->groups, stall->group);
        vec_push(&group->stalls, stall);
        group->ns += stall->ns;
    }
    map_free(&numbers);
}

void stall_list_free(struct stall_list *list)
{
    vec_each (stall, &list->stalls)
        parts_free(&stall->parts);
    vec_each (thread, &list->threads)
        free_thread(*thread);
    vec_each (group, &list->groups)
        vec_free(&group->stalls);
    vec_free(&list->stalls);
    vec_free(&list->threads);
    vec_free(&list->groups);
    paged_free(&list->parts);
}
