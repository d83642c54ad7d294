/* What a trigger of `watch` raises, and what is then saved. */
#pragma once

#include "watch/trigger.h"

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
struct alarm_sink {
    bool (*raise)(void *user, const struct alarm *alarm);
    void *user;
    int32_t own_pid; /* what we do, and the children that save for us, is no cause; or 0 */
};

/* Whether the thread is in the scope, and not one of our own. */
bool alarm_sink_takes(const struct alarm_sink *alarms, struct scope *scope,
                      const struct thread *thread);

struct saving {
    struct alarm alarm;
    int64_t start_ns, end_ns; /* of the recording */
    int64_t realtime_offset_ns;
    int64_t others;      /* alarms that followed, inside the recording */
    int64_t passed_over; /* alarms in the cool-down before it */
    bool is_cramped;     /* the ring was too small for all that was to be kept */
    const char *recording, *explanation;
};
