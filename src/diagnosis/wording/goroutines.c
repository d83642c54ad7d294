/* lock-contention, bottleneck, stuck and single-cpu-saturated, for goroutines. */
#include <inttypes.h>
#include <math.h>

#include "diagnosis/causes/goroutines.h"
#include "diagnosis/policy.h"
#include "diagnosis/wording/wording.h"

#define WORK_CALLERS 3
#define LIMIT_CALLERS 2

static const char *words_for(enum goroutine_state state)
{
    static const char *const words[GOROUTINE_STATES] = {
        [GOROUTINE_MUTEX] = "for a mutex",
        [GOROUTINE_SEND] = "to send on a channel",
        [GOROUTINE_RECEIVE] = "to receive from a channel",
        [GOROUTINE_SELECT] = "in a select",
        [GOROUTINE_SLEEP] = "in time.Sleep",
        [GOROUTINE_NET] = "for the network or a pipe",
        [GOROUTINE_GC] = "for the collector",
        [GOROUTINE_GROUP] = "for a WaitGroup",
        [GOROUTINE_CONDITION] = "for a condition",
        [GOROUTINE_POOL] = "for a place in a pool"};
    return words[state] ? words[state] : "in the run time";
}

static void say_goroutines(char **text, const struct goroutine_fault *fault)
{
    memory_append(text, "%.1f goroutines wait %s", goroutine_average(fault->process, fault->ns),
                  words_for(main_waiters(fault)->state));
}

const struct stack *say_goroutine_limit(char **text, const struct diagnosis_input *input,
                                        const struct limit *limit)
{
    const struct goroutine_fault *fault = limit->goroutines;
    memory_append(text, "%s is ", phrase_program(limit->program).text);
    if (!fault->queue) {
        memory_append(text, "limited by one goroutine, which is on a CPU %s of the time.",
                      units_percent(limit->share).text);
        AUTO_FREE char *spots = NULL;
        struct hotspots hot = say_hotspots(&spots, input, &fault->work.samples);
        if (spots)
            memory_append(text, " Of its samples, %s.", spots);
        return hot.spots[0].stack;
    }
    memory_append(text, "%s: on average ",
                  fault->cause == LOSS_LOCK         ? "limited by a lock"
                  : fault->cause == LOSS_BOTTLENECK ? "limited by a pool that is never free"
                                                    : "stuck");
    say_goroutines(text, fault);
    say_in(text, main_waiters(fault)->stack, LIMIT_CALLERS);
    memory_append(text, ".");
    return main_waiters(fault)->stack;
}

static void say_work(struct finding *finding, const struct diagnosis_input *input,
                     const struct goroutine_fault *fault)
{
    const struct goroutine_work *work = &fault->work;
    char **text = &finding->summary;
    if (!work->stack && work->running <= 0)
        return;
    memory_append(text, " Meanwhile %.1f %s ", work->stack ? work->waiting : work->running,
                  work->is_further_on ? "that got past it"
                  : work->sum         ? "that have the channel"
                                      : "others");
    if (!work->stack) {
        memory_append(text, "compute");
    } else if (work->sum) {
        memory_append(text, "wait %s", words_for(work->sum->state));
    } else {
        memory_append(text, "are ");
        say_state(text, work->site->place);
    }
    say_in(text, work->stack, WORK_CALLERS);
    memory_append(text, ".");
    const struct stack *stack =
        work->stack ? work->stack
                    : say_samples(finding, input, &work->samples, "theirs").spots[0].stack;
    facts_text(&finding->evidence, "holder_reason",
               !work->stack ? "running"
               : work->sum  ? goroutine_state_name(work->sum->state)
                            : place_reason_name(work->site->place));
    facts_text(&finding->evidence, "holder_function", known_users_function(stack, NULL));
}

static const char *advice_for(const struct goroutine_fault *fault)
{
    if (fault->cause == LOSS_STUCK)
        return main_waiters(fault)->state == GOROUTINE_MUTEX
                   ? "Look for a path that keeps the mutex, or takes two in another order."
                   : "If they were left behind, give them a way out. Otherwise see what holds up "
                     "those who should receive.";
    if (fault->cause == LOSS_BOTTLENECK)
        return fault->gate ? "Make the pool larger, or hold each place in it for less time; more "
                             "goroutines will not help."
                           : "Give the pool more workers, or make each job shorter.";
    return fault->work.stack
               ? "The mutex is held across another wait. Release it first, or shorten that wait; "
                 "more goroutines or CPUs will not help."
               : "Do less while holding the mutex, or split what it guards; more goroutines will "
                 "not help.";
}

static void word_full(struct finding *finding, const struct diagnosis_input *input,
                      const struct goroutine_fault *fault)
{
    double share = fmin(1, fault->work.running);
    memory_append(&finding->title, "One goroutine of %s fills a CPU",
                  phrase_process(fault->thread).text);
    memory_append(
        &finding->summary,
        "The goroutine of %s was on a CPU %s of the time, on one thread after another, and "
        "can use no more than one. The machine had %.1f CPUs idle meanwhile.",
        fault->function, units_percent(share).text, input_idle_cpus(input, NULL));
    struct hotspot hot = say_samples(finding, input, &fault->work.samples, "it").spots[0];
    memory_append(&finding->advice, "If work waits on this goroutine, the idle CPUs will not help "
                                    "it: profile it, or split its work.");
    facts_real(&finding->evidence, "thread_share", share);
    say_where(finding, input, hot.stack);
    finding_suggest(finding, input, "profile -g -p %" PRId64, fault->process->who.pid);
}

static void word_queue(struct finding *finding, const struct diagnosis_input *input,
                       const struct goroutine_fault *fault)
{
    const struct goroutine_process *process = fault->process;
    const struct goroutine_sum *main = main_waiters(fault);
    finding_cover(finding, (struct window){fault->queue->first_ns, fault->queue->last_ns});
    memory_append(&finding->title, "Goroutines of %s %s", phrase_process(fault->thread).text,
                  fault->cause == LOSS_LOCK         ? "queue for a lock"
                  : fault->cause == LOSS_BOTTLENECK ? "wait for a pool that is never free"
                                                    : "are in a wait that does not end");
    memory_append(&finding->summary, "On average ");
    say_goroutines(&finding->summary, fault);
    if (fault->waiters.count > 1)
        memory_append(&finding->summary, ", with %s stacks",
                      units_count((int64_t)fault->waiters.count).text);
    memory_append(&finding->summary, ". That is sampled: %s of %s readings found some there%s.",
                  units_count(fault->queue->readings).text, units_count(process->readings).text,
                  fault->ended ? "" : ", and none went on");
    say_work(finding, input, fault);
    memory_append(&finding->advice, "%s", advice_for(fault));

    facts_text(&finding->evidence, "source", "sampled");
    facts_text(&finding->evidence, "reason", goroutine_state_name(main->state));
    facts_real(&finding->evidence, "goroutines", goroutine_average(process, fault->ns));
    facts_number(&finding->evidence, "readings", process->readings);
    facts_text(&finding->evidence, "address",
               main->object ? phrase_keep(input, memory_printf("%#" PRIx64, main->object)) : NULL);
    say_where(finding, input, main->stack);
    finding_suggest(finding, input, "waits -p %" PRId64, process->who.pid);
}

void word_goroutines(finding_list *findings, const struct diagnosis_input *input,
                     const struct goroutine_fault *fault)
{
    struct finding *finding =
        finding_add(findings, wording_kind(fault->cause).id, fault->severity, fault->ns);
    finding->is_of_goroutines = true;
    finding->ranks_last = policy_is_capacity(fault->cause);
    finding_about_thread(finding, &fault->thread->who);
    if (fault->queue)
        word_queue(finding, input, fault);
    else
        word_full(finding, input, fault);
}
