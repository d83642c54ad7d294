/* The findings that went, stayed and came between two traces, and each program's two limits. */
#pragma once

#include "diagnosis/comparison/names.h"
#include "report/report.h"

/* A finding, kept apart from its trace. */
struct kept_finding {
    const char *id;
    facts subject;
    facts about; /* its severity, impact_ns and title */
    const char *title, *severity;
    int64_t impact_ns;
    const char *object, *function; /* what tells it from the others with its id; or NULL */
    VEC(const char *) threads;     /* the stems of its subject's name, and of its fellows' */
};

struct kept_limit {
    const char *comm, *program; /* the name and its stem */
    const char *kind, *summary;
    facts about;
};

/* A zeroed one is empty. */
struct kept_diagnosis {
    VEC(struct kept_finding) findings;
    VEC(struct kept_limit) limits;
    unsigned sees;
    bool has_events, has_profile;
};

struct finding_change {
    const char *change, *id;
    facts subject, before, after; /* they belong to the two below */
    const struct kept_finding *sides[SIDES];
};

struct limit_change {
    const char *comm;
    facts before, after;
    const struct kept_limit *sides[SIDES];
};

typedef VEC(struct finding_change) finding_change_list;
typedef VEC(struct limit_change) limit_change_list;

extern const struct column finding_change_columns[], limit_change_columns[];

/* `report` is a finished diagnosis. */
void kept_diagnosis_fill(struct kept_diagnosis *kept, const struct report *report,
                         struct names *names);
void kept_diagnosis_free(struct kept_diagnosis *kept);

/* Those that went, stayed and came, in that order. Returns how many it has left out, because the
 * other side could not have shown them. */
size_t finding_changes_find(finding_change_list *changes,
                            const struct kept_diagnosis *const sides[SIDES],
                            const struct names *names);
void limit_changes_find(limit_change_list *changes, const struct kept_diagnosis *const sides[SIDES],
                        const struct names *names);
