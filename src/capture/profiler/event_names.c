#include "capture/profiler/event_names.h"

#include <ctype.h>
#include <linux/perf_event.h>

#include "base/memory.h"
#include "base/util.h"

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

const struct event_name event_names[] = {
    {"cycles", " cpu-cycles CPU_CLK_UNHALTED CPU_CYCLES ", HARDWARE(CPU_CYCLES)},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES)},
    {"instructions", " INST_RETIRED RETIRED_INSTRUCTIONS ", HARDWARE(INSTRUCTIONS)},
    {"cache-references", " LLC_REFS ", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", " LLC_MISSES ", HARDWARE(CACHE_MISSES)},
    {"branches", " branch-instructions BR_INST_RETIRED ", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", " BR_MISS_PRED_RETIRED ", HARDWARE(BRANCH_MISSES)},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK)},
    {"task-clock", "", SOFTWARE(TASK_CLOCK)},
    {"page-faults", " faults ", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ)},
    {0},
};

const struct event_name *event_names_find(const char *name)
{
    AUTO_FREE char *spaced = memory_printf(" %s ", name);
    for (const struct event_name *event = event_names; event->name; event++)
        if (strcmp(event->name, name) == 0 || strcasestr(event->aliases, spaced))
            return event;
    return NULL;
}

/* `rest` starts at a colon. */
static bool parse_operfs(const char *rest, struct event_choice *choice)
{
    enum { COUNT, UNIT_MASK, KERNEL, USER, FIELDS };
    unsigned long long fields[FIELDS] = {0, 0, 1, 1};
    for (int i = 0; i < FIELDS && rest[0] == ':' && isdigit((unsigned char)rest[1]); i++) {
        char *end = NULL;
        fields[i] = strtoull(rest + 1, &end, i == UNIT_MASK ? 16 : 10);
        rest = end;
    }
    choice->is_operfs = true;
    choice->count = (int64_t)(fields[COUNT] & INT32_MAX);
    choice->traits = (fields[KERNEL] ? 0 : TRAIT_NO_KERNEL) | (fields[USER] ? 0 : TRAIT_NO_USER);
    return !*rest && fields[COUNT] && fields[COUNT] <= INT32_MAX && !fields[UNIT_MASK] &&
           fields[KERNEL] <= 1 && fields[USER] <= 1 && fields[KERNEL] + fields[USER];
}

bool event_names_parse(const char *text, struct event_choice *choice, struct error *error)
{
    AUTO_FREE char *name = memory_printf("%s", text);
    const char *rest = text + strcspn(name, ":");
    name[rest - text] = '\0';
    *choice = (struct event_choice){event_names_find(name)};
    if (strchr(text, ','))
        return error_usage(error, "-e takes one event, not '%s'; sample one at a time", text);
    if (!choice->event || !*rest)
        return true;
    if (rest[1] && !rest[1 + strspn(rest + 1, "uk")]) {
        choice->traits =
            (strchr(rest, 'k') ? 0 : TRAIT_NO_KERNEL) | (strchr(rest, 'u') ? 0 : TRAIT_NO_USER);
        return true;
    }
    return parse_operfs(rest, choice) ||
           error_usage(error,
                       "-e takes NAME, NAME:u, NAME:k or NAME:COUNT[:0[:KERNEL[:USER]]] with 1 for "
                       "each level that is wanted, not '%s'",
                       text);
}
