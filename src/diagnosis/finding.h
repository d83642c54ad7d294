/* A finding makes one claim, with its size, its evidence and what to do next. Most are a group of
 * losses in words. The others come from detectors, which look for false figures and for patterns in
 * time. None claims a cause that the evidence does not show. */
#pragma once

#include "base/memory.h"
#include "base/units.h"
#include "diagnosis/loss.h"

/* Of one part. */
#define MOST_PARTICIPANTS 10

/* A thread or a CPU that has a part in a finding. */
struct participant {
    const char *part; /* victim, culprit or cpu */
    int64_t tid, pid;
    const char *comm;
    int64_t cpu, lost_ns;
    const char *term, *reason; /* what the finding says of its time; either may be NULL */
};

extern const struct column participant_columns[];

/* It owns its texts, which are built with memory_append. */
struct finding {
    const char *id, *severity_name;
    enum severity severity;
    enum loss_cause cause; /* LOSS_NONE for a detector's */
    bool ranks_last;       /* among those of its severity, whatever its size */
    bool is_rare;          /* a stall, which ranks after the steady faults of its severity */
    bool is_of_goroutines; /* which are only sampled */
    facts subject;
    int64_t impact_ns, hidden_ns;
    char *title, *summary, *advice, *command;
    facts evidence;
    VEC(struct participant) participant_rows;
    struct table participants;
    struct window where; /* empty for the whole interval */
    facts window;
    size_t order; /* in which it was added; once they are ranked, its place */

    const struct loss_group *group; /* until the diagnosis is finished; NULL for a detector's */
    double speedup;                 /* of its fix; 0 if there is no estimate */
    facts gain;
    char *gain_text;
    const char *gain_reason;
};

typedef VEC(struct finding) finding_list;

/* The pointer holds until the next finding is added. */
struct finding *finding_add(finding_list *findings, const char *id, enum severity severity,
                            int64_t impact_ns);
void finding_set_severity(struct finding *finding, enum severity severity);
void finding_about_thread(struct finding *finding, const struct identity *thread);
/* A thread takes part once, as what it is first said to be. `lost_ns` may be NO_VALUE. */
void finding_add_thread(struct finding *finding, const char *part, const struct identity *thread,
                        int64_t lost_ns);
void finding_add_cpu(struct finding *finding, int64_t cpu);
/* Adds the CPUs that have the most of `ns`, which has a number for each of the input's, the largest
 * first. Returns that one's activity, or NULL. */
const struct cpu_activity *finding_add_worst_cpus(struct finding *finding,
                                                  const struct diagnosis_input *input,
                                                  const int64_t *ns, const char *term);
/* Sets the term of the thread or of the CPU, if it takes part; the other is NO_VALUE. */
void finding_set_term(struct finding *finding, int64_t tid, int64_t cpu, const char *term);
/* Widens its window to take this one in. */
void finding_cover(struct finding *finding, struct window window);
/* Makes its `participants` and its `window`. */
void finding_finish(struct finding *finding, const struct period *period);
/* The last one added tells the same loss as `older`, and better. It takes that one's place, and its
 * size and severity if those are greater. */
void finding_replace(finding_list *findings, struct finding *older);
void finding_free(struct finding *finding);

/* Sets the command that shows the evidence: `cpuwhy`, these words, and the trace's file. Without
 * a file there is none, because it would look at something else. */
void finding_suggest(struct finding *finding, const struct diagnosis_input *input,
                     const char *format, ...) __attribute__((format(printf, 3, 4)));
