/* A change, and what it would gain. */
#include <math.h>

#include "diagnosis/gains/gain.h"
#include "diagnosis/wording/wording.h"

static void say_and(char **text)
{
    memory_append(text, "%s", *text ? ", and " : "");
}

/* Two digits are all that an estimate has, but for those near 1. Its range gets as many. */
static int decimals_of(double speedup)
{
    if (speedup < 0.1)
        return 1 - (int)floor(log10(speedup));
    return speedup >= 19.5 ? 0 : speedup >= 1.5 ? 1 : 2;
}

void say_fix(char **text, const struct diagnosis_input *input, const struct finding *finding,
             bool stands_alone)
{
    static const char *const things[LOSS_CAUSES] = {
        [LOSS_LOCK] = "lock",
        [LOSS_IO] = "I/O",
        [LOSS_MEMORY] = "lack of memory",
        [LOSS_HANDLER] = "blocking call",
        [LOSS_STUCK] = "endless wait",
        [LOSS_DEADLOCK] = "deadlock",
        [LOSS_QUOTA] = "quota",
        [LOSS_REALTIME] = "real-time limit",
        [LOSS_PREEMPTION] = "preemptor",
        [LOSS_INVERSION] = "inversion",
        [LOSS_AFFINITY] = "affinity",
        [LOSS_IDLE_ELSEWHERE] = "wait beside idle CPUs",
        [LOSS_IDLE_HERE] = "wait for an idle CPU",
        [LOSS_INTERRUPT] = "interrupt",
        [LOSS_SWITCHES] = "switching",
        [LOSS_SPIN] = "spinning",
        [LOSS_PAUSE] = "garbage collection",
        [LOSS_CHURN] = "cost of starting processes",
        [LOSS_LONG_HANDLER] = "long work in the loop",
    };
    const struct loss_group *group = finding->group;
    enum loss_cause cause = group ? group->root.cause : LOSS_NONE;
    say_and(text);
    if (!group)
        memory_append(text, "without %s", finding->id);
    else if (things[cause])
        memory_append(text, "without %s %s", stands_alone ? "the" : "this", things[cause]);
    else if (cause == LOSS_BOTTLENECK)
        memory_append(text, "with %s threads like %s in place of %s",
                      units_count(fix_thread_count(input, group)).text,
                      phrase_thread(&group->root.thread->who).text,
                      units_count(group->root.thread->role->count).text);
    else if (cause == LOSS_CROWDING)
        memory_append(text, "%s",
                      fix_moves_neighbours(input, group) ? "without the other programs on its CPUs"
                                                         : "with a CPU for each thread");
    else
        memory_append(text, "with %s spread over all CPUs",
                      cause == LOSS_SERIAL ? "the serial steps"
                                           : phrase_thread(&group->root.thread->who).text);
    if (stands_alone)
        memory_append(text, " (finding %zu)", finding->order + 1);
}

static void say_as_fast(char **text, double factor)
{
    memory_append(text, factor == 2 ? " twice as fast" : " %g times as fast", factor);
}

void say_faster_thread(char **text, const struct thread_activity *first, int64_t count,
                       double factor)
{
    say_and(text);
    if (count > 1)
        memory_append(text, "with the code of %s threads like %s", units_count(count).text,
                      phrase_thread(&first->who).text);
    else
        memory_append(text, "with the code of %s", phrase_thread(&first->who).text);
    say_as_fast(text, factor);
}

void say_faster_function(char **text, const char *name, double factor)
{
    say_and(text);
    memory_append(text, "with the function %s", name);
    say_as_fast(text, factor);
}

void say_cpu_count(char **text, int64_t cpus, bool was_pinned)
{
    say_and(text);
    memory_append(text, "with %s CPU%s%s", units_count(cpus).text, units_plural(cpus),
                  was_pinned && cpus > 1 ? " and no affinity" : "");
}

char *wording_refusal(const struct gain *gain)
{
    static const char *const reasons[REFUSALS] = {
        [REFUSAL_NOT_WANTED] = "this command makes no estimates; `cpuwhy whatif` does",
        [REFUSAL_NO_WAKEUPS] = ("a replay needs wake-ups, and this trace has none; `cpuwhy record` "
                                "as root has them, and so has `perf sched record`"),
        [REFUSAL_NO_LOSS] = "it is not about time that the trace shows a thread to lose",
        [REFUSAL_NEVER_ENDED] =
            "the wait never ended, so the trace does not show the work behind it",
        [REFUSAL_BUSY_WAIT] = "the trace does not show what these threads wait for while they run",
        [REFUSAL_TOO_MANY] = "the work is in too many brief threads; pick a part with --time",
        [REFUSAL_UNKNOWN_TIME] = "too much of the time is unknown",
        [REFUSAL_NO_WORK] = "these threads did not run in the part of the trace that was replayed",
        [REFUSAL_TOO_COSTLY] = ("so many threads with CPUs or quotas of their own take too long to "
                                "replay; pick a part with --time"),
        [REFUSAL_OUT_OF_RANGE] = "with the change the replay takes no time, or never ends",
    };
    if (gain->refusal == REFUSAL_NOT_REPRODUCED)
        return memory_printf("with nothing changed the replay is %s off the trace, so the threads "
                             "depend on something that it does not show",
                             units_percent(gain->estimate.replay_error).text);
    return gain->refusal ? memory_printf("%s", reasons[gain->refusal]) : NULL;
}

static void say_next_limit(char **text, const struct estimate *estimate)
{
    static const char *const limits[BOUNDS] = {
        [BOUND_DEMAND] = "the work that arrives is",
        [BOUND_CPU] = "the CPUs are",
        [BOUND_SERIAL] = "one thread is",
        [BOUND_LOCK] = "a lock is",
        [BOUND_IO] = "I/O is",
        [BOUND_MEMORY] = "memory is",
        [BOUND_QUOTA] = "the quota is",
        [BOUND_PEER] = "its waits for other processes or hosts are",
        [BOUND_TIMER] = "the program's sleeps are",
        [BOUND_UNKNOWN] = "what the trace cannot see is",
    };
    if (estimate->next_limit == BOUND_SERIAL && estimate->next_thread)
        memory_append(text, "the code of %s is the limit",
                      phrase_thread(&estimate->next_thread->who).text);
    else
        memory_append(text, "%s the limit", limits[estimate->next_limit]);
}

char *wording_gain(const char *change, const struct gain *gain)
{
    const struct estimate *estimate = &gain->estimate;
    char *text = memory_printf("W%s: ", change + 1);
    AUTO_FREE char *reason = wording_refusal(gain);
    if (reason) {
        memory_append(&text, "no estimate, because %s.", reason);
        return text;
    }
    int decimals = decimals_of(estimate->speedup);
    AUTO_FREE char *range =
        memory_printf("%.*f to %.*f", decimals, estimate->low, decimals, estimate->high);
    if (gain_is_latency(estimate))
        memory_append(&text,
                      "it %s latency, not throughput. A piece of work would take about %s as "
                      "long, at %s times the throughput, since ",
                      estimate->latency > 1 ? "gains" : "loses",
                      units_percent(1 / estimate->latency).text, range);
    else if (fabs(log(estimate->speedup)) < log(LEAST_GAIN))
        memory_append(&text, "about the same throughput, %s times, since ", range);
    else
        memory_append(&text, "about %.*f times the throughput, %s; then ", decimals,
                      estimate->speedup, range);
    say_next_limit(&text, estimate);
    memory_append(&text, ".");
    return text;
}

void wording_add_gain(struct finding *finding, const struct diagnosis_input *input,
                      const struct gain *gain)
{
    const struct estimate *estimate = &gain->estimate;
    char *change = NULL;
    say_fix(&change, input, finding, false);
    if (finding->group && gain->refusal != REFUSAL_NO_WAKEUPS &&
        gain->refusal != REFUSAL_NOT_WANTED)
        finding->gain_text = wording_gain(change, gain);
    finding->gain_reason =
        finding->is_rare
            ? "a stall is too rare to change the throughput; its fix saves its own length"
        : finding->is_of_goroutines
            ? "goroutines are only sampled, and a replay needs each of their waits"
            : phrase_keep(input, wording_refusal(gain));
    const char *kept = phrase_keep(input, change);
    if (gain->refusal)
        return;
    facts_text(&finding->gain, "change", kept);
    facts_real(&finding->gain, "speedup", estimate->speedup);
    facts_real(&finding->gain, "low", estimate->low);
    facts_real(&finding->gain, "high", estimate->high);
    facts_real(&finding->gain, "latency", estimate->latency);
    facts_text(&finding->gain, "next_limit", wording_bound(estimate->next_limit));
    facts_text(&finding->gain, "summary", finding->gain_text);
}
