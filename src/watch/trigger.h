/* What makes `watch` save: the expressions of --when. */
#pragma once

#include "diagnosis/finding_kind.h"
#include "report/report.h"

enum trigger_kind {
    TRIGGER_CPU,
    TRIGGER_IRQ,
    TRIGGER_QUEUED,
    TRIGGER_BLOCKED,
    TRIGGER_THROTTLED,
    TRIGGER_FINDING,
    TRIGGER_SIGNAL,
};

struct trigger {
    enum trigger_kind kind;
    const char *text; /* as typed, without spaces; a finding's id */
    int64_t limit_ns; /* a share is so much of a second */
    bool pooled;      /* cpu and irq: the mean of the CPUs, and not each one */
    unsigned reasons; /* blocked: `1 << reason` for each that counts; 0 for the harmful ones */
    const struct finding_kind *finding;
};

/* A zeroed one is empty. */
struct triggers {
    VEC(struct trigger) list;
    struct strpool strings;
};

/* `text` is a list with commas, or NULL. `findings` ends with a zeroed one, and must outlive it. */
bool triggers_parse(struct triggers *triggers, const char *text,
                    const struct finding_kind *findings, struct error *error);
void triggers_free(struct triggers *triggers);

bool triggers_have(const struct triggers *triggers, enum trigger_kind kind);
static inline bool trigger_needs_stalls(const struct trigger *trigger)
{
    return trigger->finding && trigger->finding->needs_stalls;
}

bool triggers_need_stalls(const struct triggers *triggers);
/* Fails if one of them could never fire on this source, under this scope. */
bool triggers_check(const struct triggers *triggers, const struct source_info *info,
                    const struct scope *scope, struct error *error);
/* Of each that the source sees too little for. A file must have been read to its end. */
void triggers_warn(const struct triggers *triggers, const struct source_info *info,
                   void (*warn)(const char *message));
