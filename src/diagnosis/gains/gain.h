/* What a change would gain, where the trace can tell. */
#pragma once

#include "analysis/replay/estimate.h"
#include "diagnosis/finding.h"
#include "diagnosis/gains/fix.h"

/* A speedup that is closer to 1 is no change. */
#define LEAST_GAIN 1.05

struct gain {
    enum refusal refusal;
    struct estimate estimate; /* with a refusal, at most its error */
};

struct gain gain_of_scenario(const struct diagnosis_input *input, const struct scenario *scenario);
struct gain gain_of_fix(const struct diagnosis_input *input, const struct loss_group *group);

/* Whether it is in latency, because the program waits for work. */
bool gain_is_latency(const struct estimate *estimate);

/* In hundredths, since finer differences mean nothing; 0 for NAN. */
double gain_rank(double factor);

/* `span_log` must be finished. */
void gains_prepare(struct replayer *replayer, struct analysis *span_log,
                   const finding_list *findings, const struct diagnosis_input *input);
/* Gives each finding its gain, or the reason why it has none. A wait that holds nothing up stops
 * being a warning. */
void gains_add(finding_list *findings, const struct diagnosis_input *input);
/* Those of one severity that have a gain change places, so that the largest comes first. */
void gains_rank(finding_list *findings);
