#include "watch/alarm.h"

#include <stdarg.h>

#include "base/memory.h"

struct alarm alarm_create(const struct trigger *trigger, int64_t start_ns, int64_t end_ns)
{
    return (struct alarm){trigger, start_ns, end_ns, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE};
}

void alarm_name_thread(struct alarm *alarm, const struct identity *thread)
{
    alarm->tid = thread->tid;
    alarm->pid = thread->pid;
    snprintf(alarm->comm, sizeof(alarm->comm), "%s", thread->comm ? thread->comm : "");
}

void alarm_tell(struct alarm *alarm, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = memory_vprintf(format, args);
    va_end(args);
    size_t used = strlen(alarm->summary);
    snprintf(alarm->summary + used, sizeof(alarm->summary) - used, "%s", text);
}

bool alarm_sink_takes(const struct alarm_sink *alarms, struct scope *scope,
                      const struct thread *thread)
{
    bool is_ours = alarms->own_pid && !thread->in_program &&
                   (thread->tid == alarms->own_pid || thread->parent == alarms->own_pid);
    return !is_ours && scope_has_thread(scope, thread);
}
