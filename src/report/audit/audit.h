/* Whether a profile got the samples that were due. cpuwhy-audit(1) has the rules. */
#pragma once

#include "analysis/profile/evidence.h"
#include "report/report.h"

/* From the best to the worst. */
enum soundness { SOUND, UNDETERMINED, BIASED };

/* What decided an event's verdict: those for sound, then for biased, then for undetermined. */
enum ground {
    GROUND_COMPLETE,
    GROUND_NEAR_BOUND,
    GROUND_SHORT,
    GROUND_GAPS, /* throttles, losses and multiplexing alone are too many */
    GROUND_BELOW_RANGE,
    GROUND_UNEVEN, /* between threads */
    GROUND_RUNAWAY,
    GROUND_NO_TIME,
    GROUND_IN_RANGE,
    GROUND_NO_RATE,
    GROUND_UNTOLD_RATE,
    GROUND_EXCLUDED,
    GROUND_SHARED, /* with other hardware events */
    GROUND_NARROWED,
    GROUND_OVERWRITTEN,
    GROUND_INCOMPLETE_FILE,
    GROUND_UNKNOWN_TIME,
    GROUND_SURPLUS, /* over the time that the user gave */
};

/* Where the time on a CPU comes from. */
enum basis { BASIS_NONE, BASIS_LEDGER, BASIS_SWITCHES, BASIS_GIVEN };

struct audit_event {
    const char *name;
    int64_t expected, received, throttled, lost, excluded, multiplexed, unexplained;
    int64_t idle, throttle_records, throttled_ns;
    int64_t expected_least, expected_most;
    int64_t frequency, period;
    const char *evidence, *verdict, *summary, *advice, *command;
    struct table threads, cpus, intervals;

    const struct sampled_event *sampled;
    size_t index;
    enum ground ground;
    enum soundness soundness;
    bool is_counted; /* `expected` is from its counter */
    double hz;       /* samples due in a second on a CPU, as asked for or as seen; 0 if unknown */
    const struct audit_part *misfit; /* the thread whose share strays most, if one does */
};

/* A thread, a CPU or an interval. */
struct audit_part {
    int64_t id;
    const char *comm;
    int64_t offset_ns, on_cpu_ns;
    int64_t expected, received, throttled, lost, excluded, unexplained;
    double rounded_off; /* of `expected`; it matters where many threads are each due little */
};

struct audit {
    struct report report;
    struct evidence evidence;
    enum basis basis;
    size_t time_figure; /* the lanes' time on a CPU; it means nothing unless `has_lane_time` */
    bool has_lane_time;
    int64_t on_cpu_ns; /* NO_VALUE without a basis */
    int64_t length_ns; /* of the window; its marks may span less */
    enum soundness soundness;
    VEC(struct audit_event) events;
    struct strpool strings;
    facts basis_facts;
};

extern const struct column audit_columns[];

const char *audit_verdict(enum soundness soundness);

/* `cpu_time_ns` is the user's figure, or 0. The report is a `struct audit`. */
struct report *audit_report_create(const struct analysis_context *context, int64_t cpu_time_ns);

static inline const struct audit *audit_of(const struct report *report)
{
    return (const struct audit *)report;
}

/* Whether its samples come at random moments of a thread's time, so that their count is noisy. */
static inline bool audit_is_cpu_wide(const struct audit *audit, const struct audit_event *event)
{
    return event->sampled->traits & TRAIT_CPU_WIDE || audit->evidence.switches.by_cpu ||
           (audit->basis == BASIS_LEDGER && !audit->evidence.is_ours);
}
