#include "event/source.h"

#include <stdarg.h>

#include "base/memory.h"
#include "base/util.h"

const char *source_sight_name(unsigned bit)
{
    static const char *const names[SIGHT_COUNT] = {"wakeups",   "hardirq", "softirq", "pids",
                                                   "procstat",  "steal",   "cgroups", "pidns",
                                                   "throttled", "stacks",  "sites"};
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
