#include "report/audit/judgement.h"

#include <math.h>

/* A shortfall counts when it is above both. */
#define TOLERATED_SHARE 0.10
#define TOLERATED_SAMPLES 10
/* And, where chance decides which thread a sample finds, above so many standard deviations. */
#define TOLERATED_NOISE 4
/* A thread's share of the samples strays when it is off by this much of its share of the time. */
#define STRAY_SHARE 0.25
/* A bound that is lower acquits nobody. */
#define LEAST_TELLING_BOUND 100

static bool is_short(int64_t got, int64_t due)
{
    return due - got > TOLERATED_SAMPLES && (double)(due - got) > TOLERATED_SHARE * (double)due;
}

static bool is_beyond_chance(double got, double due)
{
    return fabs(got - due) > TOLERATED_NOISE * sqrt(fmax(got, due));
}

static size_t count_hardware_events(const struct source_info *info)
{
    size_t count = 0;
    for (size_t i = 0; i < info->sampled_count; i++)
        count += sampled_is_hardware(&info->sampled[i]);
    return count;
}

/* A shortfall convicts only if the file leaves no innocent reason open. */
static enum ground unless_excused(const struct audit *audit, const struct audit_event *event,
                                  enum ground ground)
{
    const struct source_info *info = audit->report.context.info;
    bool is_given = audit->basis == BASIS_GIVEN;
    if ((info->truncated || info->damaged_parts) && !audit->evidence.is_ours)
        return GROUND_INCOMPLETE_FILE;
    if (!is_given && event->excluded == NO_VALUE)
        return GROUND_EXCLUDED;
    if (event->is_counted)
        return ground;
    if (event->multiplexed == NO_VALUE && count_hardware_events(info) > 1)
        return GROUND_SHARED;
    return !is_given && event->sampled->traits & TRAIT_NARROWED ? GROUND_NARROWED : ground;
}

/* What it was due while it could be sampled. */
static double possible(const struct audit_part *part)
{
    return fmax(0, (double)(part->received + part->unexplained) + part->rounded_off);
}

/* Whether the threads whose share of the samples is not their share of the time hold too much.
 * Cycles do not follow time that closely: clocks differ between CPUs, and from moment to moment. */
static bool is_uneven(const struct audit *audit, struct audit_event *event)
{
    const struct audit_part *parts = event->threads.rows;
    double due = 0, got = 0, astray = 0, worst = 0;
    if (!audit_is_cpu_wide(audit, event) || event->sampled->kind != SAMPLED_CLOCK)
        return false;
    for (size_t i = 0; i < event->threads.count; i++) {
        if (parts[i].unexplained == NO_VALUE)
            return false;
        due += possible(&parts[i]);
        got += (double)parts[i].received;
    }
    for (size_t i = 0; due > 0 && i < event->threads.count; i++) {
        double fair = possible(&parts[i]) * got / due;
        double off = fabs((double)parts[i].received - fair);
        if (off <= STRAY_SHARE * fair || !is_beyond_chance((double)parts[i].received, fair))
            continue;
        astray += off;
        event->misfit = off > worst ? &parts[i] : event->misfit;
        worst = fmax(worst, off);
    }
    if (worst <= TOLERATED_SAMPLES || astray <= TOLERATED_SHARE * got)
        event->misfit = NULL;
    return event->misfit;
}

static enum ground find_ground(const struct audit *audit, struct audit_event *event)
{
    const struct event_evidence *seen = &audit->evidence.events[event->index];
    /* The idle task's samples would hide what the others lack. */
    int64_t got = event->received - event->idle;
    int64_t due = or_zero(event->expected) - event->idle - or_zero(event->excluded);
    if (is_short(got, got + or_zero(event->throttled) + event->lost + or_zero(event->multiplexed)))
        return GROUND_GAPS;
    if (event->sampled->kind == SAMPLED_CYCLES &&
        seen->runaway_weight > TOLERATED_SHARE * seen->weight)
        return GROUND_RUNAWAY;
    if (event->sampled->traits & TRAIT_OVERWRITTEN && audit->basis != BASIS_GIVEN)
        return GROUND_OVERWRITTEN;
    if (event->expected != NO_VALUE && is_short(got, due) &&
        (!audit_is_cpu_wide(audit, event) || is_beyond_chance((double)got, (double)due)))
        return unless_excused(audit, event, GROUND_SHORT);
    if (audit->basis == BASIS_GIVEN && event->sampled->kind == SAMPLED_CLOCK &&
        is_short(due + due / 2, got))
        return GROUND_SURPLUS;
    if (event->expected != NO_VALUE && is_uneven(audit, event))
        return unless_excused(audit, event, GROUND_UNEVEN);
    if (event->expected != NO_VALUE)
        return audit->basis == BASIS_LEDGER && 2 * seen->unvouched > got ? GROUND_UNKNOWN_TIME
                                                                         : GROUND_COMPLETE;
    if (event->expected_least != NO_VALUE)
        return is_short(got, event->expected_least - event->idle)
                   ? unless_excused(audit, event, GROUND_BELOW_RANGE)
                   : GROUND_IN_RANGE;
    if (event->expected_most >= LEAST_TELLING_BOUND && !event->idle &&
        !is_short(got, event->expected_most))
        return GROUND_NEAR_BOUND;
    if (!sampled_follows_time(event->sampled))
        return GROUND_NO_RATE;
    return event->sampled->interval ? GROUND_NO_TIME : GROUND_UNTOLD_RATE;
}

void judgement_pass(const struct audit *audit, struct audit_event *event)
{
    event->ground = find_ground(audit, event);
    event->soundness = event->ground <= GROUND_NEAR_BOUND ? SOUND
                       : event->ground <= GROUND_RUNAWAY  ? BIASED
                                                          : UNDETERMINED;
}
