/* stuck and deadlock. */
#include <inttypes.h>

#include "diagnosis/causes/causes.h"
#include "diagnosis/wording/wording.h"

#define MOST_TOLD 6
#define CALLERS_SHOWN 3

static const struct stack *stack_of(const struct diagnosis_input *input,
                                    const struct thread_activity *thread)
{
    const struct last_sleep *sleep = &thread->last_sleep;
    return stack_has_user_frames(sleep->wait.stack)
               ? sleep->wait.stack
               : site_stack(input, graph_site(input->graph, sleep->place));
}

static void say_object(char **text, const struct wait *wait)
{
    if (wait->object)
        memory_append(text, " `%s`", wait->object);
    else if (wait->address)
        memory_append(text, " the one at %#" PRIx64, wait->address);
}

static void say_owner(struct finding *finding, const struct diagnosis_input *input,
                      const struct thread_activity *owner)
{
    const struct visit *visit = graph_main_sleep(owner);
    const struct place *place = owner->last_sleep.place && owner->last_sleep.ns > owner->on_cpu_ns
                                    ? owner->last_sleep.place
                                : visit ? visit->place
                                        : NULL;
    memory_append(&finding->summary, " It is up to %s, which is ", phrase_thread(&owner->who).text);
    if (place) {
        say_state(&finding->summary, place);
        say_in(&finding->summary,
               place == owner->last_sleep.place
                   ? stack_of(input, owner)
                   : site_stack(input, graph_site(input->graph, place)),
               CALLERS_SHOWN);
    } else {
        memory_append(&finding->summary, "running");
    }
    memory_append(&finding->summary, ".");
    if (!place)
        say_what_it_runs(finding, input, owner);
    facts_number(&finding->evidence, "holder_tid", owner->who.tid);
    finding_add_thread(finding, "culprit", &owner->who, NO_VALUE);
}

void word_stuck(struct finding *finding, const struct diagnosis_input *input,
                const struct loss_group *group)
{
    const struct wait_site *site = group->vias.items[0].site;
    const struct thread_activity *thread = group->root.thread;
    vec_each (victim, &group->victims)
        thread = thread->last_sleep.place != site->place &&
                         victim->thread->last_sleep.place == site->place
                     ? victim->thread
                     : thread;
    const struct thread_activity *owner = stuck_owner(input->graph, thread);
    const struct wait *wait = &thread->last_sleep.wait;
    int64_t count = group_thread_count(group);
    bool is_lock = site->reason == REASON_LOCK;

    finding_about_thread(finding, &thread->who);
    memory_append(&finding->title, "%s thread%s of %s %s stuck%s", units_count(count).text,
                  units_plural(count), phrase_program(thread->role->program).text,
                  count == 1 ? "is" : "are", is_lock ? " on a lock" : "");
    say_victims(&finding->summary, group);
    memory_append(&finding->summary, " %s ", count == 1 ? "has been" : "have been");
    if (is_lock)
        memory_append(&finding->summary, "waiting for a lock");
    else
        say_state(&finding->summary, site->place);
    if (wait->object && !is_lock)
        memory_append(&finding->summary, " on %s", wait->object);
    memory_append(&finding->summary, " for at least %s, in the middle of work, and %s.",
                  units_duration(thread->last_sleep.ns).text,
                  !is_lock     ? "the wait has not ended"
                  : count == 1 ? "has not got it"
                               : "none of them ever got it");
    if (is_lock && (wait->object || wait->address)) {
        memory_append(&finding->summary, " The lock is");
        say_object(&finding->summary, wait);
        memory_append(&finding->summary, ".");
    }
    if (owner && owner != thread)
        say_owner(finding, input, owner);
    else if (wait->owner && !owner)
        memory_append(&finding->summary, " Its holder, thread %d, is gone or out of sight.",
                      wait->owner);
    if (is_lock && (!owner || owner == thread))
        memory_append(&finding->advice, "Look for a holder that waits for something else, such as "
                                        "a transaction that was left open, or for a deadlock.");
    else if (owner)
        memory_append(&finding->advice,
                      "Find out why that thread does not go on; nothing else will help.");
    else if (site->reason == REASON_IO)
        memory_append(&finding->advice,
                      "Check the device, or the server of the file system, and the kernel's log.");
    else if (site->reason == REASON_PIPE || site->reason == REASON_NET)
        memory_append(&finding->advice,
                      "Check the other end, which has stopped answering or reading.");

    facts_number(&finding->evidence, "threads", count);
    facts_number(&finding->evidence, "longest_wait_ns", thread->last_sleep.ns);
    facts_text(&finding->evidence, "reason", reason_names[site->reason]);
    facts_text(&finding->evidence, "call", site->place->call);
    facts_text(&finding->evidence, "object", wait->object);
    say_where(finding, input, stack_of(input, thread));
    suggest_waits(finding, input, thread);
}

static bool waits_for_lock(const struct diagnosis_input *input,
                           const struct thread_activity *thread)
{
    return graph_site(input->graph, thread->last_sleep.place)->reason == REASON_LOCK;
}

static void say_step(struct finding *finding, const struct diagnosis_input *input,
                     const struct thread_activity *thread, const struct thread_activity *owner)
{
    const struct wait *wait = &thread->last_sleep.wait;
    bool is_lock = !owner || waits_for_lock(input, thread);
    memory_append(&finding->summary, "\n%s %s", phrase_thread(&thread->who).text,
                  is_lock ? "waits for" : "is ");
    if (!is_lock)
        say_state(&finding->summary, thread->last_sleep.place);
    else if (wait->object || wait->address)
        say_object(&finding->summary, wait);
    else
        memory_append(&finding->summary, " a lock");
    if (owner)
        memory_append(&finding->summary, is_lock ? ", which %s holds" : ", for %s",
                      owner == thread ? "it" : phrase_thread(&owner->who).text);
    say_in(&finding->summary, stack_of(input, thread), CALLERS_SHOWN);
    finding_add_thread(finding, "culprit", &thread->who, NO_VALUE);
}

void word_deadlock(struct finding *finding, const struct diagnosis_input *input,
                   const struct loss_group *group)
{
    const struct thread_activity *first = group->root.thread;
    bool is_cycle = group->root.detail;
    char *tids = NULL;
    int64_t length = 0, locks = 0, count = group_thread_count(group);
    finding_about_thread(finding, &first->who);
    memory_append(&finding->title,
                  is_cycle ? "Threads of %s are in a deadlock"
                           : "All threads of %s wait for each other",
                  phrase_program(first->role->program).text);
    memory_append(
        &finding->summary, "%s",
        is_cycle ? "Each of these waits for the next, so none can ever go on."
                 : "Every thread of the process waits for another of them, with no time limit. "
                   "That is a deadlock, unless the program is waiting for a signal.");
    for (const struct thread_activity *thread = first; thread && (!length || thread != first);
         length++) {
        const struct thread_activity *owner = is_cycle ? stuck_owner(input->graph, thread) : NULL;
        locks += waits_for_lock(input, thread);
        if (length < MOST_TOLD)
            say_step(finding, input, thread, owner);
        memory_append(&tids, "%s%" PRId64, tids ? "," : "", thread->who.tid);
        thread = is_cycle ? owner : NULL;
    }
    vec_each (victim, &group->victims)
        if (!is_cycle && victim->thread != first && length++ < MOST_TOLD)
            say_step(finding, input, victim->thread, NULL);
    if (count > length)
        memory_append(&finding->summary, "\n%s more wait%s behind them.",
                      units_count(count - length).text, count - length == 1 ? "s" : "");
    if (is_cycle)
        memory_append(
            &finding->advice, "%s",
            !locks ? "Read from the pipe or socket while the other end writes, and only then wait "
                     "for it."
            : locks == 1
                ? "It takes a lock that it holds already. Let go first, or use a recursive one."
                : "Take these locks in one order everywhere.");
    const char *cycle = phrase_keep(input, tids);
    facts_text(&finding->evidence, "cycle", is_cycle ? cycle : NULL);
    facts_number(&finding->evidence, "threads", count);
    suggest_waits(finding, input, first);
}
