/* lock-contention: threads queue for a lock, and no other finding accounts for that. It runs after
 * the rules that a lock can be a symptom of. */
#include "diagnosis/causes/waiting.h"

/* Average waiters. A pool whose threads hand work to each other can pass for a lock with one. */
#define LEAST_FOR_MUTEX 0.5
#define LEAST_FOR_INFERRED 2.0
#define SHORTEST_NS (100 * MS)
/* Of the lock's waiting, for it to be a symptom of too few CPUs. */
#define QUEUED_SHARE 0.5
/* CPUs that the lock must keep idle, if the threads wait for CPUs even more than for it. */
#define LEAST_IDLE 0.25
#define IDLE_POOL_SHARE 0.75
/* Of its waiting, for a lock's waits to be ones that time out and are tried again. */
#define RETRIED_SHARE 0.5
#define ONE_HOLDER_SHARE 0.8
#define MOST_FINDINGS 3
#define LEAST_MENTIONED 0.1

/* The sites that wait for one lock. */
struct lock {
    const struct site_row *site; /* the largest */
    int64_t sites, blocked_ns, idle_ns, count, waiters;
    struct map serials; /* of the waiters */
};

typedef VEC(struct lock) lock_list;

static int64_t idle_for_ns(const struct survey *survey, const struct site_row *site)
{
    for (const struct link *link = idle_cause(survey->idle, CAUSE_LOCK)->root->children; link;
         link = link->sibling)
        if (link->place == site->place)
            return link->ns;
    return 0;
}

static bool is_retried(const struct site_row *site)
{
    const struct link *next = site->link ? link_largest_child(site->link) : NULL;
    return turns_are_taken(site->place->rota) ||
           (site->place->rota && site->place->reason == REASON_LOCK && next && !next->serial &&
            ratio(next->ns, site->link->ns) >= RETRIED_SHARE);
}

static uint64_t key_of(const struct site_row *site)
{
    const struct rota *rota = site->place->rota;
    if (rota && (site->place->reason == REASON_LOCK || turns_are_taken(rota)))
        return (uintptr_t)rota;
    return site->address && site->object_count == 1 && site->pid != NO_VALUE
               ? map_pair((uintptr_t)site->address, (uint64_t)site->pid)
               : (uintptr_t)site;
}

static void add_site(const struct survey *survey, struct lock *lock, const struct site_row *site)
{
    lock->site = lock->site ? lock->site : site;
    lock->sites++;
    lock->blocked_ns += site->blocked_ns;
    lock->idle_ns += idle_for_ns(survey, site);
    lock->count += site->count;
    if (site->link) {
        map_put(&lock->serials, site->link->serial);
        map_each (entry, &site->link->threads)
            map_put(&lock->serials, entry->key);
    }
    lock->waiters = max64(max64(lock->waiters, site->waiters), (int64_t)lock->serials.count);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock *a = left;
    const struct lock *b = right;
    return a->blocked_ns != b->blocked_ns ? compare64(b->blocked_ns, a->blocked_ns)
                                          : compare64(a->site - b->site, 0);
}

static lock_list find_locks(const struct survey *survey)
{
    lock_list locks = {0};
    struct map numbers = {0};
    site_each (site, survey)
        if (site->code == REASON_LOCK)
            add_site(survey, vec_at(&locks, map_index(&numbers, key_of(site), locks.count)), site);
    map_free(&numbers);
    vec_sort(&locks, compare_locks);
    return locks;
}

/* In a leader and followers pool, the one at the head holds the lock while it waits for work. It
 * does that parked, in epoll or accept, or with a time limit at the followers' own site. */
static bool awaits_work(const struct site_row *site, const struct place *holder)
{
    const char *call = holder->call ? holder->call : "";
    if (holder->key.is_interrupt)
        return site->place->reason == REASON_CONDITION;
    return place_is_site(holder) &&
           (holder->reason == REASON_CONDITION || holder->reason == REASON_PARKED ||
            after_prefix(call, "epoll") || after_prefix(call, "accept"));
}

static bool is_idle_pool(const struct site_row *site)
{
    int64_t idle_ns = 0;
    for (const struct link *link = site->link ? site->link->children : NULL; link;
         link = link->sibling)
        idle_ns += awaits_work(site, link->place) ? link->ns : 0;
    return site->link && !is_retried(site) && ratio(idle_ns, site->link->ns) >= IDLE_POOL_SHARE;
}

static bool is_symptom(const struct survey *survey, finding_list *findings, const struct lock *lock)
{
    const double *shares = lock->site->outcome_shares;
    if ((shares[OUTCOME_IO] >= SYMPTOM_SHARE && finding_find(findings, "io-wait")) ||
        (shares[OUTCOME_THROTTLED] >= SYMPTOM_SHARE && finding_find(findings, "cgroup-throttled")))
        return true;
    if (survey->scoped_starved_ns <= lock->blocked_ns)
        return false;
    struct finding *crowding = finding_find(findings, "oversubscribed");
    if (crowding && shares[OUTCOME_QUEUED] >= QUEUED_SHARE) {
        crowding->impact_ns += (int64_t)(shares[OUTCOME_QUEUED] * (double)lock->blocked_ns);
        crowding->helpers_of = 0;
        return true;
    }
    return ratio(lock->idle_ns, survey->wall_ns) < LEAST_IDLE;
}

static void say_lock(struct finding *finding, const struct site_row *site)
{
    if (site->object_count > 1 && site->place->reason == REASON_CONDITION)
        memory_append(&finding->summary,
                      " They wait on %s addresses, but it is one queue: they wake each other.",
                      units_count(site->object_count).text);
    else if (site->object)
        memory_append(&finding->summary, " The lock is %s `%s`%s.",
                      site->address ? "the global variable" : "on the file", site->object,
                      site->object_count > 1 ? ", among others" : "");
    else if (site->address)
        memory_append(&finding->summary, " The lock is at %s%s.", site->address,
                      site->object_count > 1 ? ", among others" : "");
}

static void say_state(char **text, const struct link_row *holder)
{
    if (!place_is_site(holder->place))
        memory_append(text, "%s",
                      strcmp(holder->reason, "queued") == 0 ? "waiting for a CPU" : holder->reason);
    else if (holder->place->reason == REASON_TIMER)
        memory_append(text, "asleep on a timer");
    else if (holder->call && strstr(holder->call, holder->reason))
        memory_append(text, "blocked in %s", holder->call);
    else
        memory_append(text, "blocked in %s (%s)", holder->call ? holder->call : "the kernel",
                      holder->reason);
}

/* As a transaction waits for its client. */
static void say_awaited(char **text, const struct link *holder)
{
    const struct link *next = link_largest_child(holder);
    if (next && next->serial && next->who.pid != holder->who.pid && next->who.comm &&
        holder->place->reason != REASON_IO && 2 * next->ns > holder->ns)
        memory_append(text, ", waiting for %s,", next->who.comm);
}

static int compare_links(const void *left, const void *right)
{
    return compare64((*(const struct link *const *)right)->ns,
                     (*(const struct link *const *)left)->ns);
}

/* Repeats are collapsed, so the link after the site's own is the thread at the head of the queue.
 */
static const struct place *say_holder(struct finding *finding, const struct site_row *site)
{
    VEC(const struct link *) holders = {0};
    for (const struct link *link = site->link ? site->link->children : NULL; link;
         link = link->sibling)
        if (link->serial && ratio(link->ns, site->link->ns) >= LEAST_MENTIONED)
            vec_push(&holders, link);
    vec_sort(&holders, compare_links);
    for (size_t i = 0; i < holders.count; i++) {
        struct link_row holder = link_describe(holders.items[i], site->link->ns);
        bool last = i == holders.count - 1;
        if (i == 0) {
            memory_append(&finding->summary, " Meanwhile the holder");
            if (holder.threads == 1)
                memory_append(&finding->summary, ", %s,",
                              finding_name(&holders.items[i]->who).text);
            facts_number(&finding->evidence, "holder_tid", holder.tid);
            facts_text(&finding->evidence, "holder_reason", holder.reason);
            facts_real(&finding->evidence, "holder_share", holder.share);
        }
        memory_append(&finding->summary, "%s", i == 0 ? " was " : last ? " and " : ", ");
        say_state(&finding->summary, &holder);
        say_awaited(&finding->summary, holders.items[i]);
        memory_append(&finding->summary, " %s%s%s", units_percent(holder.share).text,
                      i == 0 ? " of the time" : "", last ? "." : "");
    }
    const struct place *place = holders.count ? holders.items[0]->place : NULL;
    vec_free(&holders);
    return place;
}

/* A timeout tells nothing of the holder, but the other waits do. */
static void say_retries(struct finding *finding, const struct site_row *site)
{
    memory_append(&finding->summary,
                  " The waits time out and are tried again%s, as with an "
                  "interpreter's global lock.",
                  turns_are_taken(site->place->rota) ? ", and the threads run one at a time" : "");
    const struct link *link = site->link ? site->link->children : NULL;
    while (link && (link->place->key.term != TERM_RUNNING || !link->serial))
        link = link->sibling;
    if (link && !turns_are_taken(site->place->rota) &&
        ratio(link->serial_ns, link->ns) >= ONE_HOLDER_SHARE) {
        memory_append(&finding->summary, " The holder is mostly %s.",
                      finding_name(&link->who).text);
        facts_number(&finding->evidence, "holder_tid", link->who.tid);
    }
}

static const char *advice_for(const struct lock *lock, const struct place *holder)
{
    if (!lock->count)
        return "Look for a deadlock, or for a holder that is stuck in another wait.";
    if (is_retried(lock->site))
        return "More threads will not help. Do the computing in other processes, or in code that "
               "lets go of the lock.";
    if (holder && place_is_site(holder))
        return "The lock is held across another wait. Release it first, or shorten that wait; more "
               "threads or CPUs will not help.";
    return "Do less while holding the lock, or split what it guards; more threads will not help.";
}

static void report(const struct survey *survey, finding_list *findings, const struct lock *lock)
{
    const struct site_row *site = lock->site;
    AUTO_FREE char *process = waiting_process(site);
    int64_t idle_ns = lock->idle_ns;
    double threads = ratio(lock->blocked_ns, survey->wall_ns);
    struct finding *finding = finding_add(
        findings, "lock-contention", waiting_severity(survey, lock->blocked_ns), lock->blocked_ns);
    waiting_subject(finding, site);
    memory_append(&finding->title, "Threads of %s queue for a lock", process);
    memory_append(&finding->summary, "On average %.1f of %s thread%s wait%s for it", threads,
                  units_count(lock->waiters).text, units_plural(lock->waiters),
                  lock->waiters == 1 ? "s" : "");
    if (lock->sites > 1)
        memory_append(&finding->summary, ", at %s places in the code",
                      units_count(lock->sites).text);
    else if (site->p99_ns != NO_VALUE && !is_retried(site))
        memory_append(&finding->summary, ", with a p99 of %s", units_duration(site->p99_ns).text);
    memory_append(&finding->summary, "%s", lock->count ? "." : ", and none of them ever got it.");
    const struct place *holder = NULL;
    if (is_retried(site)) {
        say_retries(finding, site);
    } else {
        say_lock(finding, site);
        holder = say_holder(finding, site);
    }
    if (ratio(idle_ns, survey->wall_ns) >= LEAST_MENTIONED)
        memory_append(&finding->summary, " This left %.1f CPUs idle.",
                      ratio(idle_ns, survey->wall_ns));
    memory_append(&finding->advice, "%s", advice_for(lock, holder));

    facts_real(&finding->evidence, "threads", threads);
    facts_number(&finding->evidence, "waiters", lock->waiters);
    facts_number(&finding->evidence, "p99_ns", site->p99_ns);
    facts_number(&finding->evidence, "idle_ns", idle_ns);
    facts_text(&finding->evidence, "lock", site->object);
    facts_text(&finding->evidence, "address", site->address);
    waiting_say_stack(finding, site);
    waiting_suggest(finding, survey, site);
}

/* Some daemons park a thread on a mutex for good, so one that is never got matters only in a
 * program that was asked about. The same goes for the kernel's own threads. */
static void apply(const struct survey *survey, finding_list *findings)
{
    lock_list locks = find_locks(survey);
    int found = 0;
    vec_each (lock, &locks) {
        const struct site_row *site = lock->site;
        bool is_sure = site->place->reason == REASON_LOCK || is_retried(site);
        if (ratio(lock->blocked_ns, survey->wall_ns) >=
                (is_sure ? LEAST_FOR_MUTEX : LEAST_FOR_INFERRED) &&
            lock->blocked_ns >= SHORTEST_NS &&
            ((lock->count && !site->kernel) || scope_limits_threads(survey->context->scope)) &&
            !is_idle_pool(site) && !is_symptom(survey, findings, lock) && found++ < MOST_FINDINGS)
            report(survey, findings, lock);
        map_free(&lock->serials);
    }
    vec_free(&locks);
}

const struct rule lock_contention_rule = {apply, {"lock-contention"}, SEES_REASONS};
