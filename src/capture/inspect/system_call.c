#include "capture/inspect/system_call.h"

#include "base/util.h"
#include "capture/proc/proc.h"

bool system_call_read(const struct thread_view *thread, struct system_call *call)
{
    char text[256], *at = text;
    if (!proc_read(text, sizeof(text), "/proc/%d/task/%d/syscall", thread->pid, thread->tid))
        return false;
    *call = (struct system_call){strtol(text, &at, 10)};
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return call->pc;
}
