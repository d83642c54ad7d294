/* The one policy that turns the size of a loss into a severity. cpuwhy-findings(7) has it in words.
 */
#pragma once

#include "diagnosis/loss.h"

/* Less time than this is a moment, whatever its share. */
#define LEAST_LOSS_NS (100 * MS)

/* Sets the group's sums and its severity, and keeps only the victims that are harmed. */
void policy_judge(const struct diagnosis_input *input, struct loss_group *group);

/* The same for a queue of so many goroutines on average, in a program that uses so many CPUs. */
enum severity policy_judge_goroutines(enum loss_cause cause, double waiting, double running);

/* Whether it only says how a program is built, so that any fault beside it comes first. */
bool policy_is_capacity(enum loss_cause cause);

/* Whether it is a wait whose fix, by this estimate, would help nobody. */
struct estimate;
bool policy_is_harmless_wait(const struct loss_group *group, const struct estimate *estimate);
