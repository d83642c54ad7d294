/* lock-contention and priority-inversion. */
#include <inttypes.h>

#include "diagnosis/causes/causes.h"
#include "diagnosis/wording/wording.h"
#include "report/links.h"
#include "report/waits.h"

/* As an interpreter's global lock, whose waits time out and are tried again. */
static bool is_retried(const struct wait_site *site)
{
    const struct link *next = site->link ? link_largest_child(site->link) : NULL;
    return gil_is_likely(site->place->timed_futex) ||
           (site->place->timed_futex && site->place->reason == REASON_LOCK && next &&
            !next->serial && ratio(next->ns, site->link->ns) >= HALF);
}

/* A Java thread waits at an address of its own, which is not the lock's. */
static void say_lock(struct finding *finding, const struct diagnosis_input *input,
                     const struct wait_site *site, bool speaks)
{
    const struct site_sum *sum = waits_sum(input->waits, site->place);
    const struct wait_object *object = sum ? site_sum_largest_object(sum) : NULL;
    const char *name = object ? object->name : NULL;
    const char *address = object && object->address
                              ? phrase_keep(input, memory_printf("%#" PRIx64, object->address))
                              : NULL;
    const char *others = sum && sum->objects.count > 1 ? ", among others" : "";
    /* Java's locks are all taken in its library, so there that says nothing. */
    const struct frame *taker = stack_first_source(site->example.stack);
    taker = taker && strstr(taker->file, ".py") ? taker : NULL;
    facts_text(&finding->evidence, "lock", name);
    facts_text(&finding->evidence, "address", address);
    if (!speaks)
        return;
    if (*others && site->place->reason == REASON_CONDITION)
        memory_append(&finding->summary,
                      " They wait on %s addresses, but it is one queue: they wake each other.",
                      units_count((int64_t)sum->objects.count).text);
    else if (name && (address || site->place->key.reason == REASON_LOCK))
        memory_append(&finding->summary, " The lock is %s `%s`%s.",
                      address ? "the global variable" : "on the file", name, others);
    else if (taker && known_is_library(taker))
        memory_append(&finding->summary, " The lock is taken in the library's %s (%s).",
                      taker->symbol, taker->file);
    else if (address && !known_java_callers(site->example.stack))
        memory_append(&finding->summary, " The lock is at %s%s.", address, others);
    else if (site->place->call && site->place->key.reason != REASON_LOCK &&
             site->place->key.reason != REASON_CONDITION)
        memory_append(&finding->summary,
                      " It is the program's own lock, for which they wait in %s.",
                      site->place->call);
}

/* As a transaction waits for its client. */
static void say_awaited(char **text, const struct link *holder)
{
    const struct link *next = link_largest_child(holder);
    if (next && next->serial && next->who.pid != holder->who.pid && next->who.comm &&
        next->who.comm != holder->who.comm && holder->place->reason != REASON_IO &&
        2 * next->ns > holder->ns)
        memory_append(text, ", waiting for %s,", next->who.comm);
}

static int compare_links(const void *left, const void *right)
{
    return compare64((*(const struct link *const *)right)->ns,
                     (*(const struct link *const *)left)->ns);
}

/* Repeats are collapsed, so the link after the site's own is the thread at the head of the queue,
 * unless that waits for the same lock elsewhere. */
static const struct link *head_of(const struct loss_group *group, const struct link *link)
{
    for (const struct link *next = link; next; next = link_largest_child(next)) {
        bool is_in_queue = false;
        vec_each (via, &group->vias)
            is_in_queue |= via->site->place == next->place;
        if (!is_in_queue || (next != link && 2 * next->ns < link->ns))
            break;
        link = next;
    }
    return link;
}

/* A chain follows the thread that ends a wait. An unfair lock may go to one that came later. */
static const struct link *say_holder(struct finding *finding, const struct graph *graph,
                                     const struct link *queue)
{
    VEC(const struct link *) holders = {0};
    int64_t unknown_ns = 0;
    link_each_child (link, queue) {
        const struct wait_site *site = graph_site(graph, link->place);
        if (site && site_is_idle_pool(site))
            unknown_ns += link->ns;
        else if (link->serial && ratio(link->ns, queue->ns) >= A_LITTLE)
            vec_push(&holders, link);
    }
    vec_sort(&holders, compare_links);
    for (size_t i = 0; i < holders.count; i++) {
        const struct link *link = holders.items[i];
        struct link_row holder = link_describe(link, queue->ns);
        bool last = i == holders.count - 1;
        if (i == 0) {
            memory_append(&finding->summary, " Meanwhile the holder");
            if (holder.threads == 1)
                memory_append(&finding->summary, ", %s,", phrase_thread(&link->who).text);
            facts_number(&finding->evidence, "holder_tid", holder.tid);
            facts_text(&finding->evidence, "holder_reason", holder.reason);
            facts_real(&finding->evidence, "holder_share", holder.share);
            finding_add_thread(finding, "culprit", &link->who, NO_VALUE);
        }
        memory_append(&finding->summary, "%s", i == 0 ? " was " : last ? " and " : ", ");
        say_state(&finding->summary, link->place);
        say_awaited(&finding->summary, link);
        memory_append(&finding->summary, " %s%s", units_percent(holder.share).text,
                      i == 0 ? " of the time" : "");
    }
    const struct link *largest = holders.count ? holders.items[0] : NULL;
    if (largest && ratio(unknown_ns, queue->ns) >= A_LITTLE)
        memory_append(&finding->summary, ", and is not known for %s",
                      units_percent(ratio(unknown_ns, queue->ns)).text);
    if (largest)
        memory_append(&finding->summary, ".");
    vec_free(&holders);
    return largest;
}

static void say_main_holder(struct finding *finding, const struct identity *who)
{
    memory_append(&finding->summary, " The holder is mostly %s.", phrase_thread(who).text);
    facts_number(&finding->evidence, "holder_tid", who->tid);
    finding_add_thread(finding, "culprit", who, NO_VALUE);
}

/* A timeout tells nothing of the holder, but the other waits do. */
static const struct link *say_retries(struct finding *finding, const struct wait_site *site)
{
    bool in_turns = gil_changes_hands(site->place->timed_futex);
    memory_append(
        &finding->summary,
        " The waits time out and are tried again%s, as with an interpreter's global lock.",
        in_turns ? ", and the threads run one at a time" : "");
    link_each_child (link, in_turns ? NULL : site->link) {
        if (link->place->key.term == TERM_RUNNING && link->serial &&
            ratio(link->serial_ns, link->ns) >= MOST) {
            say_main_holder(finding, &link->who);
            return link;
        }
    }
    return NULL;
}

/* Whichever thread of the process runs Python holds it. */
static void say_gil_holders(struct finding *finding, const struct diagnosis_input *input,
                            const struct thread_activity *waiter)
{
    const struct thread_activity *busiest = waiter;
    struct samples samples = {0};
    vec_each (thread, &input->graph->activity->threads) {
        if (thread->process.serial != waiter->process.serial)
            continue;
        samples_merge(&samples, &thread->samples);
        busiest = thread->samples.count > busiest->samples.count ? thread : busiest;
    }
    memory_append(&finding->summary,
                  " It is the interpreter's global lock, the GIL, which lets one thread at a time "
                  "run Python.");
    if (ratio(busiest->samples.count, samples.count) >= MOST) {
        say_main_holder(finding, &busiest->who);
        say_what_it_runs(finding, input, busiest);
    } else {
        say_samples(finding, input, &samples, "the threads that take it");
    }
    samples_free(&samples);
}

static void say_holders_place(struct finding *finding, const struct diagnosis_input *input,
                              const struct link *holder)
{
    const struct wait_site *site = graph_site(input->graph, holder->place);
    const struct thread_activity *thread = graph_thread(input->graph, holder->serial);
    AUTO_FREE char *callers = NULL;
    if (site && say_callers(&callers, site_stack(input, site), 2))
        memory_append(&finding->summary, " It waits in %s.", callers);
    else if (thread && holder->place->key.term == TERM_RUNNING)
        say_what_it_runs(finding, input, thread);
}

void word_lock(struct finding *finding, const struct diagnosis_input *input,
               const struct loss_group *group)
{
    const struct wait_site *site = group->root.site;
    const struct thread_activity *worst = group->victims.items[0].thread;
    int64_t waiters = group_thread_count(group), idle_ns = 0, sites = 0;
    vec_each (via, &group->vias) {
        idle_ns += input_idle_ns(input, CAUSE_LOCK, via->site->place);
        site = sites || via->is_behind ? site : via->site;
        sites += !via->is_behind;
    }
    int64_t p99_ns = site_percentile_ns(input, site, 99);
    double threads = ratio(group->ns, input->wall_ns);
    finding_about_thread(finding, &worst->who);
    memory_append(&finding->title, "Threads of %s queue for a lock",
                  phrase_program(group->root.thread->role->program).text);
    memory_append(&finding->summary, "On average %.1f of %s thread%s wait%s for it", threads,
                  units_count(waiters).text, units_plural(waiters), waiters == 1 ? "s" : "");
    if (sites > 1)
        memory_append(&finding->summary, ", at %s places in the code", units_count(sites).text);
    else if (p99_ns != NO_VALUE && !is_retried(site))
        memory_append(&finding->summary, ", with a p99 of %s", units_duration(p99_ns).text);
    memory_append(&finding->summary, ".");
    say_lock(finding, input, site, !is_retried(site));
    bool is_gil = site->place->timed_futex && site->place->timed_futex->is_named;
    if (is_gil)
        say_gil_holders(finding, input, worst);
    const struct link *holder = is_gil             ? NULL
                                : is_retried(site) ? say_retries(finding, site)
                                : site->link
                                    ? say_holder(finding, input->graph, head_of(group, site->link))
                                    : NULL;
    if (holder)
        say_holders_place(finding, input, holder);
    if (ratio(idle_ns, input->wall_ns) >= A_LITTLE)
        memory_append(&finding->summary, " This left %.1f CPUs idle.",
                      ratio(idle_ns, input->wall_ns));
    memory_append(&finding->advice, "%s",
                  is_retried(site) ? "More threads will not help. Do the computing in other "
                                     "processes, or in code that lets go of the lock."
                  : holder && place_is_site(holder->place)
                      ? "The lock is held across another wait. Release it first, or shorten that "
                        "wait; more threads or CPUs will not help."
                      : "Do less while holding the lock, or split what it guards; more threads "
                        "will not help.");

    facts_real(&finding->evidence, "threads", threads);
    facts_number(&finding->evidence, "waiters", waiters);
    facts_number(&finding->evidence, "p99_ns", p99_ns);
    facts_number(&finding->evidence, "idle_ns", idle_ns);
    say_where(finding, input, site_stack(input, site));
    suggest_waits(finding, input, group->root.thread);
}

void word_inversion(struct finding *finding, const struct diagnosis_input *input,
                    const struct loss_group *group)
{
    const struct thread_activity *holder = group->root.thread, *waiter = group->root.detail;
    int64_t preempted_ns = 0, waited_ns = 0;
    const struct preemptor *preemptor = queued_main_preemptor(input->graph, holder, &preempted_ns);
    vec_each (victim, &group->victims)
        waited_ns += victim->thread == waiter ? victim->ns : 0;
    finding_about_thread(finding, &waiter->who);
    finding_add_thread(finding, "culprit", &preemptor->who, NO_VALUE);
    memory_append(&finding->title, "%s waits for a lock whose holder is kept off the CPU",
                  phrase_thread(&waiter->who).text);
    memory_append(&finding->summary, "%s, with ", phrase_thread(&waiter->who).text);
    say_priority(&finding->summary, waiter->priority);
    memory_append(&finding->summary, ", waited %s for the lock. Its holder, %s, has ",
                  units_duration(waited_ns).text, phrase_thread(&holder->who).text);
    say_priority(&finding->summary, holder->priority);
    memory_append(&finding->summary, ", and waited %s for a CPU while %s ran, with ",
                  units_duration(preempted_ns).text, phrase_thread(&preemptor->who).text);
    say_priority(&finding->summary, preemptor->priority);
    memory_append(&finding->summary, ". So the holder's low priority holds up a higher one.");
    memory_append(&finding->advice,
                  "Use a lock that passes the waiter's priority on to the holder, as with "
                  "PTHREAD_PRIO_INHERIT, or raise the holder's priority.");
    facts_number(&finding->evidence, "priority", waiter->priority);
    facts_number(&finding->evidence, "holder_tid", holder->who.tid);
    facts_number(&finding->evidence, "holder_priority", holder->priority);
    facts_number(&finding->evidence, "preemptor_tid", preemptor->who.tid);
    facts_text(&finding->evidence, "preemptor", preemptor->who.comm);
    facts_number(&finding->evidence, "preemptor_priority", preemptor->priority);
    if (group->vias.count) {
        say_lock(finding, input, group->vias.items[0].site, true);
        say_where(finding, input, site_stack(input, group->vias.items[0].site));
    }
    finding_suggest(finding, input, "threads -t %" PRId64 " --path", waiter->who.tid);
}
