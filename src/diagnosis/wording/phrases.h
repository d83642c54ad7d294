/* The pieces that findings and limits share. Each `say` appends to a text. */
#pragma once

#include "diagnosis/finding.h"

/* "mixer[4412]" */
struct phrase phrase_thread(const struct identity *thread);
/* Its process, in the same way. */
struct phrase phrase_process(const struct thread_activity *thread);
struct phrase phrase_program(const struct program *program);
/* "CPU 1", "CPUs 0-3,6", or for a long list "40 of the 256 CPUs"; with `bare`, only the list.
 * `chosen` has an entry for each of the input's CPUs. The caller frees it. */
char *phrase_cpus(const struct diagnosis_input *input, const bool *chosen, bool bare);

/* The text, kept for as long as the findings. It frees `text`, which may be NULL. */
const char *phrase_keep(const struct diagnosis_input *input, char *text);

/* "mixer[4412]", or "mixer[4412] and 3 more" */
void say_victims(char **text, const struct loss_group *group);
/* "nice 0", "real-time priority 50" */
void say_priority(char **text, int64_t priority);
/* "asleep on a timer", "blocked in read (pipe)", "running" */
void say_state(char **text, const struct place *place);
/* "take (queue.c:12)" */
void say_frame(char **text, const struct frame *frame);
/* "take < work < main": from the innermost of the user's own functions, or failing those the run
 * time's. False if it has neither. */
bool say_callers(char **text, const struct stack *stack, size_t most);
/* ", in " and the same, if there are any. */
void say_in(char **text, const struct stack *stack, size_t most);

/* The stack with most of a site's time, or NULL. */
const struct stack *site_stack(const struct diagnosis_input *input, const struct wait_site *site);
/* Of the scope's waits there; NO_VALUE if it is not known. */
int64_t site_percentile_ns(const struct diagnosis_input *input, const struct wait_site *site,
                           int percent);

/* Ends the summary with a line that says where, and adds the stack to the evidence. */
void say_where(struct finding *finding, const struct diagnosis_input *input,
               const struct stack *stack);
/* Suggests `cpuwhy waits` for the thread's process. */
void suggest_waits(struct finding *finding, const struct diagnosis_input *input,
                   const struct thread_activity *thread);

/* "80% were in scan (heap.c:12), 11% in memcpy under sort". It returns them, without any that are
 * too cold to be sure of. */
struct hotspots say_hotspots(char **text, const struct diagnosis_input *input,
                             const struct samples *samples);
/* The samples of the thread, or of its whole role. The caller frees them. */
struct samples samples_of(const struct thread_activity *thread, bool whole_role);
/* Advises on the size of the run time's pool that the thread is in, if it is in one. */
void say_pool_setting(struct finding *finding, const struct diagnosis_input *input,
                      const struct thread_activity *thread);
/* Adds a sentence with its hot functions, and those to the evidence, if the profile has enough. */
void say_what_it_runs(struct finding *finding, const struct diagnosis_input *input,
                      const struct thread_activity *thread);
/* A sentence on the hot spots of the samples of `whose`, if they have any. */
struct hotspots say_samples(struct finding *finding, const struct diagnosis_input *input,
                            const struct samples *samples, const char *whose);
