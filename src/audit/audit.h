/* Whether a profile got the samples that were due. docs/audit.md has the rules. */
#pragma once

#include "audit/evidence.h"
#include "report/table.h"

/* From the best to the worst. */
enum soundness { SOUND, UNDETERMINED, BIASED };

/* What decided an event's verdict: those for sound, then for biased, then for undetermined. */
enum ground {
    GROUND_COMPLETE,
    GROUND_NEAR_BOUND,
    GROUND_SHORT,
    GROUND_GAPS, /* throttles and losses alone are too many */
    GROUND_BELOW_RANGE,
    GROUND_RUNAWAY,
    GROUND_NO_TIME,
    GROUND_IN_RANGE,
    GROUND_NO_RATE,
    GROUND_EXCLUDED,
    GROUND_SHARED, /* with other hardware events */
    GROUND_NARROWED,
    GROUND_OVERWRITTEN,
    GROUND_INCOMPLETE_FILE,
};

struct audit_event {
    const char *name;
    int64_t expected, received, throttled, lost, excluded, multiplexed, unexplained;
    int64_t idle, throttle_records, throttled_ns;
    int64_t expected_least, expected_most;
    int64_t frequency, period;
    const char *verdict, *summary, *advice, *command;
    struct table threads, cpus;

    const struct perf_layout *layout;
    enum ground ground;
    double hz; /* samples due in a second on a CPU, as asked for or as seen; 0 if unknown */
};

struct audit {
    struct perf_profile profile;
    struct evidence evidence;
    int64_t on_cpu_ns;  /* NO_VALUE without evidence */
    bool is_time_given; /* by the user, and not by the switches */
    enum soundness soundness;
    VEC(struct audit_event) events;
};

extern const struct column audit_columns[];

const char *audit_verdict(enum soundness soundness);

/* `cpu_time_ns` is the user's figure, or 0. A zeroed `audit` is ready, and on failure holds
 * nothing.
 */
bool audit_file(struct audit *audit, const char *path, int64_t cpu_time_ns, struct error *error);
void audit_free(struct audit *audit);
