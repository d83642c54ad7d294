#include "run/watchlist.h"

#include "base/util.h"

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

void watchlist_pick(const struct ledger *ledger, struct scope *scope, thread_id_list *threads)
{
    VEC(struct candidate) candidates = {0};
    for (size_t slot = 0; slot < ledger_slots(ledger); slot++) {
        const struct thread *thread = ledger_thread(ledger, slot);
        int64_t unread_ns = thread && thread->process ? ledger_unread_ns(ledger, thread) : 0;
        if (unread_ns)
            vec_push(&candidates, (struct candidate){{thread->process->pid, thread->tid},
                                                     scope_has_thread(scope, thread),
                                                     unread_ns});
    }
    vec_sort(&candidates, compare_candidates);
    for (size_t i = 0; i < candidates.count && i < MOST_THREADS; i++)
        vec_push(threads, candidates.items[i].id);
    vec_sort(threads, compare_tids); /* which a recording stores in next to nothing */
    vec_free(&candidates);
}
