#include "run/watchlist.h"

#include "base/util.h"
#include "capture/proc/proc.h"

/* A reading costs about 10 us, and one that takes too long no longer stands for its moment. */
#define MOST_THREADS 512

struct candidate {
    struct thread_id id;
    bool in_scope;
    int64_t unread_ns;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->in_scope != b->in_scope ? b->in_scope - a->in_scope
                                      : compare64(b->unread_ns, a->unread_ns);
}

static int compare_tids(const void *left, const void *right)
{
    return compare64(((const struct thread_id *)left)->tid, ((const struct thread_id *)right)->tid);
}

/* Those that have run since their last reading: the scope's first, then the busiest. The counters
 * of the rest cannot have moved. */
static void pick_threads(void *user, thread_id_list *threads)
{
    const struct watchlist *watchlist = user;
    const struct ledger *ledger = watchlist->pipeline->ledger;
    VEC(struct candidate) candidates = {0};
    for (size_t slot = 0; slot < ledger_slots(ledger); slot++) {
        const struct thread *thread = ledger_thread(ledger, slot);
        int64_t unread_ns = thread && thread->process ? ledger_unread_ns(ledger, thread) : 0;
        if (unread_ns)
            vec_push(&candidates, (struct candidate){{thread->process->pid, thread->tid},
                                                     scope_has_thread(watchlist->scope, thread),
                                                     unread_ns});
    }
    vec_sort(&candidates, compare_candidates);
    for (size_t i = 0; i < candidates.count && i < MOST_THREADS; i++)
        vec_push(threads, candidates.items[i].id);
    vec_sort(threads, compare_tids); /* which a recording stores in next to nothing */
    vec_free(&candidates);
}

static void pick_targets(void *user, thread_id_list *threads)
{
    struct watchlist *watchlist = user;
    const struct ledger *ledger = watchlist->pipeline->ledger;
    if (!watchlist->scope->by_id)
        vec_push(threads, (struct thread_id){watchlist->program, watchlist->program});
    for (size_t slot = 0; watchlist->scope->by_id && slot < ledger_slots(ledger); slot++) {
        const struct thread *thread = ledger_thread(ledger, slot);
        if (thread && thread->process && scope_has_thread(watchlist->scope, thread))
            vec_push(threads, (struct thread_id){thread->process->pid, thread->tid});
    }
}

/* The source asks before the ledger has heard the task snapshot. */
static int32_t find_tree_root(const struct scope *scope, int32_t pid)
{
    struct proc_thread process;
    while (scope->text.trees && pid && proc_read_thread(pid, pid, &process)) {
        pid = process.parent;
        if (scope_has_tree(scope, pid))
            return pid;
    }
    return 0;
}

static bool wants_thread(void *user, int32_t pid, int32_t tid, const char *program)
{
    struct watchlist *watchlist = user;
    struct proc_thread own;
    bool has_name = watchlist->scope->by_thread_name && proc_read_thread(pid, tid, &own);
    struct thread thread = {.tid = tid,
                            .name = has_name ? own.comm : program,
                            .process = &(struct process){.pid = pid, .name = program},
                            .tree_root = find_tree_root(watchlist->scope, pid)};
    return scope_has_thread(watchlist->scope, &thread);
}

static struct thread_view view_of(struct scope *scope, const struct thread *thread)
{
    const struct process *process = thread->process;
    struct thread_view view = {.pid = process->pid,
                               .tid = thread->tid,
                               .program = process->name,
                               .in_scope = scope_has_thread(scope, thread),
                               .listens = process->listens,
                               .backlog = process->backlog};
    memcpy(view.cgroups, thread->cgroups, sizeof(view.cgroups));
    memcpy(view.limits, thread->limits, sizeof(view.limits));
    const struct wait *wait = ledger_sleep(thread, &view.sleep.start_ns);
    view.is_asleep = wait;
    if (wait)
        view.sleep = (struct sleep_view){view.sleep.start_ns, wait->state, wait->has_site,
                                         wait->reason,        wait->depth, wait->stack,
                                         wait->address,       wait->owner, wait->is_untimed};
    return view;
}

static bool list_threads(void *user, thread_view_list *threads)
{
    struct watchlist *watchlist = user;
    const struct ledger *ledger = watchlist->pipeline->ledger;
    for (size_t slot = 0; slot < ledger_slots(ledger); slot++) {
        const struct thread *thread = ledger_thread(ledger, slot);
        if (thread && thread->process && !thread->kernel && thread->tid < TID_OUTSIDE)
            vec_push(threads, view_of(watchlist->scope, thread));
    }
    return scope_limits_threads(watchlist->scope);
}

void watchlist_offer(struct watchlist *watchlist, struct live_options *live)
{
    live->pick_targets = pick_targets;
    live->pick_threads = pick_threads;
    live->wants_thread = watchlist->scope->by_id ? wants_thread : NULL;
    live->list_threads = list_threads;
    live->context = watchlist;
}

/* A name may yet be taken by a new process or thread. */
bool watchlist_has_ended(const struct watchlist *watchlist)
{
    const struct ledger *ledger = watchlist->pipeline->ledger;
    if (!watchlist->scope->by_id)
        return false;
    vec_each (selector, &watchlist->scope->selectors)
        if (selector->kind == SELECT_NAME || selector->kind == SELECT_THREAD_NAME)
            return false;
    for (size_t slot = 0; slot < ledger_slots(ledger); slot++)
        if (ledger_thread(ledger, slot) &&
            scope_has_thread(watchlist->scope, ledger_thread(ledger, slot)))
            return false;
    return true;
}
