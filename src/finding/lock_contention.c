/* lock-contention: threads queue for a lock, and no other finding accounts for that. It runs after
 * the rules that a lock can be a symptom of. */
#include "finding/waiting.h"

/* Average waiters. A pool whose threads hand work to each other can pass for a lock with one. */
#define LEAST_FOR_MUTEX 0.5
#define LEAST_FOR_INFERRED 2.0
#define SHORTEST_NS (100 * MS)
/* Of the lock's waiting, for it to be a symptom of too few CPUs. */
#define QUEUED_SHARE 0.5
/* CPUs that the lock must keep idle, if the threads wait for CPUs even more than for it. */
#define LEAST_IDLE 0.25
#define IDLE_POOL_SHARE 0.75
#define MOST_FINDINGS 3
#define LEAST_MENTIONED 0.1

static int64_t idle_for_ns(const struct survey *survey, const struct site_row *site)
{
    for (const struct link *link = idle_cause(survey->idle, CAUSE_LOCK)->root->children; link;
         link = link->sibling)
        if (link->place == site->place)
            return link->ns;
    return 0;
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
    return site->link && ratio(idle_ns, site->link->ns) >= IDLE_POOL_SHARE;
}

static bool is_symptom(const struct survey *survey, finding_list *findings,
                       const struct site_row *site)
{
    const double *shares = site->outcome_shares;
    if ((shares[OUTCOME_IO] >= SYMPTOM_SHARE && finding_find(findings, "io-wait")) ||
        (shares[OUTCOME_THROTTLED] >= SYMPTOM_SHARE && finding_find(findings, "cgroup-throttled")))
        return true;
    if (survey->scoped_starved_ns <= site->blocked_ns)
        return false;
    struct finding *crowding = finding_find(findings, "oversubscribed");
    if (crowding && shares[OUTCOME_QUEUED] >= QUEUED_SHARE) {
        crowding->impact_ns += (int64_t)(shares[OUTCOME_QUEUED] * (double)site->blocked_ns);
        return true;
    }
    return ratio(idle_for_ns(survey, site), survey->wall_ns) < LEAST_IDLE;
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

static int compare_links(const void *left, const void *right)
{
    return compare64(((const struct link_row *)right)->ns, ((const struct link_row *)left)->ns);
}

/* Repeats are collapsed, so the link after the site's own is the thread at the head of the queue.
 */
static const struct place *say_holder(struct finding *finding, const struct site_row *site)
{
    link_rows holders = {0};
    for (const struct link *link = site->link ? site->link->children : NULL; link;
         link = link->sibling)
        if (link->serial && ratio(link->ns, site->link->ns) >= LEAST_MENTIONED)
            vec_push(&holders, link_describe(link, site->link->ns));
    vec_sort(&holders, compare_links);
    const struct link_row *main = holders.items;
    const struct place *place = main ? main->place : NULL;
    if (main) {
        memory_append(&finding->summary, " Meanwhile the holder");
        if (main->threads == 1)
            memory_append(&finding->summary, ", %s,",
                          finding_name(&(struct identity){main->tid, main->pid, main->comm}).text);
        facts_number(&finding->evidence, "holder_tid", main->tid);
        facts_text(&finding->evidence, "holder_reason", main->reason);
        facts_real(&finding->evidence, "holder_share", main->share);
    }
    vec_each (holder, &holders) {
        bool last = holder == holders.items + holders.count - 1;
        memory_append(&finding->summary, "%s", holder == main ? " was " : last ? " and " : ", ");
        say_state(&finding->summary, holder);
        memory_append(&finding->summary, " %s%s%s", units_percent(holder->share).text,
                      holder == main ? " of the time" : "", last ? "." : "");
    }
    vec_free(&holders);
    return place;
}

static const char *advice_for(const struct site_row *site, const struct place *holder)
{
    if (!site->count)
        return "Look for a deadlock, or for a holder that is stuck in another wait.";
    if (holder && place_is_site(holder))
        return "The lock is held across another wait. Release it first, or shorten that wait; more "
               "threads or CPUs will not help.";
    return "Do less while holding the lock, or split what it guards; more threads will not help.";
}

static void report(const struct survey *survey, finding_list *findings, const struct site_row *site)
{
    AUTO_FREE char *process = waiting_process(site);
    int64_t idle_ns = idle_for_ns(survey, site);
    struct finding *finding = finding_add(
        findings, "lock-contention", waiting_severity(survey, site->blocked_ns), site->blocked_ns);
    waiting_subject(finding, site);
    memory_append(&finding->title, "Threads of %s queue for a lock", process);
    memory_append(&finding->summary, "On average %.1f of %s thread%s wait%s for it", site->threads,
                  units_count(site->waiters).text, units_plural(site->waiters),
                  site->waiters == 1 ? "s" : "");
    if (site->p99_ns != NO_VALUE)
        memory_append(&finding->summary, ", with a p99 of %s", units_duration(site->p99_ns).text);
    memory_append(&finding->summary, "%s", site->count ? "." : ", and none of them ever got it.");
    say_lock(finding, site);
    const struct place *holder = say_holder(finding, site);
    if (ratio(idle_ns, survey->wall_ns) >= LEAST_MENTIONED)
        memory_append(&finding->summary, " This left %.1f CPUs idle.",
                      ratio(idle_ns, survey->wall_ns));
    memory_append(&finding->advice, "%s", advice_for(site, holder));

    facts_real(&finding->evidence, "threads", site->threads);
    facts_number(&finding->evidence, "waiters", site->waiters);
    facts_number(&finding->evidence, "p99_ns", site->p99_ns);
    facts_number(&finding->evidence, "idle_ns", idle_ns);
    facts_text(&finding->evidence, "lock", site->object);
    facts_text(&finding->evidence, "address", site->address);
    waiting_say_stack(finding, site);
    waiting_suggest(finding, survey, site);
}

/* Some daemons park a thread on a mutex for good, so one that is never got matters only in a
 * program that was asked about. The same goes for the kernel's own threads. */
void rule_lock_contention(const struct survey *survey, finding_list *findings)
{
    int found = 0;
    site_each (site, survey) {
        double least = site->place->reason == REASON_LOCK ? LEAST_FOR_MUTEX : LEAST_FOR_INFERRED;
        if (site->code == REASON_LOCK && site->threads >= least &&
            site->blocked_ns >= SHORTEST_NS &&
            ((site->count && !site->kernel) || scope_limits_threads(survey->context->scope)) &&
            !is_idle_pool(site) && !is_symptom(survey, findings, site) && found++ < MOST_FINDINGS)
            report(survey, findings, site);
    }
}

const struct rule lock_contention_rule = {rule_lock_contention, {"lock-contention"}, SEES_REASONS};
