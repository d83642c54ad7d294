#include "report/audit/wording.h"

#include <math.h>

#include "base/memory.h"
#include "base/quote.h"
#include "base/units.h"

#define THROTTLED_SHARE 0.05
/* The kernel's timer for a clock event is never shorter than 10 us. */
#define FASTEST_CLOCK_HZ 1e5
#define NOTABLE_SHARE 0.05
#define FEW_SAMPLES 100
#define COUNT(number) units_count(number).text

/* What an undetermined or a runaway event's summary ends with, and what to do about it. */
static const struct {
    const char *reason, *advice;
} sayings[] = {
    [GROUND_NEAR_BOUND] = {"That leaves no room for a shortfall that matters.", NULL},
    [GROUND_RUNAWAY] =
        {"The period ran away: much of the profile's weight is in samples that claim "
         "more cycles than a CPU has between two samples at this rate.",
         "Record with a fixed period, -c, or with -e cpu-clock."},
    [GROUND_NO_TIME] =
        {"The file does not say how long its threads were on a CPU, so a program that "
         "slept cannot be told from samples that went missing.",
         "Give that time with --cpu-time, or record with --switch-events -T."},
    [GROUND_IN_RANGE] = {"The file does not say how many cycles passed.",
                         "Record with -F, whose rate can be checked."},
    [GROUND_NO_RATE] =
        {"How many were due depends on how often the event happened, which is not known.",
         "Sample it with a fixed period, -c, and in perf with :S."},
    [GROUND_UNTOLD_RATE] = {"The file does not say at what rate they were asked for.",
                            "Give the perf.data itself, or print it with `perf script --header`."},
    [GROUND_EXCLUDED] =
        {"The event leaves out a privilege level, and how much time was spent there is not known.",
         "Give the time at the sampled level alone with --cpu-time."},
    [GROUND_SHARED] = {"The hardware events may have taken turns on a counter, or be for different "
                       "kinds of core.",
                       "Record one event at a time, or -e cpu-clock."},
    [GROUND_NARROWED] = {"The recorder's options may have kept the event from part of that time.",
                         "Give the time that it should cover with --cpu-time."},
    [GROUND_OVERWRITTEN] =
        {"The ring was overwritten as it filled, so this may be only the end of the run.",
         "Give the time that it should cover with --cpu-time."},
    [GROUND_INCOMPLETE_FILE] = {"The file is cut off or damaged, and may have had the rest.",
                                "Copy it again, or record it again."},
    [GROUND_SURPLUS] = {"A timer cannot give that many in that time.",
                        "Check --cpu-time: it is the sum over all the threads."},
    [GROUND_UNKNOWN_TIME] = {"Most of them fall in time that the ledger cannot vouch for.",
                             "Trace again with a larger --buffer."},
};

static void say_counts(char **text, const struct audit *audit, const struct audit_event *event)
{
    int64_t idle = event->idle, got = event->received - idle;
    memory_append(text, "%s sample%s came", COUNT(got), units_plural(got));
    int64_t due = or_zero(event->expected) - idle - or_zero(event->excluded);
    if (event->is_counted)
        memory_append(text, ", of %s due by the event's counter", COUNT(due));
    else if (event->expected != NO_VALUE)
        memory_append(text, ", of %s due in %s on a CPU", COUNT(due),
                      units_duration(audit->on_cpu_ns).text);
    else if (event->expected_least != NO_VALUE)
        memory_append(text, ", of %s to %s due in %s on a CPU at %.1f to %.1f GHz",
                      COUNT(event->expected_least - idle), COUNT(event->expected_most - idle),
                      units_duration(audit->on_cpu_ns).text, SLOWEST_HZ / 1e9, FASTEST_HZ / 1e9);
    else if (event->expected_most != NO_VALUE)
        memory_append(text, ", of at most %s", COUNT(event->expected_most - idle));
    if (due > got && event->ground != GROUND_COMPLETE && event->ground != GROUND_UNEVEN)
        memory_append(text, ": %s short", units_percent(1 - ratio(got, due)).text);
    memory_append(text, ".");
    if (idle)
        memory_append(text, " %s had %s more.",
                      audit->evidence.is_ours ? "Softirqs on idle CPUs" : "The idle task",
                      COUNT(idle));
    int64_t unvouched = audit->evidence.events[event->index].unvouched;
    if (audit->basis == BASIS_LEDGER && !event->is_counted && ratio(unvouched, got) > NOTABLE_SHARE)
        memory_append(text, " Both include %s in time that the ledger has as unknown.",
                      COUNT(unvouched));
    int64_t own_ns = time_rounded(lane_figure(&audit->evidence.lanes.all, audit->time_figure));
    if (audit->basis == BASIS_GIVEN && audit->has_lane_time &&
        ratio(llabs(own_ns - audit->on_cpu_ns), audit->on_cpu_ns) > NOTABLE_SHARE)
        memory_append(text, " By the file's own switches, that time is %s.",
                      units_duration(own_ns).text);
    if (event->excluded > 0)
        memory_append(text, " Another %s were in %s, which the event leaves out.",
                      COUNT(event->excluded),
                      event->sampled->traits & TRAIT_NO_KERNEL ? "the kernel" : "user space");
}

static void say_causes(char **text, const struct audit_event *event)
{
    if (event->throttle_records) {
        memory_append(text, " The kernel throttled the event %s time%s",
                      COUNT(event->throttle_records), units_plural(event->throttle_records));
        if (event->throttled > 0)
            memory_append(text, ", which cost about %s", COUNT(event->throttled));
        memory_append(text, ".");
    }
    if (event->lost)
        memory_append(text, " About %s went missing on the way to the reader.", COUNT(event->lost));
    if (event->multiplexed > 0)
        memory_append(text, " About %s were due while the event had no counter.",
                      COUNT(event->multiplexed));
    if (event->unexplained > 0 && event->ground != GROUND_COMPLETE &&
        event->ground != GROUND_UNEVEN)
        memory_append(text, " Neither throttling nor loss explains %s.", COUNT(event->unexplained));
    const struct audit_part *misfit = event->misfit;
    if (misfit)
        memory_append(text,
                      " %s[%lld] got %s where %s were due, which is not its share of the time.",
                      misfit->comm ? misfit->comm : "thread", (long long)misfit->id,
                      COUNT(misfit->received), COUNT(misfit->received + misfit->unexplained));
}

/* Where the limit is one sample a tick, every sample starts a throttle, at any rate. */
static bool is_always_throttled(const struct audit_event *event)
{
    return event->throttled_ns && 4 * event->throttle_records > 3 * event->received;
}

/* To one digit: half the rate that got through, or one so low that throttles cost little. */
static int64_t safe_hz(const struct audit_event *event)
{
    int64_t asked = event->received + or_zero(event->throttled) + event->lost;
    double safe = event->hz * ratio(event->received, asked) / 2;
    if (is_always_throttled(event))
        safe = fmin(safe, THROTTLED_SHARE * ratio(event->throttle_records, event->throttled_ns) *
                              (double)SECOND);
    int64_t hz = (int64_t)fmax(1, fmin(safe, 1e9));
    int64_t unit = 1;
    while (hz / unit >= 10)
        unit *= 10;
    return hz / unit * unit;
}

static const char *advise(const struct audit *audit, const struct audit_event *event)
{
    bool is_clock = event->sampled->kind == SAMPLED_CLOCK;
    bool mostly_unexplained =
        event->unexplained >
            or_zero(event->throttled) + event->lost + or_zero(event->multiplexed) ||
        event->expected_least > 2 * (event->received + event->lost + or_zero(event->throttled));
    if (event->ground == GROUND_COMPLETE || event->ground == GROUND_NEAR_BOUND)
        return NULL;
    if (event->ground == GROUND_EXCLUDED && event->sampled->traits & TRAIT_BLIND)
        return "The rest is most likely time in the kernel, which only root or CAP_PERFMON can "
               "sample.";
    if (event->ground >= GROUND_RUNAWAY)
        return sayings[event->ground].advice;
    bool may_lock_step = is_clock && audit_is_cpu_wide(audit, event) &&
                         !(event->sampled->traits & TRAIT_ADAPTIVE) &&
                         event->hz <= FASTEST_CLOCK_HZ;
    if (may_lock_step && (mostly_unexplained || event->ground == GROUND_UNEVEN))
        return "A CPU's timer misses work that is in step with it, and `cpuwhy profile` varies its "
               "period against that. It also misses samples while interrupts are off or the "
               "virtual CPU is paused.";
    if (event->ground == GROUND_UNEVEN ||
        (mostly_unexplained && is_clock && event->sampled->traits & TRAIT_ADAPTIVE))
        return "A timer waits while interrupts are off or the virtual CPU is paused, and so misses "
               "slices that last microseconds. `cpuwhy threads` has the true times.";
    if (is_clock && event->hz > FASTEST_CLOCK_HZ)
        return "The kernel's timer fires every 10 us at most. Ask for a longer period.";
    if (mostly_unexplained && is_clock)
        return "A timer misses samples while interrupts are off or the virtual CPU is paused, and "
               "a thread's own timer misses threads that end before its first period does.";
    if (mostly_unexplained)
        return "Unless its threads were too short for the period to settle, suspect the counter or "
               "its driver. Compare with -e cpu-clock.";
    if (event->multiplexed > or_zero(event->throttled) + event->lost)
        return "Other events took turns on its counter. Stop those, or use -e cpu-clock.";
    if (event->lost > or_zero(event->throttled) && event->sampled->traits & TRAIT_OURS)
        return "The reader fell behind. Give it larger rings with --buffer, or sample less often.";
    if (is_always_throttled(event))
        return "The limit is as low as one sample a tick. Raise kernel.perf_event_max_sample_rate, "
               "or sample far less often.";
    return event->lost > or_zero(event->throttled)
               ? "Give the ring more pages with -m, or sample less often."
               : "Sample less often, to stay under kernel.perf_event_max_sample_rate.";
}

static void say_option(char **command, const char *option, const char *value)
{
    AUTO_FREE char *word = value ? quote_for_shell(value) : NULL;
    if (word)
        memory_append(command, " %s %s", option, word);
}

/* NULL if there is none. */
static char *command_at(const struct audit *audit, const struct audit_event *event, int64_t hz)
{
    const struct sampled_event *sampled = event->sampled;
    const struct analysis_context *context = &audit->report.context;
    const struct scope *scope = context->scope;
    const struct source_info *info = context->info;
    const char *omitted = context->is_passed_on ? " ..." : "";
    if (!(sampled->traits & TRAIT_OURS))
        return sampled->before_rate ? memory_printf("%s%lld%s", sampled->before_rate, (long long)hz,
                                                    *omitted ? omitted : sampled->after_rate)
                                    : NULL;
    char *command = memory_printf("cpuwhy profile -F %lld%s", (long long)hz,
                                  sampled->traits & TRAIT_STACKS ? " -g" : "");
    say_option(&command, "-e", sampled->name);
    say_option(&command, "-p", scope->text.pids);
    say_option(&command, "--tree", scope->text.trees);
    say_option(&command, "-t", scope->text.tids);
    say_option(&command, "--cgroup", scope->text.cgroups);
    say_option(&command, "-C", scope->text.cpus);
    if (!info->program || info->program_stopped == 1)
        memory_append(&command, " -d %.0f", fmax(1, ratio(audit->length_ns, SECOND)));
    if (info->program)
        memory_append(&command, "%s -- %s%s", scope->text.everything ? " -a" : "", context->command,
                      omitted);
    return command;
}

void wording_add(struct audit *audit, struct audit_event *event)
{
    struct strpool *strings = &audit->strings;
    AUTO_FREE char *summary = NULL;
    say_counts(&summary, audit, event);
    say_causes(&summary, event);
    if (sayings[event->ground].reason)
        memory_append(&summary, " %s", sayings[event->ground].reason);
    if (event->ground == GROUND_COMPLETE && event->received - event->idle < FEW_SAMPLES)
        memory_append(&summary,
                      " That is no shortfall, but too few to say much about the program.");
    event->summary = strpool_add_text(strings, summary);
    event->advice = advise(audit, event);
    if (event->ground == GROUND_GAPS && event->hz > 0 && event->received &&
        or_zero(event->multiplexed) <= or_zero(event->throttled) + event->lost) {
        AUTO_FREE char *command = command_at(audit, event, safe_hz(event));
        event->command = command ? strpool_add_text(strings, command) : NULL;
    }
}
