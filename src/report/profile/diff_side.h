/* One side of a diff: the times that it compares, kept apart from the trace that they came from. */
#pragma once

#include "report/audit/audit.h"

enum measure_kind { MEASURE_LEDGER, MEASURE_THREAD, MEASURE_INTERRUPT, MEASURE_SYMBOL };

/* What both sides must have for a measure to be compared. */
enum diff_basis {
    NEEDS_LEDGER,
    NEEDS_NO_LEDGER, /* the samples of threads stand in where either side has none */
    NEEDS_SAMPLES,
};

/* The name of an image's sum. */
#define WHOLE_IMAGE "(all functions)"

struct measure {
    enum measure_kind kind;
    const char *name, *detail; /* a term, an image, or hardirq or softirq */
    enum diff_basis basis;
    unsigned capabilities; /* it takes any one of these, if there are any */
    double amount;         /* nanoseconds of the ledger's, or a share of the samples */
};

/* Zero it, then set the first member. */
struct diff_side {
    struct strpool *strings; /* the same for both sides */
    const char *path;
    int64_t start_ns, end_ns;
    unsigned sees;
    bool has_ledger, is_scoped;
    double unknown_share;
    VEC(struct measure) measures;
    struct map numbers;

    const char *event; /* NULL without a profile */
    bool follows_time;
    unsigned levels;   /* that it leaves out */
    struct map causes; /* an image's name to a note on why it has no symbols */
    double threads_ns; /* on a CPU, if the threads' shares are of that and not of the samples */
    enum soundness soundness;
    const char *summary;
    int64_t samples;
    double worth;       /* see sample_sum_worth() */
    double sampled_ns;  /* the time that the samples stand for; 0 if unknown */
    bool is_time_exact; /* that is not from their count */
};

/* A report that fills in `digest` when it is finished. `event` may be NULL. */
struct report *diff_side_report_create(const struct analysis_context *context, const char *event,
                                       struct diff_side *summary);
/* Measures of the same thing are summed. */
void diff_side_add(struct diff_side *summary, struct measure measure);
/* The digest's measure of the same thing, or NULL. */
const struct measure *diff_side_find(const struct diff_side *summary, const struct measure *like);
void diff_side_free(struct diff_side *summary);
