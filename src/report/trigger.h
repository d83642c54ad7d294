/* What makes `watch` save: the expressions of --when, and the alarm that one of them raises. */
#pragma once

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
};

/* A zeroed one is empty. */
struct triggers {
    VEC(struct trigger) list;
    struct strpool strings;
};

/* `text` is a list with commas, or NULL. */
bool triggers_parse(struct triggers *triggers, const char *text, struct error *error);
void triggers_free(struct triggers *triggers);

/* Each finding's id in turn, and then NULL. */
const char *trigger_finding_id(size_t index);

bool triggers_have(const struct triggers *triggers, enum trigger_kind kind);
/* Fails if one of them could never fire on this source, under this scope. */
bool triggers_check(const struct triggers *triggers, const struct source_info *info,
                    const struct scope *scope, struct error *error);
/* Of each that the source sees too little for. A file must have been read to its end. */
void triggers_warn(const struct triggers *triggers, const struct source_info *info,
                   void (*warn)(const char *message));

/* It holds its own texts, so it outlives the thread and the names of the trace. */
struct alarm {
    const struct trigger *trigger;
    int64_t start_ns, end_ns; /* of what was measured */
    int64_t value_ns;         /* or NO_VALUE */
    int64_t cpu, tid, pid;    /* or NO_VALUE */
    char comm[64];
    char summary[256];
    bool is_repeat; /* it was raised before, and turned down */
};

/* One that is about no thread and no CPU yet. */
struct alarm alarm_create(const struct trigger *trigger, int64_t start_ns, int64_t end_ns);
void alarm_name_thread(struct alarm *alarm, const struct identity *thread);
/* Adds to its summary. */
void alarm_tell(struct alarm *alarm, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Where alarms go. `raise` says whether this one will be in a recording. */
struct bell {
    bool (*raise)(void *user, const struct alarm *alarm);
    void *user;
    int32_t own_pid; /* what we do, and the children that save for us, is no cause; or 0 */
};

/* Whether the thread is in the scope, and not one of our own. */
bool bell_heeds(const struct bell *bell, struct scope *scope, const struct thread *thread);
