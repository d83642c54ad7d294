#include "diagnosis/comparison/speedup.h"

#include <ctype.h>
#include <math.h>

#include "base/units.h"

/* Two runs that a clock ends differ by little more than the last round. */
#define TIMED_WITHIN 0.02
#define TIMED_WITHIN_NS (10 * MS)
/* What starting and stopping add to the time that a benchmark was given. */
#define OVERHEAD 0.1
#define OVERHEAD_NS (50 * MS)
/* Beyond this factor a difference in time is no such overhead. */
#define NEAR_WITHIN 1.25

/* The window is longer than the program's life by the tracer's start and end. */
static int64_t life_ns(const struct diagnosis_input *input)
{
    int64_t start_ns = input->period->end_ns, end_ns = input->period->start_ns;
    vec_each (thread, &input->activity->threads) {
        if (thread->who.pid != input->context->info->program_pid || thread->pooled)
            continue;
        start_ns = min64(start_ns, thread->start_ns);
        end_ns = max64(end_ns, thread->start_ns + thread->wall_ns);
    }
    return start_ns < end_ns ? end_ns - start_ns : input->wall_ns;
}

void run_gather(struct run *run, const struct diagnosis_input *input, struct names *names,
                enum side side)
{
    const struct source_info *info = input->context->info;
    bool has_ended = info->program && !input->period->partial && !info->truncated &&
                     info->program_stopped != 1 &&
                     (info->program_exit_code != NO_VALUE || info->program_signal != NO_VALUE);
    *run = (struct run){
        .work.length_ns = has_ended ? life_ns(input) : input->wall_ns,
        .command = names_keep(names, info->program),
        .end = !has_ended                     ? RUN_UNFINISHED
               : info->program_exit_code == 0 ? RUN_SUCCEEDED
                                              : RUN_FAILED,
        .exit_code = has_ended ? info->program_exit_code : NO_VALUE,
        .signal = has_ended ? info->program_signal : NO_VALUE,
        .has_events = input->cpu_count > 0 && input->wall_ns > 0,
        .has_profile = info->sampled_count && sampled_follows_time(info->sampled),
        .is_scoped = input_is_narrowed(input),
        .has_gaps = input->cpu_count &&
                    ratio(info->per_task ? input->machine->lost_ns : input->machine->unknown_ns,
                          input->machine->wall_ns) >= A_LITTLE / 2,
    };
    thread_work_gather(&run->work.threads, input, names, side);
}

/* Whether the text up to `end` ends in the likes of "-T ", "--runtime=" or "timeout ". */
static bool is_time_option(const char *text, const char *end)
{
    static const char *const words[] = {"-t",       "-d",      "time", "timeout",
                                        "duration", "seconds", "secs"};
    end -= end > text && strchr(" =", end[-1]);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t length = strlen(words[i]);
        if ((size_t)(end - text) >= length && strncasecmp(end - length, words[i], length) == 0)
            return true;
    }
    return false;
}

/* Whether its command has a number that is its length, in milliseconds, seconds or minutes. */
static bool names_its_length(const struct run *run, bool needs_option)
{
    static const int64_t units[] = {MS, SECOND, 60 * SECOND};
    for (const char *at = run->command; *at; at++) {
        if (!isdigit((unsigned char)*at) || (at > run->command && strchr("0123456789.", at[-1])) ||
            (needs_option && !is_time_option(run->command, at)))
            continue;
        for (size_t i = 0; i < COUNT_OF(units); i++) {
            int64_t ns = 0;
            if (units_parse_decimal(at, units[i], &ns) && ns > OVERHEAD_NS &&
                ratio(run->work.length_ns, ns) >= 1 - TIMED_WITHIN &&
                ratio(run->work.length_ns - OVERHEAD_NS, ns) <= 1 + OVERHEAD)
                return true;
        }
    }
    return false;
}

static bool lasts_whole_seconds(const struct run *run)
{
    return run->work.length_ns >= SECOND && run->work.length_ns % SECOND <= OVERHEAD_NS;
}

static bool is_near(double factor)
{
    return factor < NEAR_WITHIN && factor * NEAR_WITHIN > 1;
}

/* For two runs that ended in the same way. Any number may be the length of two equal runs by
 * design; unequal ones need the option that says so. */
static enum speedup_basis choose_basis(const struct run *const runs[SIDES], double by_time,
                                       struct speedup *speedup)
{
    const struct work_change *work = &speedup->work;
    int64_t before_ns = runs[BEFORE]->work.length_ns, after_ns = runs[AFTER]->work.length_ns;
    bool are_equal = ratio(llabs(after_ns - before_ns) - min64(TIMED_WITHIN_NS, before_ns / 20),
                           before_ns) <= TIMED_WITHIN;
    speedup->is_timed =
        (names_its_length(runs[BEFORE], !are_equal) && names_its_length(runs[AFTER], !are_equal)) ||
        (are_equal && lasts_whole_seconds(runs[BEFORE]) && lasts_whole_seconds(runs[AFTER]));
    bool has_other_work = work->trend && work->trend != TREND_SAME && is_near(by_time) &&
                          !is_near(work->factor.value / by_time);
    speedup->is_timed |= has_other_work && (are_equal || work->measure >= WORK_ROUNDS);
    speedup->is_timed |= are_equal && work->has_other_rounds && !work->may_be_batches;
    if (speedup->is_timed)
        return SPEEDUP_BY_WORK;
    if (runs[AFTER]->end == RUN_FAILED)
        return SPEEDUP_FAILED;
    bool conflicts = (has_other_work && work->trend != work_trend(by_time)) ||
                     (are_equal && work->may_be_batches);
    return conflicts ? SPEEDUP_CONFLICT : SPEEDUP_BY_TIME;
}

struct speedup speedup_find(const struct run *const runs[SIDES], const struct names *names)
{
    const struct run *before = runs[BEFORE], *after = runs[AFTER];
    struct speedup speedup = {SPEEDUP_BY_WORK, {NAN, NAN, NAN}};
    bool has_events = before->has_events && after->has_events;
    bool has_gaps = before->has_gaps || after->has_gaps;
    if (has_events && !has_gaps)
        speedup.work = work_compare((const struct work_side *[]){&before->work, &after->work},
                                    names, before->is_scoped && after->is_scoped);

    double by_time = ratio(before->work.length_ns, after->work.length_ns);
    if (before->end && before->exit_code == after->exit_code && before->signal == after->signal)
        speedup.basis = choose_basis(runs, by_time, &speedup);
    else if (before->end == RUN_FAILED || after->end == RUN_FAILED)
        speedup.basis = SPEEDUP_FAILED;

    if (speedup.basis == SPEEDUP_BY_TIME && by_time > 0)
        speedup.factor.value = by_time;
    else if (speedup.basis == SPEEDUP_BY_WORK && speedup.work.trend)
        speedup.factor = speedup.work.factor;
    else if (speedup.basis <= SPEEDUP_BY_WORK)
        speedup.basis = !has_events ? SPEEDUP_NO_EVENTS : has_gaps ? SPEEDUP_GAPS : SPEEDUP_NO_SIGN;
    return speedup;
}
