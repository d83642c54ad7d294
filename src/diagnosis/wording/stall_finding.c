/* The `stall` finding. */
#include <inttypes.h>

#include "diagnosis/stalls.h"
#include "diagnosis/wording/wording.h"

static const char *advice_for(const struct stall_part *part)
{
    if (part->kind == PART_THROTTLED)
        return "Raise the quota, or allow it a burst; a shorter period makes each stop shorter.";
    if (part->kind == PART_PREEMPTED)
        return part->holder
                   ? "Give the lock priority inheritance, or keep its holder and that "
                     "thread on different CPUs."
                   : "Give the two threads different CPUs, or this one the higher priority.";
    if (part->kind == PART_INTERRUPT)
        return "Move that interrupt to another CPU.";
    if (part->kind == PART_LATE_TIMER)
        return "Interrupts were off, or the CPU was slow to leave idle; `rtla timerlat` tells "
               "which.";
    if (part->holder)
        return part->wait->reason == REASON_LOCK ? "Do that outside the lock." : NULL;
    if (part_is_fault(part))
        return "Touch those pages ahead of time, and keep them in memory with mlock.";
    return "Move that work to another thread, or do it in smaller steps.";
}

static const char *term_of(const struct stall_part *part)
{
    return part->kind == PART_RUNNING     ? "running"
           : part->kind == PART_INTERRUPT ? "interrupted"
           : part->kind == PART_THROTTLED ? "throttled"
           : part->kind == PART_PREEMPTED ? "queued"
                                          : "blocked";
}

static void add_participants(struct finding *finding, const struct stall_fault *fault)
{
    const struct stall_part *part = fault->part;
    const struct identity *who = &fault->worst->thread->who;
    finding_add_thread(finding, "victim", who, 0);
    finding_set_term(finding, who->tid, NO_VALUE, part->wait ? "blocked" : term_of(part));
    finding->participant_rows.items[0].reason = part->wait ? part_cause(part) : NULL;
    if (part->preemptor) {
        finding_add_thread(finding, "culprit", &part->preemptor_who, NO_VALUE);
        finding_set_term(finding, part->preemptor_who.tid, NO_VALUE, "running");
    }
    if (part->holder) {
        finding_add_thread(finding, "culprit", &part->holder_who, NO_VALUE);
        finding_set_term(finding, part->holder_who.tid, NO_VALUE, term_of(part));
    }
    vec_each (stall, &fault->stalls) {
        if (finding->participant_rows.count < MOST_PARTICIPANTS)
            finding_add_thread(finding, "victim", &(*stall)->thread->who, 0);
        vec_each (row, &finding->participant_rows)
            if (row->tid == (*stall)->thread->who.tid && row->lost_ns != NO_VALUE)
                row->lost_ns += (*stall)->ns;
    }
    finding_add_cpu(finding, part->cpu);
}

/* How much a stack tells: more with a function of the user's. */
static int worth_of(const struct stack *stack)
{
    return stack_has_user_frames(stack) + (known_users_frame(stack) != NULL);
}

/* A short run may have no sample, or one at its edge, where another of the same cause has more. */
static const struct stack *stack_of(const struct stall_fault *fault)
{
    const struct stack *best = fault->part->stack;
    vec_each (stall, &fault->stalls)
        vec_each (part, &(*stall)->parts)
            if (part->kind == fault->part->kind && part->place == fault->part->place &&
                part_culprit(part) == part_culprit(fault->part) &&
                worth_of(part->stack) > worth_of(best))
                best = part->stack;
    return best;
}

/* What a preemptor ran at other times, if no sample fell in this one. */
static void say_other_samples(struct finding *finding, const struct diagnosis_input *input,
                              const struct stall_fault *fault)
{
    const struct thread_activity *thread = graph_thread(input->graph, fault->part->preemptor);
    const struct stack *stack =
        thread ? hotspots_of(&thread->samples, input->strings).spots[0].stack : NULL;
    const char *function = known_users_function(stack, NULL);
    if (function)
        memory_append(&finding->summary, " Over the whole trace, %s was sampled most in %s.",
                      phrase_thread(&thread->who).text, function);
    facts_text(&finding->evidence, "hot_function", function);
}

static void add_evidence(struct finding *finding, const struct stall_fault *fault)
{
    const struct stall *stall = fault->worst;
    const struct identity *culprit = stall_culprit(stall, fault->part);
    int64_t period_ns = stalled_thread_period_ns(stall->thread);
    facts *evidence = &finding->evidence;
    facts_text(evidence, "kind", stall_kind_name(stall->kind));
    facts_number(evidence, "start_ns", stall->start_ns);
    facts_number(evidence, "duration_ns", stall->ns);
    facts_number(evidence, "count", (int64_t)fault->stalls.count);
    facts_number(evidence, "usual_ns", stall_usual_ns(stall));
    facts_number(evidence, "period_ns", period_ns ? period_ns : NO_VALUE);
    facts_text(evidence, "cause", part_cause(fault->part));
    facts_number(evidence, "cause_ns", fault->part->ns);
    facts_text(evidence, "culprit", stall_culprit_name(stall, fault->part));
    facts_number(evidence, "culprit_tid", culprit ? culprit->tid : NO_VALUE);
}

void word_stall(struct finding *finding, const struct diagnosis_input *input,
                const struct stall_fault *fault)
{
    const struct stall *stall = fault->worst;
    struct stall_part part = *fault->part;
    part.stack = stack_of(fault);
    finding_about_thread(finding, &stall->thread->who);
    finding_cover(finding, (struct window){stall->start_ns, stall->start_ns + stall->ns});
    add_participants(finding, fault);
    add_evidence(finding, fault);

    say_stall(&finding->title, stall);
    memory_append(&finding->summary, "At %s, it spent %s ",
                  phrase_moment(input->period, stall->start_ns).text, units_duration(part.ns).text);
    say_part(&finding->summary, stall, &part);
    vec_each (other, &stall->parts) {
        if (other == fault->part || ratio(other->ns, stall->ns) < A_PART)
            continue;
        memory_append(&finding->summary, "; and %s ", units_duration(other->ns).text);
        say_part(&finding->summary, stall, other);
    }
    memory_append(&finding->summary, ".");
    say_habit(&finding->summary, stall);
    if (fault->stalls.count > 1)
        memory_append(&finding->summary, " %s stalls have this cause, %s in all.",
                      units_count((int64_t)fault->stalls.count).text,
                      units_duration(fault->ns).text);
    if (!part.stack)
        say_other_samples(finding, input, fault);
    say_where(finding, input, part.stack);
    if (advice_for(&part))
        memory_append(&finding->advice, "%s", advice_for(&part));
    finding_suggest(finding, input, "stalls -t %" PRId64, stall->thread->who.tid);
}
