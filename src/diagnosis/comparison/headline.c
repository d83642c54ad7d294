#include "diagnosis/comparison/headline.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/units.h"

/* A range that is no wider than this factor would only repeat the figure. */
#define NOTABLE_RANGE 1.2

static struct phrase phrase_figure(double figure)
{
    struct phrase phrase = units_count(llround(fmin(figure, 1e15)));
    if (figure < 9.95)
        snprintf(phrase.text, sizeof(phrase.text), "%.1f", figure);
    return phrase;
}

static void say_factor(char **text, struct factor factor, bool is_estimate)
{
    enum trend trend = work_trend(factor.value);
    if (trend == TREND_SAME) {
        memory_append(text, "About as fast as before");
        return;
    }
    if (trend == TREND_DOWN)
        factor = (struct factor){1 / factor.value, 1 / factor.high, 1 / factor.low};
    memory_append(text, "%s%s times as %s",
                  isinf(factor.high) ? "At least "
                  : is_estimate      ? "About "
                                     : "",
                  phrase_figure(factor.value).text, trend == TREND_UP ? "fast" : "slow");
    if (isfinite(factor.high) && factor.high > NOTABLE_RANGE * factor.low)
        memory_append(text, " (%s to %s)", phrase_figure(factor.low).text,
                      phrase_figure(factor.high).text);
}

static void say_rounds(char **text, const struct work_change *work)
{
    if (work->measure == WORK_JOBS)
        memory_append(text, "was started and finished");
    else if (work->peer)
        memory_append(text, "woke or was woken by thread %s", work->peer);
    else if (work->function)
        memory_append(text, "waited in function %s", work->function);
    else if (work->call)
        memory_append(text, "waited in system call %s", work->call);
    else
        memory_append(text, "waited");
    memory_append(text, " %s times a second, against %s before",
                  phrase_figure(work->per_second[AFTER]).text,
                  phrase_figure(work->per_second[BEFORE]).text);
}

static void say_work(char **text, const struct work_change *work)
{
    bool is_own = work->measure == WORK_OWN_CODE;
    if (work->thread)
        memory_append(text, "thread %s of ", work->thread);
    else if (work->comm)
        memory_append(text, "program ");
    memory_append(text, "%s ", work->comm ? work->comm : "the program");
    if (work->measure >= WORK_ROUNDS)
        say_rounds(text, work);
    else
        memory_append(text, "%s %s of a CPU%s, against %s before", is_own ? "spent" : "got",
                      units_percent(work->per_second[AFTER]).text, is_own ? " in its own code" : "",
                      units_percent(work->per_second[BEFORE]).text);
}

static void say_lengths(char **text, const struct run *const runs[SIDES])
{
    memory_append(text, "ran for %s, against %s before",
                  units_duration(runs[AFTER]->work.length_ns).text,
                  units_duration(runs[BEFORE]->work.length_ns).text);
}

static void say_failures(char **text, const struct run *const runs[SIDES])
{
    const char *joint = "";
    for (enum side side = 0; side < SIDES; side++) {
        const struct run *run = runs[side];
        if (run->end != RUN_FAILED)
            continue;
        bool was_killed = run->signal != NO_VALUE;
        memory_append(text, "%sthe %s run %s %" PRId64 " after %s", joint,
                      side == BEFORE ? "first" : "second",
                      was_killed ? "was killed by signal" : "failed with status",
                      was_killed ? run->signal : run->exit_code,
                      units_duration(run->work.length_ns).text);
        joint = ", and ";
    }
}

static void say_why_not(char **text, const struct speedup *speedup,
                        const struct run *const runs[SIDES])
{
    const struct role_factor *least = &speedup->work.extremes[0], *most = least + 1;
    memory_append(text, "Whether it is faster is not shown: ");
    if (speedup->basis == SPEEDUP_FAILED) {
        say_failures(text, runs);
    } else if (speedup->basis == SPEEDUP_CONFLICT) {
        memory_append(text, "the program ");
        say_lengths(text, runs);
        memory_append(text, ", but ");
        say_work(text, &speedup->work);
    } else if (speedup->basis == SPEEDUP_NO_EVENTS) {
        memory_append(text, "that takes scheduler events on both sides");
    } else if (speedup->basis == SPEEDUP_GAPS) {
        memory_append(text, "too much of the time is unknown to count the work done");
    } else if (speedup->work.may_be_batches) {
        say_work(text, &speedup->work);
        memory_append(text, ", which is either less work or larger batches of it");
    } else if (least->value > 0) {
        memory_append(text,
                      "its threads disagree on the work done, which is %.2f times that before in "
                      "%s, and %.2f in %s",
                      least->value, least->name ? least->name : "one", most->value,
                      most->name ? most->name : "another");
    } else {
        memory_append(text, "neither its waits nor its CPU time tell how much work was done%s",
                      runs[BEFORE]->has_profile && runs[AFTER]->has_profile
                          ? ""
                          : ", without a profile on both sides");
    }
}

char *headline_say(const struct speedup *speedup, const struct run *const runs[SIDES])
{
    char *text = NULL;
    if (speedup->basis == SPEEDUP_BY_TIME) {
        say_factor(&text, speedup->factor, false);
        memory_append(&text, ": the program ");
        say_lengths(&text, runs);
    } else if (speedup->basis == SPEEDUP_BY_WORK) {
        say_factor(&text, speedup->factor, true);
        if (speedup->work.is_always_busy)
            memory_append(&text, ", unless its code has changed");
        memory_append(&text, ", by %s: ",
                      speedup->work.measure >= WORK_ROUNDS ? "its rounds of work" : "its CPU time");
        say_work(&text, &speedup->work);
    } else {
        say_why_not(&text, speedup, runs);
    }
    memory_append(&text, ".");
    if (speedup->is_timed)
        memory_append(&text,
                      " The program seems to run for a fixed time, so its length says nothing.");
    return text;
}

const char *headline_measure(const struct speedup *speedup)
{
    static const char *const measures[] = {[WORK_CPU_TIME] = "cpu-time",
                                           [WORK_OWN_CODE] = "own-code",
                                           [WORK_ROUNDS] = "rounds",
                                           [WORK_JOBS] = "jobs"};
    return speedup->basis == SPEEDUP_BY_TIME   ? "duration"
           : speedup->basis == SPEEDUP_BY_WORK ? measures[speedup->work.measure]
                                               : NULL;
}
