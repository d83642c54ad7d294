#include "event/source.h"

#include <stdarg.h>

#include "base/memory.h"
#include "base/util.h"

const char *source_capability_name(unsigned bit)
{
    static const char *const names[CAPABILITY_COUNT] = {
        "wakeups", "hardirq", "softirq",   "pids",   "procstat", "steal",
        "cgroups", "pidns",   "throttled", "stacks", "sites",    "timers"};
    return names[bit];
}

void source_init(struct source *source, const char *format)
{
    source->info = (struct source_info){
        .format = format,
        .version = NO_VALUE,
        .tick_ns = NO_VALUE,
        .realtime_offset_ns = NO_VALUE,
        .cost_ns = NO_VALUE,
        .part_offset_ns = NO_VALUE,
        .sampled = source->sampled,
        .cpu_count = NO_VALUE,
        .program_pid = NO_VALUE,
        .program_exit_code = NO_VALUE,
        .program_signal = NO_VALUE,
        .program_stopped = NO_VALUE,
    };
}

void source_close(struct source *source)
{
    if (!source)
        return;
    source->destroy(source);
    strpool_free(&source->strings);
    free(source);
}

int source_add_sampled(struct source *source, const struct sampled_event *event)
{
    if (source->info.sampled_count == SAMPLED_MOST) {
        source_warn(source, "only the first %d sampled events are read", SAMPLED_MOST);
        return -1;
    }
    source->sampled[source->info.sampled_count] = *event;
    return (int)source->info.sampled_count++;
}

int source_find_sampled(const struct source_info *info, const char *name)
{
    int found = -1;
    for (int i = (int)info->sampled_count - 1; i >= 0; i--) {
        const char *rest = after_prefix(info->sampled[i].name, name);
        if (rest && !*rest)
            return i;
        found = rest && (*rest == ':' || *rest == '/') ? i : found;
    }
    return found;
}

bool source_lacks_switches(const char *name, struct error *error)
{
    return error_set(
        error, "%s has no scheduler events; trace again with sched_switch and sched_waking enabled",
        name);
}

bool source_lacks_profile(const char *name, struct error *error)
{
    return error_set(error,
                     "%s has no sampled event, so it is no profile; make one with `cpuwhy record` "
                     "or `perf record --switch-events`",
                     name);
}

void source_warn(struct source *source, const char *format, ...)
{
    if (source->info.warning)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = memory_vprintf(format, args);
    va_end(args);
    source->info.warning = strpool_add_text(&source->strings, text);
}
