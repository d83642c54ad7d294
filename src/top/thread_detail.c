#include "top/thread_detail.h"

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
    struct thread_detail detail;
    VEC(struct sleeps) sleeps;
};

struct details {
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
    struct details *details = (struct details *)sink;
    if (span->term != TERM_BLOCKED)
        return;
    struct place *place = places_of_span(&details->places, span);
    place_learn(place, span);

    __auto_type list = &vec_at(&details->accounts, span->thread->slot)->sleeps;
    size_t index = !list->count || list->items[0].place == place
                       ? 0
                       : map_index(&details->sleep_numbers,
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
    struct details *details = (struct details *)sink;
    if (!episode->whole || (episode->kind != EPISODE_SLICE && episode->kind != EPISODE_WAIT))
        return;
    struct thread_detail *detail = &vec_at(&details->accounts, episode->thread->slot)->detail;
    struct thread_detail_lengths **lengths =
        episode->kind == EPISODE_SLICE ? &detail->slices : &detail->waits;
    if (!*lengths)
        *lengths = NEW(struct thread_detail_lengths);
    int64_t length_ns = episode->end_ns - episode->start_ns;
    int power = distribution_bucket(length_ns / US);
    struct thread_detail_bucket *bucket =
        &(*lengths)->buckets[min64(power, THREAD_DETAIL_BUCKETS - 1)];
    bucket->count++;
    bucket->preempted += episode->ending == ENDING_PREEMPTED;
    (*lengths)->count++;
    (*lengths)->max_ns = max64((*lengths)->max_ns, length_ns);
}

static void free_thread_detail(struct thread_detail *detail)
{
    free(detail->slices);
    free(detail->waits);
    vec_free(&detail->preemptors);
    vec_free(&detail->sites);
}

static void free_account(struct account *account)
{
    free_thread_detail(&account->detail);
    vec_each (sleeps, &account->sleeps)
        stack_sum_free(&sleeps->stacks);
    vec_free(&account->sleeps);
}

static void on_done(struct sink *sink, const struct thread *thread)
{
    struct details *details = (struct details *)sink;
    struct account *account = vec_at(&details->accounts, thread->slot);
    account->detail.serial = (int64_t)thread->serial;
    vec_each (sleeps, &account->sleeps)
        if (sleeps->stacks.seen.count)
            stack_sum_merge(vec_at(&details->peers, sleeps->place->index), &sleeps->stacks);
    if (scope_has_thread(details->report.context.scope, thread))
        vec_push(&details->done, *account);
    else
        free_account(account);
    *account = (struct account){0};
}

static struct thread_detail_site site_of(const struct details *details, const struct sleeps *sleeps,
                                         struct strpool *strings)
{
    const struct place *place = sleeps->place;
    struct thread_detail_site site = {
        place_reason_name(place), thread_detail_keep(strings, place->call),
        thread_detail_keep(strings, sleeps->object), sleeps->blocked_ns, sleeps->count};
    if (place->index >= details->peers.count)
        return site;
    stack_shares shares = {0};
    size_t kept = 0;
    stack_sum_share_out(&sleeps->stacks, &details->peers.items[place->index], &shares);
    vec_each (share, &shares)
        if (share->stack && kept < THREAD_DETAIL_STACKS)
            site.stacks[kept++] = (struct thread_detail_stack){stack_copy(strings, share->stack),
                                                               share->ns, share->inferred_ns};
    vec_free(&shares);
    return site;
}

static int compare_sites(const void *left, const void *right)
{
    const struct thread_detail_site *a = left;
    const struct thread_detail_site *b = right;
    return a->blocked_ns != b->blocked_ns ? compare64(b->blocked_ns, a->blocked_ns)
                                          : strcmp(a->reason, b->reason);
}

thread_detail_list thread_detail_take(struct report *report, struct strpool *strings)
{
    struct details *details = (struct details *)report;
    thread_detail_list list = {0};
    vec_each (account, &details->done) {
        struct thread_detail detail = account->detail;
        account->detail = (struct thread_detail){0};
        vec_each (sleeps, &account->sleeps)
            vec_push(&detail.sites, site_of(details, sleeps, strings));
        vec_sort(&detail.sites, compare_sites);

        struct table preemptors = blame_table(details->blame, (uint64_t)detail.serial);
        for (size_t i = 0; i < preemptors.count && i < THREAD_DETAIL_PREEMPTORS; i++) {
            struct blame_row preemptor = *(const struct blame_row *)table_row(&preemptors, i);
            preemptor.comm = thread_detail_keep(strings, preemptor.comm);
            vec_push(&detail.preemptors, preemptor);
        }
        vec_push(&list, detail);
    }
    return list;
}

void thread_detail_free_list(thread_detail_list *list)
{
    vec_each (detail, list)
        free_thread_detail(detail);
    vec_free(list);
}

static void release(struct report *report)
{
    struct details *details = (struct details *)report;
    report_destroy(details->blame);
    places_free(&details->places);
    map_free(&details->sleep_numbers);
    vec_each (peers, &details->peers)
        stack_sum_free(peers);
    vec_each (account, &details->accounts)
        free_account(account);
    vec_each (account, &details->done)
        free_account(account);
    vec_free(&details->peers);
    vec_free(&details->accounts);
    vec_free(&details->done);
}

struct report *thread_detail_report_create(const struct analysis_context *context)
{
    static const struct report prototype = {
        .sink = {.thread_span = on_span, .episode = on_episode, .thread_done = on_done},
        .release = release,
    };
    struct details *details = report_create(sizeof(*details), &prototype, context);
    details->blame = blame_report_create(context);
    return &details->report;
}
