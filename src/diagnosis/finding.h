/* A finding makes one claim, with its size, its evidence and what to do next. A rule is a function
 * from finished reports to findings; each has a file of its own. Rules fire on harm, never on a
 * rate or a count alone, and claim no cause that the evidence does not show. */
#pragma once

#include "analysis/activity.h"
#include "base/memory.h"
#include "base/units.h"
#include "lists.h"
#include "report/audit/audit.h"
#include "report/cpus.h"
#include "report/idle.h"
#include "report/waits.h"

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL };

/* It owns its texts, which a rule builds with memory_append. */
struct finding {
    const char *id, *severity_name;
    enum severity severity;
    bool symptom; /* ranks after causes of the same severity, whatever its size */
    facts subject;
    int64_t impact_ns;
    char *title, *summary, *advice, *command;
    char *stack;          /* for its evidence */
    struct identity busy; /* the thread whose hot functions would say more; its tid is 0 if none */
    int64_t helpers_of;   /* if not 0, a full thread of this process would matter more */
    facts evidence;
    size_t order;
};

typedef VEC(struct finding) finding_list;

/* All that a rule may look at. */
struct survey {
    const struct analysis_context *context;
    const struct period *period;
    int64_t wall_ns;
    const struct activity *activity;
    const struct cpu_row *cpus; /* every CPU, whatever the scope, in order */
    size_t cpu_count;
    const struct cpu_row *machine; /* their sum */
    const struct site_row *sites;  /* of the scope, the most harmful first */
    size_t site_count;
    const struct report *idle;
    const struct analysis *roles, *hotspots;
    const struct audit *audit;
    const struct load_history *history;
    int64_t scoped_on_cpu_ns, scoped_starved_ns;
};

/* The pointer holds until the next finding is added. */
struct finding *finding_add(finding_list *findings, const char *id, enum severity severity,
                            int64_t impact_ns);
void finding_weigh(struct finding *finding, enum severity severity);
void finding_about_thread(struct finding *finding, const struct identity *thread);
/* The first with this id, or NULL. */
struct finding *finding_find(const finding_list *findings, const char *id);
/* If there is a finding with this id, it is a symptom of the last one added, which takes over its
 * size and severity. */
void finding_fold(finding_list *findings, const char *id);
void finding_free(struct finding *finding);

/* Sets the command that shows the evidence: `cpuwhy`, these words, and the trace's file. Without
 * a file there is none, because it would look at something else. */
void finding_suggest(struct finding *finding, const struct survey *survey, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds the hot functions of its busy thread, if the profile has enough of them. */
void finding_name_hotspots(struct finding *finding, const struct survey *survey);

/* "mixer[4412]" */
struct phrase finding_name(const struct identity *thread);
/* "CPU 1", "CPUs 0-3,6"; with `bare`, only the list. `chosen` has an entry for each of the survey's
 * CPUs. The caller frees it. */
char *finding_cpu_list(const struct survey *survey, const bool *chosen, bool bare);

/* NULL if the trace has no such CPU. */
const struct cpu_row *survey_cpu(const struct survey *survey, int cpu);
/* NULL if it never ran, or was summed with others. */
const struct thread_activity *survey_thread(const struct survey *survey, uint64_t serial);
/* Whether it is a single thread, and the scope takes in both it and the CPU where it ran most. */
bool survey_concerns(const struct survey *survey, const struct thread_activity *thread);

/* For each of the survey's CPUs, how much of its busy time was the scope's. The caller frees it. */
double *survey_scoped_shares(const struct survey *survey);

/* NAME.c defines `NAME_rule`, and is in the list `rules` of src/meson.build. */
struct rule {
    void (*apply)(const struct survey *survey, finding_list *findings);
    const char *ids[4]; /* of all that it may find */
    unsigned sights;    /* `watch` warns of a source that has none of these; or 0 */
    bool reads_profile; /* and needs no scheduler events */
};

#define DECLARE_RULE(name) extern const struct rule name##_rule;
EACH_RULE(DECLARE_RULE)
