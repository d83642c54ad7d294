#include "top/closeup.h"

#include "analysis/waits/place.h"
#include "base/memory.h"
#include "report/distribution.h"
#include "report/stack_view.h"

struct sleeps {
    const struct place *place;
    const char *object;
    int64_t blocked_ns, count;
    struct stack_sum stacks;
};

struct account {
    struct closeup closeup;
    VEC(struct sleeps) sleeps;
};

struct closeups {
    struct report report;
    struct report *blame;
    struct places places;
    struct map
        sleep_numbers; /* a thread and a place to an index in its sleeps, but for the first */
    VEC(struct stack_sum) peers;  /* by place */
    VEC(struct account) accounts; /* by slot */
    VEC(struct account) done;
};

static void on_span(struct sink *sink, const struct span *span)
{
    struct closeups *closeups = (struct closeups *)sink;
    if (span->term != TERM_BLOCKED)
        return;
    struct place *place = places_of_span(&closeups->places, span);
    place_learn(place, span);

    __auto_type list = &vec_at(&closeups->accounts, span->thread->slot)->sleeps;
    size_t index = !list->count || list->items[0].place == place
                       ? 0
                       : map_index(&closeups->sleep_numbers,
                                   map_pair(span->thread->serial, place->index), list->count);
    struct sleeps *sleeps = vec_at(list, index);
    bool is_same = !sleeps->place || sleeps->object == span->wait->object;
    sleeps->object = is_same ? span->wait->object : NULL;
    sleeps->place = place;
    sleeps->blocked_ns += span->end_ns - span->start_ns;
    sleeps->count += span->waker != NULL;
    stack_sum_add(&sleeps->stacks, span->wait, span->end_ns - span->start_ns);
}

static void on_episode(struct sink *sink, const struct episode *episode)
{
    struct closeups *closeups = (struct closeups *)sink;
    if (!episode->whole || (episode->kind != EPISODE_SLICE && episode->kind != EPISODE_WAIT))
        return;
    struct closeup *closeup = &vec_at(&closeups->accounts, episode->thread->slot)->closeup;
    struct closeup_lengths **lengths =
        episode->kind == EPISODE_SLICE ? &closeup->slices : &closeup->waits;
    if (!*lengths)
        *lengths = NEW(struct closeup_lengths);
    int64_t length_ns = episode->end_ns - episode->start_ns;
    int power = distribution_bucket(length_ns / US);
    struct closeup_bucket *bucket = &(*lengths)->buckets[min64(power, CLOSEUP_BUCKETS - 1)];
    bucket->count++;
    bucket->preempted += episode->ending == ENDING_PREEMPTED;
    (*lengths)->count++;
    (*lengths)->max_ns = max64((*lengths)->max_ns, length_ns);
}

static void free_closeup(struct closeup *closeup)
{
    free(closeup->slices);
    free(closeup->waits);
    vec_free(&closeup->rivals);
    vec_free(&closeup->sites);
}

static void free_account(struct account *account)
{
    free_closeup(&account->closeup);
    vec_each (sleeps, &account->sleeps)
        stack_sum_free(&sleeps->stacks);
    vec_free(&account->sleeps);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct closeups *closeups = (struct closeups *)sink;
    struct account *account = vec_at(&closeups->accounts, thread->slot);
    account->closeup.serial = (int64_t)thread->serial;
    vec_each (sleeps, &account->sleeps)
        if (sleeps->stacks.seen.count)
            stack_sum_merge(vec_at(&closeups->peers, sleeps->place->index), &sleeps->stacks);
    if (scope_has_thread(closeups->report.context.scope, thread))
        vec_push(&closeups->done, *account);
    else
        free_account(account);
    *account = (struct account){0};
}

static struct closeup_site site_of(const struct closeups *closeups, const struct sleeps *sleeps,
                                   struct strpool *strings)
{
    const struct place *place = sleeps->place;
    struct closeup_site site = {place_reason_name(place), closeup_keep(strings, place->call),
                                closeup_keep(strings, sleeps->object), sleeps->blocked_ns,
                                sleeps->count};
    if (place->index >= closeups->peers.count)
        return site;
    stack_shares shares = {0};
    size_t kept = 0;
    stack_sum_share_out(&sleeps->stacks, &closeups->peers.items[place->index], &shares);
    vec_each (share, &shares)
        if (share->stack && kept < CLOSEUP_STACKS)
            site.stacks[kept++] = (struct closeup_stack){stack_copy(strings, share->stack),
                                                         share->ns, share->inferred_ns};
    vec_free(&shares);
    return site;
}

static int compare_sites(const void *left, const void *right)
{
    const struct closeup_site *a = left;
    const struct closeup_site *b = right;
    return a->blocked_ns != b->blocked_ns ? compare64(b->blocked_ns, a->blocked_ns)
                                          : strcmp(a->reason, b->reason);
}

closeup_list closeup_take(struct report *report, struct strpool *strings)
{
    struct closeups *closeups = (struct closeups *)report;
    closeup_list list = {0};
    vec_each (account, &closeups->done) {
        struct closeup closeup = account->closeup;
        account->closeup = (struct closeup){0};
        vec_each (sleeps, &account->sleeps)
            vec_push(&closeup.sites, site_of(closeups, sleeps, strings));
        vec_sort(&closeup.sites, compare_sites);

        struct table rivals = blame_table(closeups->blame, (uint64_t)closeup.serial);
        for (size_t i = 0; i < rivals.count && i < CLOSEUP_RIVALS; i++) {
            struct blame_row rival = *(const struct blame_row *)table_row(&rivals, i);
            rival.comm = closeup_keep(strings, rival.comm);
            vec_push(&closeup.rivals, rival);
        }
        vec_push(&list, closeup);
    }
    return list;
}

void closeup_free_list(closeup_list *list)
{
    vec_each (closeup, list)
        free_closeup(closeup);
    vec_free(list);
}

static void release(struct report *report)
{
    struct closeups *closeups = (struct closeups *)report;
    report_destroy(closeups->blame);
    places_free(&closeups->places);
    map_free(&closeups->sleep_numbers);
    vec_each (peers, &closeups->peers)
        stack_sum_free(peers);
    vec_each (account, &closeups->accounts)
        free_account(account);
    vec_each (account, &closeups->done)
        free_account(account);
    vec_free(&closeups->peers);
    vec_free(&closeups->accounts);
    vec_free(&closeups->done);
}

struct report *closeup_report_create(const struct analysis_context *context)
{
    static const struct report prototype = {
        .sink = {.thread_span = on_span, .episode = on_episode, .thread_done = on_done},
        .release = release,
    };
    struct closeups *closeups = report_create(sizeof(*closeups), &prototype, context);
    closeups->blame = blame_report_create(context);
    return &closeups->report;
}
