/* Puts groups of losses and limits into sentences. Advice follows from the root cause, or is left
 * out. */
#pragma once

#include "diagnosis/finding_kind.h"
#include "diagnosis/limits.h"
#include "diagnosis/wording/phrases.h"

/* The group must be one that does harm. */
void wording_add_finding(finding_list *findings, const struct diagnosis_input *input,
                         const struct loss_group *group);
/* Its id is NULL if the cause makes no finding. */
struct finding_kind wording_kind(enum loss_cause cause);

const char *wording_bound(enum bound bound);
/* The caller frees it. `*stack` is where the program spends that time, or NULL. */
char *wording_limit(const struct diagnosis_input *input, const struct limit *limit,
                    const struct stack **stack);

/* gains.c. Each `say` adds a change to a list of them, which starts "with". One that stands alone
 * is not under its finding. */
struct gain;
void say_fix(char **text, const struct diagnosis_input *input, const struct finding *finding,
             bool stands_alone);
void say_faster_thread(char **text, const struct thread_activity *first, int64_t count,
                       double factor);
void say_faster_function(char **text, const char *name, double factor);
void say_cpu_count(char **text, int64_t cpus, bool was_pinned);
/* The caller frees both. The second is NULL if there is an estimate. */
char *wording_gain(const char *change, const struct gain *gain);
char *wording_refusal(const struct gain *gain);
void wording_add_gain(struct finding *finding, const struct diagnosis_input *input,
                      const struct gain *gain);

/* stalls.c. The first is the like of "waited for CPU 1, which mixer[12] had, in mix < main". */
struct stall;
struct stall_part;
void say_part(char **text, const struct stall *stall, const struct stall_part *part);
/* "woke 3.0 ms late", "took 200 ms for one turn" */
void say_stall(char **text, const struct stall *stall);
/* A sentence on its period or its habit, after a space; or nothing. */
void say_habit(char **text, const struct stall *stall);

/* "+1.250000s", from the start of the trace, as --time takes it. */
struct phrase phrase_moment(const struct period *period, int64_t time_ns);
/* stall_finding.c */
struct stall_fault;
void word_stall(struct finding *finding, const struct diagnosis_input *input,
                const struct stall_fault *fault);

/* goroutines.c. The first returns where they are. */
const struct stack *say_goroutine_limit(char **text, const struct diagnosis_input *input,
                                        const struct limit *limit);
void word_goroutines(finding_list *findings, const struct diagnosis_input *input,
                     const struct goroutine_fault *fault);

/* participants.c. The first also sets the window; the second follows the wording, which names the
 * other threads. */
void participants_add_victims(struct finding *finding, const struct diagnosis_input *input,
                              const struct loss_group *group);
void participants_complete(struct finding *finding, const struct diagnosis_input *input,
                           const struct loss_group *group);

/* Each sets a finding's subject, texts, evidence and command. */
typedef void wording(struct finding *finding, const struct diagnosis_input *input,
                     const struct loss_group *group);

wording word_lock, word_inversion;                                              /* locks.c */
wording word_io, word_memory, word_handler, word_long_handler, word_bottleneck; /* waits.c */
wording word_stuck, word_deadlock;                                              /* stuck.c */
wording word_quota, word_realtime, word_crowding, word_preemption, word_idle_elsewhere,
    word_idle_here;                                                       /* queues.c */
wording word_interrupt, word_switches, word_spin, word_pause, word_churn; /* waste.c */
wording word_full_thread, word_uneven, word_serial;                       /* capacity.c */
