#include "event/sampled.h"

#include <linux/perf_event.h>

#include "base/util.h"

enum sampled_kind sampled_kind_of(uint32_t type, uint64_t config)
{
    if (type == PERF_TYPE_SOFTWARE)
        return config <= PERF_COUNT_SW_TASK_CLOCK ? SAMPLED_CLOCK : SAMPLED_SOFTWARE;
    /* The high half of a hardware event's config names a PMU. */
    uint32_t event = (uint32_t)config;
    bool is_cycles = event == PERF_COUNT_HW_CPU_CYCLES || event == PERF_COUNT_HW_REF_CPU_CYCLES;
    return type == PERF_TYPE_HARDWARE && is_cycles ? SAMPLED_CYCLES : SAMPLED_HARDWARE;
}

double sampled_steady_hz(const struct sampled_event *event)
{
    if (event->traits & TRAIT_FREQUENCY)
        return sampled_follows_time(event) ? (double)event->interval : 0;
    return event->kind == SAMPLED_CLOCK ? ratio(SECOND, event->interval) : 0;
}
